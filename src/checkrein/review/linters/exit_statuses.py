"""The exit statuses, other than 1, by which linters say that they ran to their end and found something."""

import re
from collections.abc import Sequence

from checkrein.review.findings.finding import Finding
from checkrein.review.linters.levels import PYLINT_RULE

_TSC_RULE = re.compile(r"error TS\d+: ")


def means_findings(status: int, findings: Sequence[Finding]) -> bool:
    """The linter is known by its findings, since its command may be a script or a package manager."""
    return any(_explains(status, one) for one in findings if one.problem is None)


def stopped_early(findings: Sequence[Finding]) -> bool:
    """mypy reports a syntax error and checks nothing else."""
    return any(one.message.endswith("[syntax]") for one in findings)


def _explains(status: int, finding: Finding) -> bool:
    if PYLINT_RULE.match(finding.message) and (finding.path or "").endswith((".py", ".pyi")):
        return 0 < status < 32  # A bit for each kind of message. 32 is a usage error.
    if status == 2:
        return bool(_TSC_RULE.match(finding.message))
    if status == 101:  # Cargo's, when the code doesn't compile or a lint is denied.
        return (finding.path or "").endswith(".rs") and finding.written_severity == "error"
    return 11 <= status <= 14 and (finding.path or "").endswith((".yml", ".yaml"))  # zizmor's, by the gravest.
