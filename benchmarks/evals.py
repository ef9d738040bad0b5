"""What the A/B's harness costs, and how often its statistics are right."""

import json
import subprocess
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from statistics import fmean

from click.testing import CliRunner

from benchmarks.measure import Ratio, take_turns
from checkrein.cli.main import main
from checkrein.evals.corpus import load_corpus
from tests.support.simulation import REVIEWERS, simulate, simulate_weighing

CORPUS = Path(__file__).parents[1] / "corpus"
REPEATS = 3
TRIALS = 2000


def run(folder: Path) -> Iterator[object]:
    yield from _harness(folder)
    with_defects = sum(bool(stored.case.defects) for stored in load_corpus(CORPUS))
    yield from weighed(with_defects)
    for cases in (3, 6, 10, with_defects, 100):
        settings = list(product((1, 3, 10), REVIEWERS))
        same = [simulate(cases, *one, trials=TRIALS, seed=seed) for seed, one in enumerate(settings)]
        gained = [
            simulate(cases, *one, 0.1, lumpy=lumpy, trials=TRIALS // 2) for one in settings for lumpy in (False, True)
        ]
        yield (
            f"{cases:>3} cases: identical arms called different {_span(one.better + one.worse for one in same)}, "
            f"recall covered {_span(one.covers_recall for one in same)}, "
            f"difference covered {_span(one.covers_difference for one in same + gained)}"
        )
    for repeats, (reviewer, lumpy) in product((1, 3, 5, 10), [("middling", False), ("all or nothing", True)]):
        gains = (points / 100 for points in range(10, 34))
        found = (
            gain
            for gain in gains
            if simulate(with_defects, repeats, reviewer, gain, lumpy=lumpy, trials=300).better >= 0.8
        )
        least = next(found, "no gain up to 0.33")
        yield f"{with_defects} cases, {repeats:>2} repeats, {reviewer}: detects {least} four times in five"


def weighed(cases: int) -> Iterator[str]:
    """The whole answer, from recall, false blocks and noise. The other simulations are of recall alone."""
    settings = enumerate(product((1, 3, 10), REVIEWERS))
    undecided = fmean(simulate_weighing(cases, *one, trials=300, seed=seed)["can't tell"] for seed, one in settings)
    yield f"{cases} cases, three criteria: identical arms called different {1 - undecided:.1%}"
    found = simulate_weighing(cases, 3, "middling", 0.2, trials=500)["better"]
    yield f"{cases} cases, three criteria, 3 repeats: an even gain of 20 points is called better {found:.0%}"


def _harness(folder: Path) -> Iterator[object]:
    """The whole command, reports included, beside starting the same reviewer as often by itself."""
    finding = {"path": "shop/customers.py", "line": 3, "severity": "blocking", "message": "`query` allows injection."}
    command = f"echo '{json.dumps([finding])}'"
    (arm := folder / "arm.toml").write_text(f"command = {json.dumps(command)}")
    runs, outs = 2 * REPEATS * len(load_corpus(CORPUS)), count()

    def ab() -> None:
        options = ["--repeats", REPEATS, "--parallel", 1, "--out", folder / str(next(outs))]
        ended = CliRunner().invoke(
            main, list(map(str, ["eval", "ab", CORPUS, arm, arm, *options])), catch_exceptions=False
        )
        assert f"[{runs}/{runs}]" in ended.stderr

    def bare() -> None:
        for _ in range(runs):
            subprocess.run(command, shell=True, capture_output=True, check=True)

    whole, reviewers = take_turns(ab, bare, rounds=5)
    yield Ratio("One run in an A/B, beside its reviewer alone (echo)", whole / runs, reviewers / runs)
    yield Ratio("The harness's own cost for a run, beside 20 ms", (whole - reviewers) / runs, 0.020, 1)


def _span(shares: Iterator[float]) -> str:
    ordered = sorted(shares)
    return f"{ordered[0]:.1%} to {ordered[-1]:.1%} (median {ordered[len(ordered) // 2]:.1%})"
