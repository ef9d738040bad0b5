"""A gated review, weighed against what the pull request already says."""

from collections import Counter

from msgspec.structs import replace

from checkrein.review.rereview.fingerprints import Fingerprints, place_digest
from checkrein.review.rereview.history import EarlierFinding, wording_digest
from checkrein.review.rereview.rules import Run, rereview
from checkrein.review.verdict import Verdict
from checkrein.targets.forges.drafting.gated import GatedFinding, GatedReview
from checkrein.targets.forges.drafting.reviewed import ReviewedCommit
from checkrein.targets.forges.posted.discussion import Discussion


class Assessment:
    def __init__(self, discussion: Discussion, reviewed: ReviewedCommit, gated: GatedReview) -> None:
        mismatch = reviewed.doubts(gated)
        self.gated = gated = gated.doubting(mismatch)
        self._prints = Fingerprints(reviewed.diff)
        history = discussion.history
        remarks = list(dict.fromkeys(map(reviewed.renumbered, gated.remarks)))
        run = Run(not (gated.doubts or reviewed.diff.warnings), gated.finished, gated.answers)
        outcome = rereview(history, [remark.reported for remark in remarks], self._prints, run)
        fates = list(zip(remarks, outcome.fates, strict=True))

        self.new = [remark for remark, fate in fates if fate.disposition == "new"]
        self.counts = Counter(fate.disposition for fate in outcome.fates)
        self.earlier = outcome.earlier
        if mismatch:  # A review of other code than the head's says nothing of what is fixed there.
            self.earlier = [replace(one, status=one.current_status) for one in history.findings]
        self.changed = [
            now
            for before, now in zip(history.findings, self.earlier, strict=True)
            if (before.status, before.severity) != (now.status, now.severity)
        ]
        self.seen = self._prints.seen_keys() if run.is_complete else set()

        is_reported = any(
            remark.severity == "blocking" and fate.disposition in ("new", "repeat") for remark, fate in fates
        )
        # Blocking findings are kept first, so if the last that was kept blocks, those left out may.
        is_reported |= gated.left_out > 0 and any(remark.severity == "blocking" for remark in remarks[-1:])
        self.open_blocks = [one for one in self.earlier if one.status == "open" and one.severity == "blocking"]
        is_doubtful = bool(gated.doubts) or gated.verdict == "HOLD_FOR_HUMAN"
        self.verdict: Verdict = "HOLD_FOR_HUMAN" if is_doubtful else "APPROVE"
        if is_reported or (self.open_blocks and not is_doubtful):
            self.verdict = "REQUEST_CHANGES"

    def tracked(self, remark: GatedFinding, name: str) -> EarlierFinding:
        """A new finding, as the next run will know it."""
        return EarlierFinding(
            id=name,
            path=remark.path,
            line=remark.line,
            start_line=remark.start_line,
            side=remark.side,
            severity=remark.severity,
            message=remark.message,
            reviewer=remark.reviewer,
            from_linter=remark.from_linter,
            place=place_digest(remark.path, remark.side, remark.code),
            wording=wording_digest(remark.message),
            file_version=self._prints.file_version(remark.path),
            change_version=self._prints.version,
        )
