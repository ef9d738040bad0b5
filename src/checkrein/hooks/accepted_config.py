"""The configuration that the hooks go by: a copy of the last one that a person wrote or accepted.

An edit between calls is a person's, and is taken up. One that appears while a call is open may be the agent's.
"""

from contextlib import suppress
from pathlib import Path

from checkrein.app.config import load_config
from checkrein.errors import BadInput
from checkrein.files import replace_file
from checkrein.hooks.config import SECTION
from checkrein.hooks.setups import Setup


class AcceptedConfig:
    def __init__(self, setup: Setup) -> None:
        locations = setup.locations()
        self.file, self._copy = locations.config, locations.config_copy
        self._suspect = setup.folder / "config-altered"
        self._allow_on_failure = setup.allow_on_failure

    def accept(self) -> None:
        if not (self.file and self._copy):
            return
        if (content := _content(self.file)) == b"" and _content(self._copy):
            raise BadInput(f"Configuration {self.file}: it is empty. If that is meant, put a comment in it.")
        config = load_config(self.file)
        replace_file(self._copy, content or b"")
        self._suspect.unlink(missing_ok=True)
        self._allow_on_failure.unlink(missing_ok=True)
        if config.section(SECTION).on_failure == "allow":
            self._allow_on_failure.touch()

    def look(self, *, call_is_open: bool) -> None:
        if not self._differs():
            self._suspect.unlink(missing_ok=True)
        elif call_is_open:
            self._suspect.touch()
        elif not self._suspect.exists():
            with suppress(BadInput):
                self.accept()

    def problem(self) -> str | None:
        if not self._differs():
            return None
        if self._suspect.exists():
            return (
                f"{self.file} was altered or deleted during an agent's call, so the last accepted configuration stays "
                "in force. Undo that call, or read the file and run: checkrein hooks accept"
            )
        try:
            load_config(self.file)
        except BadInput as error:
            return f"{error.message} The last accepted configuration stays in force."
        return None

    def _differs(self) -> bool:
        return _content(self.file) != _content(self._copy)


def _content(file: Path | None) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes() if file else None
    return None
