"""Where two texts differ, in a form that can't be overlooked: marked, in view, and with nothing invisible."""

import re
import unicodedata
from typing import Literal, NamedTuple

from checkrein.presentation.matching import differences
from checkrein.text import counted

LONGEST_SHOWN = 4000
_SHOWN_WHOLE = 300
_CONTEXT = 60
_TOKEN = re.compile(r"\w{1,40}|.", re.DOTALL)
_UNUSUAL = re.compile(r"[^\t\n -~]")
_INVISIBLE = ("Cc", "Cf", "Zs", "Zl", "Zp")
_BLANKS = str.maketrans({" ": "·", "\t": "⇥", "\n": "␊"})


class Span(NamedTuple):
    text: str
    role: Literal["same", "changed", "note"] = "same"
    """A note is in our words, such as how much is left out."""


def whole(text: str) -> list[Span]:
    """A text that has no counterpart."""
    return _cut(Span(text), LONGEST_SHOWN)


def compare(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """In long texts, what is the same is left out, so that no difference is lost beyond the cut."""
    olds, news = _TOKEN.findall(old), _TOKEN.findall(new)
    is_long = max(len(old), len(new)) > _SHOWN_WHOLE
    removed: list[Span] = []
    added: list[Span] = []
    at_old = at_new = spent = 0
    for of_old, of_new in differences(olds, news):
        if spent > LONGEST_SHOWN:
            return [*removed, _more("".join(olds[at_old:]))], [*added, _more("".join(news[at_new:]))]
        same = _same("".join(olds[at_old : of_old.start]), is_long)
        one, other = "".join(olds[of_old]), "".join(news[of_new])
        removed += same + _changed(one, other, is_last=of_old.stop == len(olds))
        added += same + _changed(other, one, is_last=of_new.stop == len(news))
        at_old, at_new = of_old.stop, of_new.stop
        spent += max(len(one), len(other)) + sum(len(span.text) for span in same)
    same = _same("".join(olds[at_old:]), is_long)
    return removed + same, added + same


def _same(text: str, is_long: bool) -> list[Span]:
    if not is_long or len(text) <= 3 * _CONTEXT:
        return [Span(_visible(text))] if text else []
    gap = Span(f" … {len(text) - 2 * _CONTEXT:,} unchanged characters … ", "note")
    return [Span(_visible(text[:_CONTEXT])), gap, Span(_visible(text[-_CONTEXT:]))]


def _changed(text: str, counterpart: str, *, is_last: bool) -> list[Span]:
    if not text:
        return []
    if text.split() == counterpart.split():
        text = text.translate(_BLANKS)
    elif unicodedata.normalize("NFKC", text) == unicodedata.normalize("NFKC", counterpart):
        text = _UNUSUAL.sub(lambda found: _code_point(found[0]), text)
    elif is_last:
        text = text.rstrip() + text[len(text.rstrip()) :].translate(_BLANKS)
    return _cut(Span(text, "changed"), LONGEST_SHOWN)


def _cut(span: Span, length: int) -> list[Span]:
    shown = span._replace(text=_visible(span.text[:length]))
    return [shown, _more(span.text[length:])] if len(span.text) > length else [shown]


def _more(rest: str) -> Span:
    return Span(f" … {counted(len(rest), 'more character')}, only in the JSON", "note")


def _visible(text: str) -> str:
    def shown(found: re.Match[str]) -> str:
        if found[0] == "\r":
            return "␍"
        return _code_point(found[0]) if unicodedata.category(found[0]) in _INVISIBLE else found[0]

    return _UNUSUAL.sub(shown, text)


def _code_point(character: str) -> str:
    return f"⟨U+{ord(character):04X}⟩"
