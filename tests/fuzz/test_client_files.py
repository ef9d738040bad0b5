"""The files in which MCP clients list their servers, and coding agents keep their hooks."""

import json
import tomllib
from contextlib import suppress

import pytest
import tomli_w
from hypothesis import example, given
from hypothesis import strategies as st

from checkrein.errors import BadInput
from checkrein.hooks.clients import CLAUDE_CODE
from checkrein.hooks.installing import install, installed_setup, uninstall
from checkrein.hooks.settings_file import parsed, read_settings
from checkrein.hooks.setups import FROM_HOME, Setup
from checkrein.targets.upstream.importing.client_file import ENTRY_NAME, ClientFile
from checkrein.targets.upstream.importing.editing import edited_text
from checkrein.targets.upstream.importing.translation import import_config
from tests.fuzz.fuzzing import altered, damaged, fuzz, promptly, values

SERVERS = {
    "files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "${workspaceFolder}"]},
    "git": {"command": "uvx mcp-server-git --repository .", "cwd": "~", "env": {"TOKEN": "${input:token}"}},
    "web": {"url": "https://example.com/mcp", "headers": {"Key": "${KEY:-a}"}, "tool_timeout_sec": 5},
}
LISTS = [{"mcpServers": SERVERS}, {"mcp": {"servers": SERVERS, "allowed": ["git"]}}]
OURS = {"type": "command", "command": f'"$HOME/{FROM_HOME}/old/hook"'}
SETTINGS = {"model": "a", "hooks": {"Stop": [{"hooks": [{"command": "say done"}, OURS]}]}, "env": {"hooks": "}"}}
FRAGMENTS = ["{", "}", "[", "]", ",", '"', "'", ":", "=", "\n", "// a\n", "/*", "*/", "\\u0068", "${", "\ufeff", "."]
VALUES = values(["command", "args", "env", "url", "hooks"], st.sampled_from(["${}", "~nobody-here", "http://[", OURS]))


def texts_like(*documents):
    sound = st.sampled_from(documents)
    as_text = sound.map(lambda one: json.dumps(one, indent=1))
    return altered(sound, VALUES).map(json.dumps) | damaged(as_text, FRAGMENTS, floods=False)


@fuzz
@given(
    st.tuples(st.sampled_from([".mcp.json", "settings.json"]), texts_like(*LISTS))
    | st.tuples(st.just("a.toml"), damaged(st.just(tomli_w.dumps({"mcp_servers": SERVERS})), FRAGMENTS, floods=False))
)
@pytest.mark.full
def test_any_list_of_servers_is_refused_or_becomes_files_that_can_be_read(tmp_path, monkeypatch, named):
    monkeypatch.setenv("HOME", str(tmp_path))
    (path := tmp_path / named[0]).write_text(named[1], errors="surrogatepass")
    with promptly():
        try:
            imported = import_config(path)
        except BadInput:
            return
    assert tomllib.loads(imported.config.encode().decode())["upstreams"] == imported.upstreams
    with promptly():
        edited = edited_text(imported.file, {"command": "a"}, imported.replaced)
    path.write_text(edited, errors="backslashreplace")
    assert ClientFile.read(path).servers.keys() == {ENTRY_NAME, *imported.kept}


@fuzz
@given(texts_like(SETTINGS))
@example(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "say \ud83d"}]}]}}))
def test_any_settings_are_left_alone_or_get_the_hooks_and_keep_the_rest(tmp_path, monkeypatch, text):
    def the_rest():
        return json.dumps(parsed(read_settings(path)) | {"hooks": None}, sort_keys=True)

    monkeypatch.setenv("HOME", str(tmp_path))
    (path := tmp_path / "settings.json").write_bytes(content := text.encode(errors="surrogatepass"))
    with promptly(), suppress(BadInput):
        rest = the_rest()
        install(CLAUDE_CODE, path, Setup(tmp_path / "new"))
    if path.read_bytes() != content:
        assert (installed_setup(path).folder.name, the_rest()) == ("new", rest)
        path.write_text(f"{path.read_text()}\n")  # Once it has been edited, the original can't be put back.
        uninstall(path)
        assert installed_setup(path) is None
