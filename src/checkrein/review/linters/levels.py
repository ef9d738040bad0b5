"""A diagnostic's level. Where a linter's formats disagree about it, the rule decides."""

import re

LEVELS = ("error", "warning", "note")

_LEVEL_WORDS = {
    **dict.fromkeys(("error", "fatal error", "fatal"), "error"),
    **dict.fromkeys(("warning", "warn"), "warning"),
    **dict.fromkeys(("note", "notice", "info", "information", "style", "hint", "none"), "note"),
}
_GRADES = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# The rules of ruff, Flake8 and Pyflakes that mean that the code doesn't compile, or fails when it runs.
_PYTHON_FAILS = re.compile(
    r"\[?(?:invalid-syntax|SyntaxError|undefined[- ](?:name|local|export)|PLE\d{4}"
    r"|E9\d\d|F404|F40[67]|F50[1-35-9]|F52[145]|F6[23]\d|F7\d\d|F82[1-3]|F831|F901)\b"
)
PYLINT_RULE = re.compile(r"\[?([CRWEFI])\d{4}\b")
_PYLINT_LEVELS = {"F": "error", "E": "error", "W": "warning", "R": "warning", "C": "warning", "I": "note"}
_ACTIONLINT_ERROR = re.compile(
    r"\[(?:syntax-check|expression|action|runner-label|job-needs|events|glob|id|matrix|permissions|workflow-call"
    r"|shell-name|env-var|credentials|if-cond)\]$|undefined name .*\[pyflakes\]$"
)
_ACTIONLINT_SHELLCHECK = re.compile(r"shellcheck reported issue in this script: SC\d+:(\w+):")


def levels_down_to(lowest: str) -> tuple[str, ...]:
    return LEVELS[: LEVELS.index(lowest) + 1]


def level_named(word: str) -> str | None:
    return _LEVEL_WORDS.get(word.lower())


def level_by_rule(path: str, message: str, written: str | None) -> str:
    if _PYTHON_FAILS.match(message):
        return "error"
    if path.endswith((".py", ".pyi")) and (pylint := PYLINT_RULE.match(message)):
        return _PYLINT_LEVELS[pylint[1]]
    if path.endswith((".yml", ".yaml")):
        if shellcheck := _ACTIONLINT_SHELLCHECK.match(message):
            return shellcheck[1]
        if _ACTIONLINT_ERROR.search(message[-500:]):
            return "error"
    # Go's tools have no warnings, and in the formats that need a level they write "error".
    return written or ("error" if path.endswith(".go") else "warning")


def as_stated_by(tool: object, level: object) -> object:
    """Ruff calls every finding an error in some formats and in others gives no level, so the word tells nothing."""
    return None if tool == "ruff" and str(level).lower() == "error" else level


def of_grade(grade: str) -> str:
    """Security scanners grade their findings from low to critical."""
    return _GRADES.get(grade.lower(), grade)
