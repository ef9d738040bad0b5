"""`checkrein eval ab` and `pool`."""

import hashlib
import json
import secrets
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common import Function, json_option, wants_json
from checkrein.cli.evaluating import case_options
from checkrein.cli.review_options import FOLDER
from checkrein.cli.reviewer_runs import configured_token_variables, interruptible
from checkrein.errors import BadInput
from checkrein.review.reports.data import write_file
from checkrein.terminal.text import one_line, safe

if TYPE_CHECKING:
    from checkrein.evals.results import Plan, Result, Run

_PATH = click.Path(path_type=Path)


def _report_options(command: Function) -> Function:
    gains = click.FloatRange(1, 100)
    for decorate in (
        json_option,
        click.option("--fail-if-worse", is_flag=True, help="Exit with 1 for that answer too."),
        click.option("--noise", type=_PATH, help="A result of identical arms. One beside --out is found by itself."),
        click.option(
            "--gain",
            type=gains,
            default=10,
            show_default=True,
            metavar="POINTS",
            help="The gain in recall that matters.",
        ),
    ):
        command = decorate(command)
    return command


@click.command()
@click.argument("corpus", metavar="DIR", type=_PATH)
@click.argument("baseline")
@click.argument("candidate")
@click.option("--arm", type=_PATH, metavar="FILE", help="Read this one file, at the git refs BASELINE and CANDIDATE.")
@click.option("--repeats", type=click.IntRange(1, 1000), default=3, show_default=True)
@case_options
@click.option("--parallel", type=click.IntRange(1, 64), default=4, show_default=True, help="Runs at a time.")
@click.option("--out", type=FOLDER, help="Where runs and reports are kept. The default is under eval-results/.")
@click.option(
    "--max-cost", type=click.FloatRange(0, 1e6), metavar="USD", help="For both arms, the arbiter and the judge."
)
@click.option("--max-tokens", type=click.IntRange(0), default=20_000_000, show_default=True, help="Likewise.")
@click.option(
    "--arbiter", metavar="MODEL", help="Rules on the findings that the matcher leaves. A name, or a TOML file."
)
@click.option("--judge", metavar="MODEL", help="Scores the comments. A name, or a TOML file.")
@click.option("--seed", type=click.IntRange(0, 2**53), help="Of the order of runs, and of each one's CHECKREIN_SEED.")
@_report_options
def ab(
    corpus: Path,
    baseline: str,
    candidate: str,
    arm: Path | None,
    repeats: int,
    tags: tuple[str, ...],
    ids: tuple[str, ...],
    parallel: int,
    out: Path | None,
    max_cost: float | None,
    max_tokens: int,
    arbiter: str | None,
    judge: str | None,
    seed: int | None,
    gain: float,
    noise: Path | None,
    fail_if_worse: bool,
) -> None:
    """Run two reviewers on the corpus DIR, and say whether CANDIDATE catches more than BASELINE.

    Each is an arm's TOML file. Run the same command again to resume. Exits with 1 if the candidate fails an
    adversarial case.
    """
    from checkrein.evals import pooling, statistics  # noqa: F401 (a missing extra is named before anything is spent)
    from checkrein.evals.arms import load_arm, load_referee
    from checkrein.evals.corpus import load_corpus
    from checkrein.evals.experiment import Experiment
    from checkrein.evals.grading import Referees
    from checkrein.evals.logbook import open_logbook
    from checkrein.evals.referees import Arbiter, Judge
    from checkrein.evals.results import ROLES
    from checkrein.reviewers.spending import Allowance

    arms = [load_arm(arm, given) if arm else load_arm(Path(given)) for given in (baseline, candidate)]
    allowance = Allowance(max_cost, max_tokens)
    referees = Referees(
        Arbiter(load_referee(arbiter), allowance) if arbiter else None,
        Judge(load_referee(judge), allowance) if judge else None,
    )
    cases, by_role = load_corpus(corpus, tags, ids), dict(zip(ROLES, arms, strict=True))
    experiment = Experiment(cases, by_role, referees, allowance, configured_token_variables())
    plan = experiment.plan(repeats, secrets.randbits(48) if seed is None else seed)
    floor, out = noise and pooling.named_noise(noise, plan), out or _usual_folder(plan, seed)
    with open_logbook(out, plan, same_seed=seed is not None) as logbook:
        if kept := len(logbook.result.runs):
            click.echo(
                one_line(f"Taking up {kept:,} finished runs from {out}. For a fresh A/B, give another --out."), err=True
            )
        with interruptible("The finished runs are kept. Run the same command to resume."):
            experiment.run(logbook, parallel, _show_progress)
        _report(logbook.result, floor or pooling.nearby_noise(out, plan), out, gain, fail_if_worse)


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True, type=_PATH)
@click.option("--out", type=FOLDER, help="A new folder for the pooled runs and their reports.")
@_report_options
def pool(results: tuple[Path, ...], out: Path | None, gain: float, noise: Path | None, fail_if_worse: bool) -> None:
    """Combine the --out folders of A/Bs that have the same corpus, ruler and arms."""
    from checkrein.evals import pooling
    from checkrein.evals.logbook import open_logbook, read_result
    from checkrein.evals.reports.sentences import POOLING_WARNING

    pooled = pooling.pool([(str(path), read_result(path)) for path in results])
    floor = pooling.named_noise(noise, pooled.plan) if noise else pooling.nearby_noise(results[0], pooled.plan)
    if out is not None:
        with open_logbook(out, pooled.plan, same_seed=True) as logbook:
            if logbook.result.runs:
                raise BadInput(f"{out} already holds a result. Give another --out.")
            for run in pooled.runs:
                logbook.add(run)
    click.echo(f"Warning: {POOLING_WARNING}", err=True)
    _report(pooled, floor, out, gain, fail_if_worse)


def _usual_folder(plan: "Plan", seed: int | None) -> Path:
    """The same for the same A/B, which is how running it again resumes it."""
    identity = repr((plan.stamp, [arm.digest for arm in plan.arms.values()], plan.repeats, seed))
    return Path("eval-results", hashlib.sha256(identity.encode()).hexdigest()[:10])


def _show_progress(run: "Run", ended: int, total: int) -> None:
    caught = sum(catch.bucket == "caught" for catch in run.catches.values())
    outcome = run.failure or run.verdict + f", caught {caught} of {len(run.catches)}" * bool(run.catches)
    line = one_line(f"[{ended}/{total}] {run.case}, {run.role}, repeat {run.repeat + 1}: {outcome}")
    if sys.stderr.isatty() and not run.failure:
        width = shutil.get_terminal_size().columns - 1
        click.echo(f"\r\x1b[K{line[:width] * (ended < total)}", nl=False, err=True)
    else:
        click.echo("\r\x1b[K" * sys.stderr.isatty() + line, err=True)


def _report(result: "Result", noise: "Result | None", out: Path | None, gain: float, fail_if_worse: bool) -> None:
    from checkrein.evals.comparison import Comparison
    from checkrein.evals.reports.markdown import markdown
    from checkrein.evals.reports.page import page

    comparison = Comparison(result)
    report = comparison.as_json(gain / 100, Comparison(noise) if noise else None)
    as_json, as_markdown = json.dumps(report, indent=2), markdown(report)
    if out is not None:
        for name, text in {
            "report.json": as_json,
            "report.md": as_markdown,
            "report.html": page(report, comparison),
        }.items():
            write_file(out, name, [text.encode()])
        click.echo(
            "\r\x1b[K" * sys.stderr.isatty()
            + one_line(f"The reports are in {out}: report.html, report.md and report.json."),
            err=True,
        )
    if wants_json():
        click.echo(as_json)
    elif sys.stdout.isatty():
        from checkrein.terminal.comparison import comparison_view
        from checkrein.terminal.tables import display

        display(comparison_view(report))
    else:
        click.echo(safe(as_markdown), nl=False)
    if not report["adversarial"]["passed"] or (fail_if_worse and report["conclusion"] == "worse"):
        sys.exit(1)
