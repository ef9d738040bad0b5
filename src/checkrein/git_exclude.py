"""Has git ignore a file by `info/exclude`. That is never committed, and has no effect on a tracked file."""

import os
import re
import subprocess
from pathlib import Path

from checkrein.files import replace_file, tag


def set_excluded(settings: Path, *, excluded: bool) -> None:
    """For a project's settings, so that `git clean` and `git stash -u` leave the hooks in place."""
    _set(settings, settings.parent.parent, "Checkrein's hooks", excluded=excluded)


def exclude(backup: Path) -> None:
    _set(backup.absolute(), backup.absolute().parent, "Checkrein's backup", excluded=True)


def is_ignored(path: Path) -> bool:
    ask = ["git", "check-ignore", "--quiet", "--", f"./{path.name}"]
    try:
        return subprocess.run(ask, cwd=path.parent, capture_output=True).returncode == 0
    except OSError:
        return False


def _set(path: Path, project: Path, why: str, *, excluded: bool) -> None:
    ask = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    try:
        answer = subprocess.run(ask, cwd=project, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return  # There is no repository, or no git to clean one.
    place, prefix, *_ = os.fsdecode(answer).split("\n")
    pattern = re.sub(r"[\\*?[]", r"\\\g<0>", f"/{prefix}{path.relative_to(project)}")
    # Linked worktrees share the file, so each one's lines have a mark of their own.
    lines = os.fsencode(f"\n# {why} ({tag(path)})\n{pattern}\n")
    file = (project / place).resolve()
    before = file.read_bytes() if file.exists() else b""
    if excluded != (lines in before):
        replace_file(file, before + lines if excluded else before.replace(lines, b""), 0o644)
