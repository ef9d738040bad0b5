"""One agent's findings on a pull request, with what people have said and done about each."""

from functools import cached_property

from msgspec.structs import replace

from checkrein.review.rereview.history import EarlierFinding, Reply, ReviewHistory
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.dismissals import Dismissals
from checkrein.targets.forges.posted.findings import PostedFinding, posted_findings
from checkrein.targets.forges.posted.markers import signature
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.posted.state import State, state_in
from checkrein.targets.forges.resources import IssueComment, Thread, login_of
from checkrein.text import shortened

_LONGEST_REPLY = 4000


class Discussion:
    """Each review holds the state that it changed, so taking a review back takes that back too.

    A run that has nothing new to post keeps its state in the summary, where it counts until the next review.
    """

    def __init__(self, forge: Forge, reviews: PostedReviews, agent: str) -> None:
        self.forge, self.agent, self._reviews = forge, agent, reviews
        self.posted = reviews.by(agent)
        states = [state_in(one.review.body) for one in self.posted]
        self.in_reviews = {finding.id: finding for state in states for finding in state.findings}
        self.seen_in_reviews = frozenset(key for state in states for key in state.seen)
        self.objectors: dict[str, str] = {}
        """By finding: someone who tried to dismiss it without write access. Reading `history` fills it."""

    @cached_property
    def summary(self) -> IssueComment | None:
        for comment in self.forge.issue_comments():
            marked = signature(comment.body, "summary")
            if marked and marked.fields.get("agent") == self.agent and login_of(comment.user) == self._reviews.login:
                return comment
        return None

    @cached_property
    def summary_marks(self) -> dict[str, str]:
        """Empty unless it was written after the last review."""
        marked = signature(self.summary.body, "summary") if self.posted and self.summary else None
        return marked.fields if marked and marked.fields.get("after") == self.posted[-1].id else {}

    @cached_property
    def in_summary(self) -> State:
        return state_in(self.summary.body) if self.summary_marks and self.summary else State()

    @property
    def last_commit(self) -> str:
        """The last that was reviewed."""
        return self.summary_marks.get("commit") or next((one.review.commit for one in self.posted[-1:]), None) or ""

    @cached_property
    def found(self) -> list[PostedFinding]:
        """As the last run left them."""
        stored = self.in_reviews | {finding.id: finding for finding in self.in_summary.findings}
        return posted_findings(self.forge, self.posted, stored)

    @cached_property
    def threads(self) -> dict[str, Thread]:
        """By finding."""
        comments = {one.finding.id: one.comment for one in self.found if one.comment}
        threads = self.forge.threads(list(comments.values())) if comments else {}
        return {name: threads[comment.id] for name, comment in comments.items() if comment.id in threads}

    @cached_property
    def history(self) -> ReviewHistory:
        dismissals = Dismissals(self.forge, self.posted, self._reviews.login)
        findings = [self._as_it_stands(one, dismissals) for one in self.found]
        seen = self.seen_in_reviews.union(self.in_summary.seen)
        return ReviewHistory(pull_request=self.forge.address.url, findings=findings, seen=seen)

    @property
    def warnings(self) -> list[str]:
        if not self.forge.unread:
            return []
        unread = " or ".join(sorted(self.forge.unread))
        missed = f"The token isn't allowed to read {unread} there, so the summary or a dismissal may be missed."
        return [f"{missed} {self.forge.discussion_needs}"]

    def _as_it_stands(self, found: PostedFinding, dismissals: Dismissals) -> EarlierFinding:
        finding = found.finding
        replies = tuple(
            Reply(one.author, shortened(one.body, _LONGEST_REPLY), dismissals.has_write_access(one.author))
            for one in (self._reviews.replies_to(found.comment) if found.comment else ())
        )
        if finding.is_closed:
            return replace(finding, replies=replies)
        person, is_turned_down, objector = dismissals.of(found, self.threads.get(finding.id), replies)
        if objector:
            self.objectors[finding.id] = objector
        # A token that can't see everything can't tell that a dismissal has been taken back.
        if self.forge.unread and not person:
            return replace(finding, replies=replies)
        return replace(finding, replies=replies, dismissed_by=person, is_turned_down=is_turned_down)


def read_discussion(forge: Forge, agent: str, login: str | None = None) -> Discussion:
    _ = forge.pull  # Says so plainly if there is none.
    return Discussion(forge, PostedReviews(forge, login or forge.login), agent)
