"""What earlier reviews of a change found, and what people made of it. `review history` writes it to a file."""

from typing import Literal, Self

import msgspec

from checkrein.errors import BadInput
from checkrein.review.diff.file import Diff
from checkrein.review.findings.finding import Finding, Severity, Side
from checkrein.review.rereview.fingerprints import Fingerprints, code_digest, digest, place_digest, shown_place

Status = Literal["open", "fixed", "dismissed", "refuted"]


class Reply(msgspec.Struct, frozen=True):
    author: str
    text: str
    has_write_access: bool = False


class EarlierFinding(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    status: Status = "open"
    """As the last review left it."""
    dismissed_by: str | None = None
    """Someone with write access who has resolved it or turned it down, whether before that review or since."""
    is_turned_down: bool = False
    """They rejected it, where resolving its thread could also mean that they fixed it."""
    path: str | None = None
    line: int | None = None
    """Where it was last known to be."""
    start_line: int | None = None
    side: Side = "RIGHT"
    severity: Severity = "advisory"
    message: str = ""
    reviewer: str | None = None
    from_linter: bool = False
    replies: tuple[Reply, ...] = ()
    url: str = ""
    place: str = ""
    """Its `place_digest`."""
    wording: str = ""
    """A digest of its message as the reviewer wrote it, which the posted text may have cut or escaped."""
    file_version: str = ""
    change_version: str = ""
    """Both are from the last review that reported it or said that it stands."""

    @classmethod
    def of(cls, finding: Finding, diff: Diff) -> Self:
        """As a review of `diff` would have left it."""
        file, text, prints = diff.files.get(finding.path or ""), None, Fingerprints(diff)
        if file is not None and finding.line is not None:
            text = file.text_of(shown_place(file, finding.side, finding.line))
        return cls(
            id=finding.id,
            path=finding.path,
            line=finding.line,
            start_line=finding.start_line,
            side=finding.side,
            severity=finding.severity,
            message=finding.message,
            reviewer=finding.reviewer,
            from_linter=finding.from_linter,
            place=place_digest(finding.path, finding.side, code_digest(text)),
            wording=wording_digest(finding.message),
            file_version=prints.file_version(finding.path),
            change_version=prints.version,
        )

    @property
    def is_closed(self) -> bool:
        """It is no longer in the code, so a finding like it is a new one."""
        return self.status in ("fixed", "refuted")

    @property
    def is_dismissed(self) -> bool:
        return self.dismissed_by is not None and not self.is_closed

    @property
    def is_open(self) -> bool:
        return self.dismissed_by is None and not self.is_closed

    @property
    def current_status(self) -> Status:
        return "open" if self.is_open else "dismissed" if self.is_dismissed else self.status


class ReviewHistory(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pull_request: str = ""
    findings: list[EarlierFinding] = []
    seen: frozenset[str] = frozenset()
    """The `Fingerprints.seen_keys` of every complete review so far."""

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic")) + b"\n"


def wording_digest(message: str) -> str:
    return digest(message.lower().split()[:500])


def parse_history(text: str) -> ReviewHistory:
    try:
        return msgspec.json.decode(text, type=ReviewHistory)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"it isn't a file that `checkrein review history` wrote: {error}.") from None
