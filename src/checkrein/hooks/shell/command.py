"""One simple command, as the shell would start it."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """Without its quotes. An expansion whose value isn't known stays as it was written."""
    unknown_from: int | None = None
    """Where the first such expansion starts."""
    made_by: tuple["Command", ...] = ()
    """The commands whose output is substituted into it."""

    @property
    def known(self) -> bool:
        return self.unknown_from is None

    def after(self, length: int) -> "Word":
        unknown_from = None if self.unknown_from is None else max(0, self.unknown_from - length)
        return Word(self.text[length:], unknown_from, self.made_by)


def joined(words: Iterable[Word]) -> Word:
    text, unknown_from, made_by = "", None, list[Command]()
    for word in words:
        if unknown_from is None and word.unknown_from is not None:
            unknown_from = len(text) + word.unknown_from
        text += word.text
        made_by += word.made_by
    return Word(text, unknown_from, tuple(made_by))


@dataclass(eq=False, slots=True)
class Command:
    words: list[Word]
    """Without the wrappers, such as `sudo`, that start it."""
    folder: str | None
    """Where it runs, if that is known."""
    elsewhere: bool = False
    """It runs in a container or on another machine, so its paths aren't this machine's."""
    forms: list[str] = field(default_factory=list)
    """Its text with each number of its wrappers, the fullest first."""
    outputs: list[str] = field(default_factory=list)
    """The paths that its redirections write to."""
    inputs: list[Word] = field(default_factory=list)
    """Its heredocs, here-strings and the files that are redirected to it."""
    piped_from: Sequence["Command"] = ()
    runs_output_of: Sequence["Command"] = ()
    """The commands whose output it runs as code."""
    only_wraps: bool = False
    """All that it does is to run other commands, which are listed beside it."""

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    def path(self, word: Word) -> str | None:
        """The absolute path that a word names. One that is known only in part ends in `/**`."""
        text = word.text
        if word.unknown_from is not None:
            start, slash, _ = text[: word.unknown_from].rpartition("/")
            text = f"{start}/**" if slash else ""
        if not text or "\0" in text or self.elsewhere or not (self.folder or text.startswith("/")):
            return None
        return os.path.join(self.folder or "/", text)  # noqa: PTH118 (a last slash has a meaning, which Path drops)


def line_of(words: Iterable[Word]) -> str:
    """For globs to match. Only a word with a space in it is quoted."""
    return " ".join(word.text if len(word.text.split()) == 1 else shlex.quote(word.text) for word in words)
