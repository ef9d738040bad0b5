import pytest


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Import reads the user's own settings of each client, so no test may find the developer's."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    for variable in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"):
        monkeypatch.delenv(variable, raising=False)
    for client in ("CLAUDE", "GEMINI"):
        monkeypatch.setattr(f"checkrein.targets.upstream.importing.turned_off.MANAGED_BY_{client}", ())
    return folder
