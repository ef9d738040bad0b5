"""The `[forges.NAME]` sections of the configuration."""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from checkrein.errors import Unavailable
from checkrein.targets.forges.address import PullAddress
from checkrein.validation import ONE_OR_MORE, StrictModel
from checkrein.variables import FORGE_TOKENS, expand

_ADDRESS = r"^https?://[^\s@?#]+$"


class ForgeConfig(StrictModel):
    url: str = Field(default="https://github.com", pattern=_ADDRESS)
    api_url: str | None = Field(default=None, pattern=_ADDRESS)
    token: str | None = None
    repositories: Annotated[list[str], ONE_OR_MORE] = Field(min_length=1)
    """Globs of OWNER/NAME."""
    login: str | None = None
    """Whose token it is, for one that may not ask."""
    approve: bool = False

    def covers(self, pull: PullAddress) -> bool:
        is_here = self.url.rstrip("/").lower() == pull.site.lower()
        return is_here and any(fnmatchcase(pull.repository, glob.lower()) for glob in self.repositories)

    def token_for(self, pull: PullAddress) -> str:
        names = FORGE_TOKENS[pull.kind]
        token = (expand(self.token) if self.token else next(filter(None, map(os.environ.get, names)), "")).strip()
        if not token:
            raise Unavailable(f"There is no token for {pull.site}. Set {' or '.join(names)}.")
        return token


def forge_for(configs: Mapping[str, ForgeConfig], pull: PullAddress) -> ForgeConfig | None:
    return next((config for config in configs.values() if config.covers(pull)), None)
