"""The one comment that says how an agent's review stands now. It is edited in place."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from checkrein.review.reports.markup import inert
from checkrein.review.rereview.history import EarlierFinding
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.drafting.wording import LABELS, became, bullets, described
from checkrein.targets.forges.posted.discussion import Discussion
from checkrein.targets.forges.posted.findings import finding_id
from checkrein.targets.forges.posted.markers import signed, tidy
from checkrein.targets.forges.posted.state import State, state_marker
from checkrein.text import counted

_SECTIONS = {"open": "Open", "fixed": "Fixed", "dismissed": "Dismissed", "refuted": "Refuted"}
_HOW_TO_DISMISS = (
    "*Anyone with write access can dismiss a finding: resolve its thread, give it a 👎, or reply `/dismiss`. "
    "That takes effect when the review next runs.*"
)


class Summary(NamedTuple):
    discussion: Discussion
    findings: Sequence[EarlierFinding]
    commit: str
    is_doubtful: bool
    after: str
    """The id of the agent's last review."""

    def request(self, state: State) -> Request | None:
        """None if it already says this."""
        discussion, text = self.discussion, f"{self._text()}\n\n{state_marker(state)}"
        body = signed(text, "summary", agent=discussion.agent, after=self.after, commit=self.commit)
        if discussion.summary is not None and tidy(discussion.summary.body) == body:
            return None
        if "comments" in discussion.forge.unread:  # An earlier summary can't be found, so each run would add one.
            return None
        return discussion.forge.to_set_comment(discussion.summary, body)

    def _text(self) -> str:
        findings = sorted(self.findings, key=lambda one: one.severity != "blocking")
        blocks = sum(one.is_open and one.severity == "blocking" for one in findings)
        heading = "a person must look" if self.is_doubtful else "nothing blocks"
        if blocks:
            heading = f"{counted(blocks, 'finding')} must be dealt with"
        about = f"As of commit {self.commit[:10]}, for {inert(f'`{self.discussion.agent}`')}."
        if self.is_doubtful:
            about += " The last review has doubts, and says what to look at."
        parts = [f"### Checkrein summary: {heading}", f"{about} This comment is kept up to date."]
        for status, title in _SECTIONS.items():
            if listed := [self._item(one) for one in findings if one.current_status == status]:
                parts += [f"**{title} ({len(listed):,})**", bullets(listed)]
        return "\n\n".join(parts + [_HOW_TO_DISMISS] * any(one.is_open for one in findings))

    def _item(self, finding: EarlierFinding) -> str:
        item = f"{LABELS[finding.severity]}, {described(finding)}"
        if finding.is_dismissed:
            item += f" **{inert(became(finding))}.**"
        elif finding.is_open and (objector := self.discussion.objectors.get(finding.id)):
            item += f" {inert(objector)} turned it down, but isn't known to have write access."
        # The last review's comments have no address until it is posted, and a dry run must show this very text.
        if finding.url and not finding.id.startswith(finding_id(self.after, "")):
            item += f" ([comment]({quote(finding.url, safe=':/#?=&%')}))"
        return item
