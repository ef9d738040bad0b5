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

    @classmethod
    def first_in(cls, repository_url: str, kind: ForgeKind | None) -> Self:
        """A repository's URL doesn't tell the kind of forge, except on GitHub's own hosts."""
        url = repository_url.strip().rstrip("/").removesuffix(".git")
        try:
            found = cls.of(f"{url}/{'pulls' if kind == 'gitea' else 'pull'}/1")
        except BadInput:
            raise BadInput("The repository must be given by its URL, such as https://github.com/OWNER/NAME.") from None
        if kind is None and not found._is_at_github:
            raise BadInput(f"Say what {found.site} is, with --forge github or --forge gitea.")
        return found

    @property
    def _is_at_github(self) -> bool:
        return self.site == "https://github.com" or self.site.endswith(".ghe.com")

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
        if self._is_at_github:
            return self.site.replace("://", "://api.", 1)
        return f"{self.site}/api/v3"
