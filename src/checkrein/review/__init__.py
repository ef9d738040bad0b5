"""The review gate: puts findings on their lines and computes the verdict, with no store, network or model."""

from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.validations import Citation, Validation
from checkrein.review.gate import gate_review
from checkrein.review.validation import apply_validations
from checkrein.review.verdict import Report

__all__ = [
    "Citation",
    "Decision",
    "Diff",
    "FileDiff",
    "Finding",
    "Report",
    "Validation",
    "apply_validations",
    "gate_review",
    "parse_diff",
]
