"""Where the store, the configuration and the key are."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from checkrein.errors import Unavailable

_STORE_FILE = "checkrein.db"


@dataclass(frozen=True, slots=True)
class Locations:
    """None stands for the default."""

    store: str | None = None
    config: Path | None = None
    key_file: Path | None = None
    config_copy: Path | None = None
    """Read in place of `config`, from whose folder relative paths still start."""

    @property
    def config_folder(self) -> Path:
        """Where the configuration's relative paths start."""
        return self.config.absolute().parent if self.config else Path.cwd()

    def store_url(self) -> str:
        if self.store is not None:
            return self.store
        folder = platformdirs.user_data_path("checkrein")
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise Unavailable(
                f"The folder {folder} can't be created: {error.strerror}. Set CHECKREIN_STORE."
            ) from error
        return f"sqlite:///{folder / _STORE_FILE}"

    def has_store(self) -> bool:
        """A database server that is named is taken to have one."""
        return (file := self._store_file()) is None or file.exists()

    def own_files(self) -> list[Path]:
        """The configuration, the key and, if it is a file, the store. Nothing is created."""
        return [file for file in (self.config, self.key_path(), self._store_file()) if file]

    def _store_file(self) -> Path | None:
        return platformdirs.user_data_path("checkrein") / _STORE_FILE if self.store is None else sqlite_file(self.store)

    def key_path(self) -> Path:
        # Not beside the store, so that a copy of the data folder doesn't carry its own key.
        return self.key_file or platformdirs.user_config_path("checkrein") / "key"


def sqlite_file(store_url: str) -> Path | None:
    with suppress(sa.exc.ArgumentError, ValueError):
        if (url := sa.make_url(store_url)).get_backend_name() == "sqlite" and url.database:
            return Path(os.path.expanduser(url.database.removeprefix("file:")))
    return None
