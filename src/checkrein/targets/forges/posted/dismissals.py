"""Which findings a person with write access has dismissed, in any of the ways that a forge offers."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from checkrein.review.rereview.history import Reply
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.findings import PostedFinding
from checkrein.targets.forges.posted.markers import markers_in
from checkrein.targets.forges.posted.reviews import Posted
from checkrein.targets.forges.resources import Dismissal, Thread

OUTDATED = "Checkrein's verdict is now"
WITHDRAWN = "The review was withdrawn."
"""How Checkrein's own dismissals begin, which are no person's judgement."""

_TURNS_DOWN = re.compile(
    r"/dismiss\b|(?:won['’]?t ?fix|false positive|not a bug|(?:work(?:s|ing) )?as intended)[ \t]*(?:[.!:,;—–]|- |$)",
    re.IGNORECASE | re.MULTILINE,
)


class Judgement(NamedTuple):
    dismissed_by: str | None = None
    is_turned_down: bool = False
    objector: str | None = None
    """Someone who tried to dismiss it without the right."""


class Dismissals:
    def __init__(self, forge: Forge, reviews: Sequence[Posted], login: str) -> None:
        self._forge, self._reviews, self._login = forge, reviews, login
        self.has_write_access = cache(self._has_write_access)

    def of(self, found: PostedFinding, thread: Thread | None, replies: Sequence[Reply]) -> Judgement:
        objectors = [reply.author for reply in replies if _TURNS_DOWN.match(reply.text.strip())]
        if found.comment is not None and found.comment.may_have_downvotes:
            objectors += self._forge.downvoters(found.comment)
        if entitled := next(filter(self.has_write_access, objectors), None):
            return Judgement(entitled, is_turned_down=True)
        resolver = thread.resolved_by if thread else None
        if resolver and self.has_write_access(resolver, True):
            return Judgement(resolver)
        if found.finding.severity == "blocking":
            for review_id, person in self._of_blocks.items():
                if review_id >= found.posted.review.id:
                    return Judgement(person)
        return Judgement(objector=resolver or next(iter(objectors), None))

    @cached_property
    def _of_blocks(self) -> dict[int, str]:
        """Who dismissed each request for changes. That takes write access, and covers every block up to then."""
        blocks = {
            one.review.id
            for one in self._reviews
            if one.review.state == "DISMISSED" and one.marks.get("event") == "REQUEST_CHANGES"
        }
        return {
            one.review_id: self._person_behind(one)
            for one in (self._forge.dismissals() if blocks else ())
            if one.review_id in blocks and one.actor and not one.message.startswith((OUTDATED, WITHDRAWN))
        }

    def _person_behind(self, dismissal: Dismissal) -> str:
        """One made with the posting account's token names whoever asked for it."""
        marks = markers_in(dismissal.message) if dismissal.actor == self._login else ()
        return next((mark.fields.get("by") for mark in marks), None) or dismissal.actor

    def _has_write_access(self, login: str, resolved_a_thread: bool = False) -> bool:
        is_a_person = bool(login) and not login.endswith("[bot]")
        return is_a_person and self._forge.has_write_access(login, resolved_a_thread=resolved_a_thread)
