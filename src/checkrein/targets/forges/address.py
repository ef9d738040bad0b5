"""A pull request, as its URL names it."""

import re
from typing import Literal, NamedTuple, Self

from checkrein.errors import BadInput

ForgeKind = Literal["github", "gitea"]

_NAME = r"(?!\.+/)[\w.-]{1,100}"
_URL = re.compile(
    rf"(https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{{1,5}})?)((?:/(?!\.+/)[\w.~-]{{1,100}}){{0,5}}?)/({_NAME}/{_NAME})"
    r"/(pulls?)/([1-9]\d{0,9})(?:[/?#]\S*)?",
    re.ASCII | re.IGNORECASE,
)


class PullAddress(NamedTuple):
    kind: ForgeKind
    site: str
    repository: str
    number: int

    @classmethod
    def of(cls, url: str) -> Self:
        found = _URL.fullmatch(url.strip()) if len(url) < 2000 else None
        if found is None:
            raise BadInput(
                "The pull request must be given by its URL, such as https://github.com/OWNER/REPOSITORY/pull/1 "
                "or, for Gitea, https://HOST/OWNER/REPOSITORY/pulls/1."
            )
        origin, prefix, repository, word, number = found.groups()
        kind: ForgeKind = "github" if word.lower() == "pull" else "gitea"
        return cls(kind, origin.lower() + prefix, repository.lower(), int(number))

    @property
    def url(self) -> str:
        return f"{self.site}/{self.repository}/{'pull' if self.kind == 'github' else 'pulls'}/{self.number}"

    @property
    def title(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def usual_api_url(self) -> str:
        if self.kind == "gitea":
            return f"{self.site}/api/v1"
        if self.site == "https://github.com" or self.site.endswith(".ghe.com"):
            return self.site.replace("://", "://api.", 1)
        return f"{self.site}/api/v3"
