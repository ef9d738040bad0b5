"""Tells when two remarks say the same thing."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from checkrein.review.anchoring.decision import Decision
from checkrein.review.anchoring.prose import stems_of

_LEAST_OVERLAP = 0.6
_SAME_SENTENCE = 0.7
_LONGEST_COMPARED = 4000
_CODE = re.compile(r"`([^`]+)`|<code>([^<]+)<|\b(\w*(?:_|\d|[a-z][A-Z])\w*)")
_RANKS = {"blocking": 0, "unknown": 1, "advisory": 2}


def say_the_same(one: str, other: str, *, on_a_line: bool) -> bool:
    """Of two remarks about one place. It errs towards no: a repeat costs less than a lost finding."""
    one, other = one[:_LONGEST_COMPARED], other[:_LONGEST_COMPARED]
    if one.lower().split() == other.lower().split():
        return True
    (first, first_code), (second, second_code) = _terms(one), _terms(other)
    fewest, most = sorted((len(first), len(second)))
    if len(first & second) < max(3, _LEAST_OVERLAP * fewest, _LEAST_OVERLAP * most / 2):
        return False
    if first_code - second_code and second_code - first_code:
        return False
    if first <= second or second <= first:
        return on_a_line or first == second
    # One sentence with another word in one place is about another thing, where a rewording differs throughout.
    return on_a_line and SequenceMatcher(None, one.split(), other.split()).ratio() < _SAME_SENTENCE


def merge_duplicates(decisions: list[Decision]) -> list[Decision]:
    """Of different reviewers' findings that ended on the same lines and say the same, the gravest stays."""
    merged = list(decisions)
    staying: dict[object, list[Decision]] = {}
    posted = [(number, one) for number, one in enumerate(decisions) if one.is_posted]
    for number, decision in sorted(posted, key=lambda pair: _RANKS[pair[1].finding.severity]):
        finding = decision.finding
        ends = [(finding.path, decision.side, line) for line in {decision.line, decision.start_line or decision.line}]
        others = (other.finding for end in ends for other in staying.get(end, ()))
        twins = (
            one
            for one in others
            if one.reviewer != finding.reviewer
            and say_the_same(one.message, finding.message, on_a_line=decision.line is not None)
        )
        if twin := next(twins, None):
            merged[number] = decision._replace(outcome="set_aside", rule="duplicate", reason=f"It repeats {twin.id}.")
            continue
        for line in range(decision.start_line or 0, decision.line or 0)[:100] if decision.start_line else ():
            staying.setdefault((finding.path, decision.side, line), []).append(decision)
        staying.setdefault((finding.path, decision.side, decision.line), []).append(decision)
    return merged


@lru_cache(maxsize=4096)
def _terms(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Its words' stems, and those of its words that are code."""
    return stems_of(text), frozenset(
        word for found in _CODE.findall(text) for word in re.findall(r"\w+", "".join(found))
    )
