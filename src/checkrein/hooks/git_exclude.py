"""Has git ignore a project's settings, so that `git clean` and `git stash -u` leave the hooks in place."""

import os
import re
import subprocess
from pathlib import Path

from checkrein.hooks.setups import replace_file, tag


def set_excluded(settings: Path, *, excluded: bool) -> None:
    """In `info/exclude`, which is never committed, and has no effect on a file that git tracks."""
    ask = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    project = settings.parent.parent
    try:
        answer = subprocess.run(ask, cwd=project, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return  # There is no repository, or no git to clean one.
    place, prefix, *_ = os.fsdecode(answer).split("\n")
    pattern = re.sub(r"[\\*?[]", r"\\\g<0>", f"/{prefix}{settings.relative_to(project)}")
    # Linked worktrees share the file, so each one's lines have a mark of their own.
    lines = os.fsencode(f"\n# Checkrein's hooks ({tag(settings)})\n{pattern}\n")
    file = (project / place).resolve()
    before = file.read_bytes() if file.exists() else b""
    if excluded != (lines in before):
        replace_file(file, before + lines if excluded else before.replace(lines, b""), 0o644)
