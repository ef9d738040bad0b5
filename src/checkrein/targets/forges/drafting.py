"""From a gated review and the pull request as it stands, to exactly what will be sent."""

from collections.abc import Sequence
from functools import cached_property

from checkrein.errors import BadInput, Refused
from checkrein.review.diff.file import Diff
from checkrein.review.duplicates import say_the_same
from checkrein.targets.forges import wording
from checkrein.targets.forges.forge import Comment, Event, Forge, Review, Submission
from checkrein.targets.forges.gated import Gated, Remark
from checkrein.targets.forges.history import History
from checkrein.targets.forges.markers import Marked, digest, signed
from checkrein.targets.forges.placing import inline_place
from checkrein.targets.forges.stance import stance_for
from checkrein.text import counted

MAX_INLINE = 100


class Reviewed:
    """The commit that was reviewed, as the pull request has it now."""

    def __init__(self, forge: Forge, commit: str) -> None:
        if forge.pull.state != "open":
            raise BadInput(f"{forge.address.url} is closed, so nothing was posted.")
        self.head = forge.pull.head.sha
        self.named = commit.lower()
        self.commit = forge.find_commit(self.named)
        """None if it isn't among the pull request's commits."""
        self.diff = forge.diff(self.commit or self.head)

    def doubts(self, gated: Gated) -> list[str]:
        if self.commit is None:
            return [
                f"The reviewed commit {self.named[:10]} isn't in this pull request, whose head is {self.head[:10]}."
            ]
        if self.commit != self.head:
            return [f"The head has moved from the reviewed commit {self.commit[:10]} to {self.head[:10]}."]
        if unseen := [path for path, file in self.diff.files.items() if not gated.covers(file)]:
            more = f" and {counted(len(unseen) - 1, 'other file')}" if len(unseen) > 1 else ""
            return [f"The pull request changes {unseen[0]}{more} otherwise than the diff that was reviewed."]
        return []


class Draft:
    def __init__(self, forge: Forge, reviewed: Reviewed, gated: Gated, agent: str) -> None:
        self.forge, self.agent, self.commit = forge, agent, reviewed.commit
        self.gated = gated.doubting(reviewed.doubts(gated))
        self._history = History(forge, forge.login)
        self.stance = stance_for(self.gated.verdict, forge, self._history, agent)
        self.inline: list[tuple[Remark, Comment]] = []
        self.in_body: list[Remark] = []
        self.repeats = 0
        self._new_in_body: list[int] = []
        self._sort(reviewed.diff if reviewed.commit else Diff({}, []))

    @cached_property
    def id(self) -> str:
        """The same for the same review after the same history, so a dry run shows the very request."""
        earlier = [review.id for review in self._history.own if review.state != "PENDING"]
        return digest(self.forge.address.url, self.agent, self.commit, self.gated.model_dump(), earlier)

    @cached_property
    def is_repeat(self) -> bool:
        """Whether the agent's last review already says all of this."""
        earlier = self._history.by(self.agent)
        room = wording.review_text(self.gated, self.in_body, self._notes(self.stance.event))[1]
        if not earlier or self.inline or any(index < room for index in self._new_in_body):
            return False
        review, marks = earlier[-1].review, earlier[-1].marks
        if any(marks.get(name) != value for name, value in self._gist.items()):
            return False
        if self.stance.event == "REQUEST_CHANGES" and review.state != "COMMENT":
            return review.state == "REQUEST_CHANGES" and self._history.is_blocking
        # An approval is of one commit only. If it was dismissed, it isn't given again for that one.
        return review.commit == self.commit or review.state == "COMMENT"

    def leftover_drafts(self) -> list[Review]:
        """A submission that failed half way leaves one, which the forge would send along with the next."""
        drafts = [review for review in self._history.own if review.state == "PENDING"]
        for draft in drafts:
            comments = self._history.comments_of(draft)
            if draft.body or not all(map(self._history.is_ours, comments)) or self.forge.keeps_reviews:
                raise Refused("invalid", f"{self.forge.login} has an unsent review there. Submit or delete it first.")
        return drafts

    def submission(self, event: Event | None = None, *, inline: bool = True) -> Submission:
        """`event` and `inline` are for trying again with less, if the forge refuses."""
        event = event or self.stance.event
        placed = self.inline if inline else []
        in_body = self.in_body if inline else [*(remark for remark, _ in self.inline), *self.in_body]
        text, _ = wording.review_text(self.gated, in_body, self._notes(event))
        lifts = {"lifts": "1"} if self.stance.outdated else {}
        body = signed(text, "review", id=self.id, agent=self.agent, **self._gist, **lifts)
        comments = [
            place._replace(body=wording.comment_body(remark, str(number), says_lines=self._loses_range(remark, place)))
            for number, (remark, place) in enumerate(placed, 1)
        ]
        return Submission(event, self.commit, body, comments)

    @property
    def _gist(self) -> dict[str, str]:
        return {"verdict": self.gated.verdict, "event": self.stance.event, "doubts": digest(self.gated.doubts)}

    def _loses_range(self, remark: Remark, place: Comment) -> bool:
        is_whole = self.forge.shows_ranges and (place.start_line, place.line) == (remark.start_line, remark.line)
        return remark.start_line is not None and not is_whole

    def _notes(self, event: Event) -> list[str]:
        notes = list(self.stance.notes)
        if event != self.stance.event:
            notes.append(f"This is only a comment, since {self.forge.name} refused more from this account.")
        if self.gated.verdict == "APPROVE" and self.stance.outdated and event == "COMMENT":
            notes.append("The earlier request for changes no longer applies. If it still shows, dismiss it.")
        if self.repeats:
            notes.append(f"Earlier comments already have {counted(self.repeats, 'finding')} of this review.")
        if self.gated.set_aside:
            notes.append(f"The gate set aside {counted(self.gated.set_aside, 'finding')}.")
        return notes

    def _sort(self, diff: Diff) -> None:
        said = list(self._history.remarks_by(self.agent))
        inline_before = _Said([marked for marked, inline in said if inline])
        in_body_before = _Said([marked for marked, inline in said if not inline])
        for remark in dict.fromkeys(self.gated.remarks):
            if inline_before.take(remark):
                self.repeats += 1
                continue
            is_new = not in_body_before.take(remark)
            if is_new and len(self.inline) < MAX_INLINE and (place := inline_place(remark, diff)):
                self.inline.append((remark, place))
            else:
                self._new_in_body += [len(self.in_body)] * is_new
                self.in_body.append(remark)


class _Said:
    """Each earlier remark answers for one finding, since two lines may have the same text and the same fault."""

    def __init__(self, remarks: Sequence[Marked]) -> None:
        self._by_place: dict[str | None, list[Marked]] = {}
        for marked in remarks:
            self._by_place.setdefault(marked.fields.get("place"), []).append(marked)

    def take(self, remark: Remark) -> bool:
        here = self._by_place.get(wording.place_of(remark), [])
        for marked in here:
            is_graver = remark.severity == "blocking" and marked.fields.get("severity") != "blocking"
            said = wording.message_in(marked.text)
            if not is_graver and say_the_same(said, wording.message_of(remark), on_a_line=remark.line is not None):
                here.remove(marked)
                return True
        return False
