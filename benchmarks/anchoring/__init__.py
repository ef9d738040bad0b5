"""How often the gate places a finding on its line, on model-labelled findings about real packages' releases."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.anchoring.releases import commit_releases, read_labels
from benchmarks.anchoring.trials import Trial, run_trials

SETS = sorted(Path(__file__).parent.glob("*.jsonl"))
ROWS = {
    "A quote and its true line": (True, False),
    "A quote and a wrong line": (True, True),
    "Only prose, and its true line": (False, False),
    "Only prose, and a wrong line": (False, True),
}


def run(folder: Path) -> Iterator[str]:
    for path in SETS:
        labels, root = read_labels(path), folder / path.stem
        diff = commit_releases(labels, root, folder / "downloads")
        old, files = sum(one.origin == "pre-existing" for one in labels), {one.path_in_change for one in labels}
        yield f"{path.stem}: {len(labels) - old} findings about the change, {old} about old code, {len(files)} files"
        for anchoring in ("content", "snap"):
            yield f"  {anchoring:<32}  placed    lost  leaked    held"
            trials = list(run_trials(labels, diff, root, anchoring))
            for title, wanted in ROWS.items():
                shares = _shares([one for one in trials if (one.has_quote, one.miscount is not None) == wanted])
                yield f"  {title:<32}" + "".join(f"{share:8.1%}" for share in shares)


def _shares(trials: Sequence[Trial]) -> tuple[float, ...]:
    new = [one for one in trials if one.label.origin != "pre-existing"]
    old = [one for one in trials if one.label.origin == "pre-existing"]
    return (
        fmean(one.is_placed for one in new),
        fmean(not one.decision.is_posted and not one.is_held for one in new),
        fmean(one.decision.is_posted for one in old),
        fmean(one.is_held for one in old),
    )
