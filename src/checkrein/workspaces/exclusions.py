"""Which paths aren't kept."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable

from checkrein.workspaces.config import WorkspaceConfig

_REBUILT = frozenset(
    b"node_modules __pycache__ .mypy_cache .pytest_cache .ruff_cache .hypothesis .tox .nox .gradle .next .nuxt "
    b".svelte-kit .turbo .parcel-cache .angular .dart_tool .zig-cache .pnpm-store".split()
)
_MARKERS = (b"pyvenv.cfg", b"CACHEDIR.TAG", b"conda-meta")
"""What a virtual environment, a cache such as Cargo's `target`, and a conda environment have at their top."""


class Exclusions:
    def __init__(self, root: bytes, config: WorkspaceConfig) -> None:
        self._prefix = root + b"/"
        self._excluded, self._kept = _compiled(config.exclude), _compiled(config.keep)
        self.most_bytes = config.max_file_megabytes * 1e6

    def reason(self, path: bytes, found: os.stat_result, *, was_kept: bool = False) -> str | None:
        """A folder that was kept stays so when a marker appears in it, or one stray file would hide all the rest."""
        if not path.startswith(self._prefix):
            return None
        relative = path[len(self._prefix) :]
        if self._excluded and self._excluded.fullmatch(relative):
            return "excluded"
        if not stat.S_ISDIR(found.st_mode):
            return "large" if found.st_size > self.most_bytes else None
        if self._kept and self._kept.fullmatch(relative):
            return None
        if os.path.basename(path) in _REBUILT:
            return "rebuilt"
        return "rebuilt" if not was_kept and any(os.path.lexists(path + b"/" + mark) for mark in _MARKERS) else None


def _compiled(globs: Iterable[str]) -> re.Pattern[bytes] | None:
    patterns = [
        ("" if "/" in glob.rstrip("/") else "(?s:.*/)?") + fnmatch.translate(glob.removeprefix("./").strip("/"))
        for glob in globs
    ]
    return re.compile("|".join(patterns).encode()) if patterns else None
