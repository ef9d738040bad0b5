"""The files that a review leaves out on purpose."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from checkrein.errors import BadInput
from checkrein.review.base import BaseVersion
from checkrein.review.checkout import is_plain_path
from checkrein.review.diff.file import Diff

SETTINGS = ".checkrein/review.toml"


class Exclusions:
    def __init__(self, patterns: Sequence[str] = (), base: BaseVersion | None = None) -> None:
        """The `base` adds its own `exclude`, and the files that it marks as generated."""
        self._patterns = [patterns] if isinstance(patterns, str) else patterns
        self._base = base

    def among(self, diff: Diff, others: Iterable[str] = ()) -> set[str]:
        """Of the changed files and `others`. A renamed file is left out only if both its names are."""
        if not (self._patterns or self._base):
            return set()
        renamed = {path: file.old_path for path, file in diff.files.items() if file.old_path}
        paths = set(filter(is_plain_path, {*diff.files, *renamed.values(), *others}))
        found = set(filter(self._matches, paths)) | (self._base.generated(paths) if self._base else set())
        return {path for path in found if renamed.get(path, path) in found}

    @cached_property
    def _matches(self) -> Callable[[str], bool]:
        settings = self._base.read([SETTINGS]).get(SETTINGS) if self._base else None
        return matcher([*(_configured(settings) if settings else ()), *self._patterns])


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path fits the patterns, which are written as in .gitignore."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # Few runs need it, and start-up time counts.

    try:
        written = [pattern.removeprefix(".") if pattern.startswith("./") else pattern for pattern in patterns]
        return GitIgnoreSpec.from_lines(written, backend="simple").match_file
    except ValueError as error:
        raise BadInput(f"{error}. Write a pattern of paths as in .gitignore.") from None


def _configured(settings: bytes) -> list[str]:
    import tomllib

    try:
        patterns = tomllib.loads(settings.decode("utf-8-sig")).get("exclude", [])
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The base's {SETTINGS} isn't valid TOML in UTF-8: {error}.") from None
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not (isinstance(patterns, list) and all(isinstance(one, str) for one in patterns)):
        raise BadInput(f"In the base's {SETTINGS}, exclude must be a list of patterns.")
    return patterns
