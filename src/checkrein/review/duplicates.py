"""Tells when two remarks say the same thing."""

import re
from functools import lru_cache

from checkrein.review.anchoring.decision import Decision
from checkrein.review.anchoring.prose import stems_of

_LEAST_OVERLAP = 0.6
_LONGEST_COMPARED = 4000
_RANKS = {"blocking": 0, "unknown": 1, "advisory": 2}


def say_the_same(one: str, other: str) -> bool:
    """Of two remarks about one place. It errs towards no: a repeat costs less than a lost finding."""
    first, second = _words(one), _words(other)
    fewest = min(len(first), len(second))
    if fewest < 3:
        return one.lower().split() == other.lower().split()
    return len(first & second) >= max(3, _LEAST_OVERLAP * fewest)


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
            one for one in others if one.reviewer != finding.reviewer and say_the_same(one.message, finding.message)
        )
        if twin := next(twins, None):
            merged[number] = decision._replace(outcome="set_aside", rule="duplicate", reason=f"It repeats {twin.id}.")
            continue
        for line in range(decision.start_line or 0, decision.line or 0)[:100] if decision.start_line else ():
            staying.setdefault((finding.path, decision.side, line), []).append(decision)
        staying.setdefault((finding.path, decision.side, decision.line), []).append(decision)
    return merged


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    text = text[:_LONGEST_COMPARED]
    return stems_of(text) | frozenset(re.findall(r"\d+", text))
