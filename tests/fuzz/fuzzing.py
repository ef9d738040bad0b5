"""What the fuzz tests share: their settings, a guard against hangs, and ways to damage text and documents."""

import copy
import json
import os
import signal
from contextlib import contextmanager

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from checkrein.errors import BadInput
from checkrein.review import gate_review
from checkrein.review.reports import data, for_people, for_tools

_EXAMPLES = int(os.environ.get("CHECKREIN_TEST_FUZZ_EXAMPLES", 0))
_MOST_CPU_SECONDS = 20

fuzz = settings(
    max_examples=_EXAMPLES or 60,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
fuzz_slow = settings(fuzz, max_examples=_EXAMPLES // 10 or 8)
"""For an example that starts processes."""
NUMBERS = st.sampled_from([0, 1, 5, -1, 2**31, 10**9 - 1, 9_999_999, 10**30, 1.5, 1e308, float("inf"), float("nan")])
ODD_TEXT = st.text(max_size=8) | st.sampled_from(["", "\0", "\r", "\ud800", "\u2028", "../..", "/", "²", "9" * 5000])


class Hang(BaseException):
    """Not an `Exception`, which a reader might catch."""


@contextmanager
def promptly():
    """It counts the processor's time, so a busy machine doesn't set it off."""

    def interrupt(*_):
        raise Hang

    earlier = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def gated(diff, findings, **options):
    """The report, once it has been written in every format, or None if the input was refused."""
    with promptly():
        try:
            report = gate_review(diff, findings, **options)
        except BadInput:
            return None
        json.dumps([data.audit_files(report), for_tools.sarif(report), for_tools.rdjson(report)], allow_nan=False)
        list(for_people.text_lines(report)), list(for_people.markdown_lines(report))
        list(for_tools.github_annotations(report))
    return report


def approves(report):
    return report is not None and report.verdict == "APPROVE"


@st.composite
def damaged(draw, texts, fragments, *, floods=True):
    """Text with a few stretches or lines cut out, replaced or, with `floods`, repeated many times."""
    text = draw(texts)
    for _ in range(draw(st.integers(1, 3))):
        parts = text.splitlines(keepends=True) if draw(st.booleans()) else list(text)
        start = draw(st.sampled_from(range(len(parts) + 1)))
        stop = start + draw(st.sampled_from([0, 0, 1, 1, 2, 5, len(parts)]))
        new = draw(st.just("") | st.sampled_from(fragments) | ODD_TEXT | st.just("".join(parts[start:stop][:5])))
        times = draw(st.sampled_from([1] * 8 + [2, 100_000 // (len(new) + 4)])) if floods else 1
        text = "".join([*parts[:start], new * times, *parts[stop:]])
    return text


def values(names, leaves):
    scalars = st.none() | st.booleans() | NUMBERS | ODD_TEXT | leaves
    keys = st.sampled_from(names)
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4), max_leaves=8
    )


@st.composite
def altered(draw, documents, replacements):
    """A document with a few of its values, at any depth, replaced or left out."""
    document = copy.deepcopy(draw(documents))
    for _ in range(draw(st.integers(1, 2))):
        if places := list(_places(document)):
            holder, key = places[draw(st.sampled_from(range(len(places))))]
            if draw(st.integers(0, 4)):
                holder[key] = copy.deepcopy(draw(replacements))
            else:
                del holder[key]
    return document


def _places(holder):
    if isinstance(holder, dict | list):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            yield from _places(holder[key])
