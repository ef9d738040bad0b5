"""The commit that was reviewed, as the pull request has it now."""

from checkrein.errors import BadInput
from checkrein.review.rereview.fingerprints import code_digest
from checkrein.targets.forges.drafting.gated import GatedFinding, GatedReview
from checkrein.targets.forges.forge import Forge
from checkrein.text import counted


class ReviewedCommit:
    def __init__(self, forge: Forge, commit: str, merged: str | None = None) -> None:
        """`merged` is the commit's second parent, if the caller knows it."""
        if forge.pull.state != "open":
            raise BadInput(f"{forge.address.url} is closed, so nothing was posted.")
        self.head = forge.pull.head.sha
        self.named = commit.lower()
        self.commit = forge.find_commit(self.named)
        """None if it isn't among the pull request's commits."""
        self.is_trial_merge = False
        """What was reviewed is `commit` merged into its base, which is what a CI job checks out by default."""
        if self.commit is None and (parents := [merged] if merged else forge.parents_of(self.named)[1:]):
            self.commit = forge.find_commit(parents[0].lower())
            self.is_trial_merge = self.commit is not None
        self.diff = forge.diff(self.commit or self.head)

    def doubts(self, gated: GatedReview) -> list[str]:
        if self.commit is None:
            return [
                f"The reviewed commit {self.named[:10]} isn't in this pull request, whose head is {self.head[:10]}."
            ]
        if self.commit != self.head:
            return [f"The head has moved from the reviewed commit {self.commit[:10]} to {self.head[:10]}."]
        files = self.diff.files.items()
        if unseen := [path for path, file in files if not gated.covers(file, merged=self.is_trial_merge)]:
            more = f" and {counted(len(unseen) - 1, 'other file')}" if len(unseen) > 1 else ""
            return [f"The pull request changes {unseen[0]}{more} otherwise than the diff that was reviewed."]
        return []

    def renumbered(self, remark: GatedFinding) -> GatedFinding:
        """In a trial merge, the base's newer commits may have shifted its line."""
        file = self.diff.files.get(remark.path or "")
        if not self.is_trial_merge or file is None or remark.line is None or remark.code is None:
            return remark
        sign = 1 if remark.side == "RIGHT" else -1
        among = file.removed if sign < 0 else file.shown if remark.occurrence is None else file.added
        same = [line for line in among if code_digest(file.text_of(sign * line)) == remark.code]
        index = remark.occurrence or 0
        if index >= len(same) or (remark.occurrence is None and len(same) > 1):
            return remark
        shift = same[index] - remark.line
        start_line = remark.start_line and max(1, remark.start_line + shift)
        return remark.model_copy(update={"line": remark.line + shift, "start_line": start_line})
