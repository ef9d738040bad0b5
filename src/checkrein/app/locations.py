"""Where the store, the configuration and the key are."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from checkrein.errors import Unavailable


@dataclass(frozen=True, slots=True)
class Locations:
    """None stands for the default."""

    store: str | None = None
    config: Path | None = None
    key_file: Path | None = None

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
        return f"sqlite:///{folder / 'checkrein.db'}"

    def key_path(self) -> Path:
        # Not beside the store, so that a copy of the data folder doesn't carry its own key.
        return self.key_file or platformdirs.user_config_path("checkrein") / "key"
