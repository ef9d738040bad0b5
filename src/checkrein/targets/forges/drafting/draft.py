"""From a gated review and the pull request as it stands, to exactly what will be sent."""

from functools import cached_property

from checkrein.errors import Refused
from checkrein.review.rereview.fingerprints import digest
from checkrein.review.rereview.history import EarlierFinding
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.drafting import wording
from checkrein.targets.forges.drafting.assessment import Assessment
from checkrein.targets.forges.drafting.effect import effect_of
from checkrein.targets.forges.drafting.gated import GatedFinding, GatedReview
from checkrein.targets.forges.drafting.placing import inline_place, replaces_exactly
from checkrein.targets.forges.drafting.reviewed import ReviewedCommit
from checkrein.targets.forges.drafting.summary import Summary
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.discussion import Discussion
from checkrein.targets.forges.posted.findings import finding_id
from checkrein.targets.forges.posted.markers import signature, signed
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.posted.state import State, state_marker, without_text
from checkrein.targets.forges.resources import Comment, Event, Review, Submission


class Draft:
    def __init__(self, forge: Forge, reviewed: ReviewedCommit, gated: GatedReview, agent: str) -> None:
        self.forge, self.agent, self.commit = forge, agent, reviewed.commit
        self._diff = reviewed.diff
        self._reviews = PostedReviews(forge, forge.login)
        self.discussion = Discussion(forge, self._reviews, agent)
        self.assessment = Assessment(self.discussion, reviewed, gated)
        self.verdict, self.doubts = self.assessment.verdict, self.assessment.gated.doubts
        self.effect = effect_of(self.verdict, forge, self._reviews, agent)
        self._new = dict(enumerate(self.assessment.new, 1))
        self.inline: dict[int, Comment] = {}
        for number, remark in self._new.items() if reviewed.commit else ():
            if len(self.inline) < forge.most_inline and (place := inline_place(remark, reviewed.diff)):
                self.inline[number] = place

    @cached_property
    def id(self) -> str:
        """The same for the same review after the same history, so a dry run shows the very request."""
        marked = ((review, signature(review.body, "review", "withdrawn")) for review in self._reviews.own)
        own = (review for review, mark in marked if mark and mark.fields.get("agent") == self.agent)
        earlier = [review.id for review in own if review.state != "PENDING"]
        return digest(self.forge.address.url, self.agent, self.commit, self.assessment.gated.model_dump(), earlier)

    @cached_property
    def is_repeat(self) -> bool:
        """Whether the agent's last review already says all of this."""
        if not self.discussion.posted or self._new or self.assessment.changed:
            return False
        review, marks, *_ = self.discussion.posted[-1]
        if any(marks.get(name) != value for name, value in self._gist.items()):
            return False
        if self.effect.event == "REQUEST_CHANGES" and review.state != "COMMENT":
            return review.state == "REQUEST_CHANGES" and self._reviews.is_blocking
        # An approval is of one commit only. If it was dismissed, it isn't given again for that one.
        return review.commit == self.commit or review.state == "COMMENT"

    def leftover_drafts(self) -> list[Review]:
        """An interrupted run leaves one. GitHub then refuses every review, and Gitea sends it along with the next."""
        drafts = [review for review in self._reviews.own if review.state == "PENDING"]
        for draft in drafts:
            has_own_words = draft.body and signature(draft.body, "review") is None
            if has_own_words or not all(map(self._reviews.is_ours, self._reviews.comments_of(draft))):
                raise Refused(
                    "invalid",
                    f"{self.forge.login} has an unsent review on this pull request, which Checkrein didn't write. "
                    "Submit or delete it, then post again.",
                )
        return drafts

    def submission(self, event: Event | None = None, *, inline: bool = True) -> Submission:
        """`event` and `inline` are for trying again with less, if the forge refuses."""
        event, placed = event or self.effect.event, self.inline if inline else {}
        in_body = {number: remark for number, remark in self._new.items() if number not in placed}
        state = state_marker(self._state)
        text = wording.review_text(self.assessment, self.commit, in_body, self._notes(event), reserved=len(state))
        lifts = {"lifts": "1"} if self.effect.outdated else {}
        body = signed(f"{text}\n\n{state}", "review", id=self.id, agent=self.agent, **self._gist, **lifts)
        comments = [self._comment(number, self._new[number], place) for number, place in placed.items()]
        return Submission(event, self.commit, body, comments)

    def summary_request(self) -> Request | None:
        """The first review is its own summary, so one is begun only when there is more to say."""
        discussion = self.discussion
        if not discussion.posted:
            return None
        findings = [*self.assessment.earlier, *self._tracked]
        summary = Summary(discussion, findings, self.commit or discussion.last_commit, bool(self.doubts), self.id)
        if not self.is_repeat:
            return summary.request(State())
        state = self._state
        if discussion.summary is None and len(discussion.posted) == 1 and not (state.findings or state.seen):
            return None
        return summary._replace(after=discussion.posted[-1].id).request(state)

    def resolutions(self) -> list[Request]:
        """Of the threads whose findings this review closes."""
        threads = (self.discussion.threads.get(one.id) for one in self.assessment.changed if one.is_closed)
        return [self.forge.to_resolve(one, resolved=True) for one in threads if one and one.resolved_by is None]

    @cached_property
    def _tracked(self) -> list[EarlierFinding]:
        return [self.assessment.tracked(remark, finding_id(self.id, number)) for number, remark in self._new.items()]

    @cached_property
    def _state(self) -> State:
        """What the earlier reviews don't hold already."""
        discussion = self.discussion
        changed = [one for one in self.assessment.earlier if without_text(one) != discussion.in_reviews.get(one.id)]
        if not self.is_repeat:  # Whole, in case an earlier review is taken back.
            return State([*changed, *self._tracked], self.assessment.seen or discussion.in_summary.seen)
        return State(changed, self.assessment.seen.union(discussion.in_summary.seen) - discussion.seen_in_reviews)

    @property
    def _gist(self) -> dict[str, str]:
        return {"verdict": self.verdict, "event": self.effect.event, "doubts": digest(self.doubts)}

    def _comment(self, number: int, remark: GatedFinding, place: Comment) -> Comment:
        is_whole = (place.start_line, place.line) == (remark.start_line, remark.line)
        is_whole &= self.forge.shows_ranges or remark.start_line is None
        suggests = is_whole and replaces_exactly(remark, self._diff)
        says_lines = remark.start_line is not None and not is_whole
        return place._replace(body=wording.comment_body(remark, number, says_lines=says_lines, suggests=suggests))

    def _notes(self, event: Event) -> list[str]:
        notes = list(self.effect.notes)
        if event != self.effect.event:
            notes.append(f"This is only a comment, since {self.forge.name} refused more from this account.")
        if self.verdict == "APPROVE" and self.effect.outdated and event == "COMMENT":
            notes.append("The earlier request for changes no longer applies. If it still shows, dismiss it.")
        return notes
