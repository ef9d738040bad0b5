"""An A/B's answer, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType, group

from checkrein.evals.ab.results import ROLES
from checkrein.evals.reports import sentences
from checkrein.terminal.tables import plain, table

_STYLES = {"Better": "bold green", "Can't tell": "bold yellow"}


@group()
def comparison_view(report: sentences.Json) -> Iterator[RenderableType]:
    headline = sentences.headline(report)
    yield plain(headline, _STYLES.get(headline.partition(":")[0], "bold red"))
    yield from map(plain, sentences.summary(report))
    yield from (plain(warning, "yellow") for warning in sentences.warnings(report))
    yield plain("")
    headings = ["Figure", "Baseline", "Candidate", "Difference", "Noise floor"]
    yield table(headings, [cells for _, cells in sentences.figure_rows(report)], wrapping=headings)
    yield plain("")
    yield from (plain(f"The {role}'s misses: {sentences.misses(report['misses'][role])}.") for role in ROLES)
    yield from (plain(f"Regression: {sentences.regression(one)}") for one in report["regressions"])
    yield from (plain(f"Failure: {sentences.failure(one)}", "red") for one in report["failures"])
    yield from (plain(f"Skipped: {id_}. {why}", "dim") for id_, why in report["skipped"].items())
