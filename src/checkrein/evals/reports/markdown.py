"""The report as a pull request's comment."""

from collections.abc import Iterator, Sequence

from checkrein.evals.ab.results import ROLES
from checkrein.evals.reports import sentences
from checkrein.evals.reports.sentences import Json
from checkrein.review.reports.markup import inert, paragraph
from checkrein.text import shortened

_ROOM_FOR_A_LIST = 12_000
"""Four lists and the rest then fit in a comment's 65,536 characters."""


def markdown(report: Json) -> str:
    return "\n".join(_lines(report)) + "\n"


def _lines(report: Json) -> Iterator[str]:
    yield f"## {sentences.headline(report)}\n"
    yield from (f"{paragraph(shortened(sentence, 2000))}\n" for sentence in sentences.summary(report))
    yield from (f"> {paragraph(sentence)}\n" for sentence in sentences.warnings(report))
    yield "| | Baseline | Candidate | Difference | Noise floor |\n|---|---|---|---|---|"
    yield from (f"| {' | '.join(cells)} |" for _, cells in sentences.figure_rows(report))
    yield ""
    yield from (f"- The {role}'s misses: {inert(sentences.misses(report['misses'][role]))}." for role in ROLES)
    yield from _section(
        "Regressions, any one of which may be chance",
        list(map(sentences.regression, report["regressions"])),
        is_open=True,
    )
    yield from _section("Failures", list(map(sentences.failure, report["failures"])), is_open=True)
    yield from _section("Skipped cases", [f"{id_}: {why}" for id_, why in report["skipped"].items()])
    yield from _section("Recall and verdicts agreed, by case", list(map(_case, report["cases"])))
    yield f"\n<sub>{inert(sentences.method(report))}</sub>"


def _case(case: Json) -> str:
    def change(name: str) -> str:
        return " → ".join(sentences.number(case[role][name], "rate") for role in ROLES)

    recall = "no defect" if case["baseline"]["recall"] is None else change("recall")
    return f"{case['id']}: {recall}; {change('verdict_agreement')}"


def _section(title: str, items: Sequence[str], *, is_open: bool = False) -> Iterator[str]:
    if not items:
        return
    yield f"\n<details{' open' * (is_open and len(items) <= 10)}><summary>{title} ({len(items):,})</summary>\n"
    room = _ROOM_FOR_A_LIST
    for shown, item in enumerate(items):
        line = f"- {paragraph(shortened(item, 500))}"
        if (room := room - len(line)) < 0:
            yield f"- and {len(items) - shown:,} more, in the JSON and HTML reports"
            break
        yield line
    yield "\n</details>"
