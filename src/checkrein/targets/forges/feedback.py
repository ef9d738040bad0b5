"""How people took an agent's findings, over any number of pull requests."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from checkrein.journal.records import Json
from checkrein.review.rereview.fingerprints import Fingerprints
from checkrein.review.rereview.history import EarlierFinding
from checkrein.review.rereview.matching import locate
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.discussion import Discussion
from checkrein.targets.forges.posted.reviews import PostedReviews

Response = Literal["fixed", "dismissed", "ignored", "open", "refuted"]
_BY_PEOPLE: tuple[Response, ...] = ("fixed", "dismissed", "ignored")
"""The shares are of these. Nobody has yet decided about an open finding, and a refutation is the validator's."""


class Taken(NamedTuple):
    pull_request: str
    finding: EarlierFinding
    response: Response


class Feedback:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._taken: list[Taken] = []
        self._pulls = self._reviewed = 0
        self._warnings: list[str] = []

    def add(self, forge: Forge) -> None:
        is_open = forge.pull.state == "open"
        reviews = PostedReviews(forge, forge.login)
        discussion = Discussion(forge, reviews, self._agent)
        self._pulls += 1
        self._reviewed += bool(discussion.posted)
        if not discussion.posted:
            self._warnings += filter(None, [reviews.hint_at_other_logins(self._agent)])
            return
        edited = _edited_since_the_last_review(discussion)
        for finding in discussion.history.findings:
            response: Response = "fixed" if finding.id in edited else finding.current_status
            if response == "open" and not is_open:
                response = "ignored"
            self._taken.append(Taken(forge.address.url, finding, response))
        self._warnings += discussion.warnings

    def as_json(self) -> Json:
        def grouped(field: str) -> Json:
            names = sorted({getattr(one.finding, field) for one in self._taken} - {None})
            return {
                name: _counted([one for one in self._taken if getattr(one.finding, field) == name]) for name in names
            }

        fields = ("id", "path", "line", "severity", "reviewer", "message", "dismissed_by", "url")
        return {
            "agent": self._agent,
            "pull_requests": self._pulls,
            "reviewed": self._reviewed,
            "total": _counted(self._taken),
            "by_severity": grouped("severity"),
            "by_reviewer": grouped("reviewer"),
            "findings": [
                {"pull_request": url, "response": response, "replies": len(finding.replies)}
                | {name: getattr(finding, name) for name in fields}
                for url, finding, response in self._taken
            ],
            "warnings": list(dict.fromkeys(self._warnings)),
        }


def _edited_since_the_last_review(discussion: Discussion) -> set[str]:
    """People often push a last fix and merge before the reviewer has run again."""
    forge, head = discussion.forge, discussion.forge.pull.head.sha
    unsettled = [one for one in discussion.history.findings if one.status == "open"]
    if not unsettled or discussion.last_commit == head or (diff := forge.diff(head)).warnings:
        return set()
    return {one.earlier.id for one in locate(unsettled, Fingerprints(diff)) if one.is_gone}


def _counted(taken: Sequence[Taken]) -> Json:
    counts = Counter(one.response for one in taken)
    decided = sum(counts[response] for response in _BY_PEOPLE)
    return {
        "counts": {response: counts[response] for response in get_args(Response)},
        "shares": {response: counts[response] / decided if decided else None for response in _BY_PEOPLE},
    }
