"""`checkrein eval ab`."""

import hashlib
import secrets
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.reviewers import configured_token_variables, interruptible
from checkrein.cli.eval.options import case_options
from checkrein.cli.eval.report import PATH, print_report, report_options
from checkrein.cli.review.options import FOLDER
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.evals.ab.results import Plan, Run


@click.command()
@click.argument("corpus", metavar="DIR", type=PATH)
@click.argument("baseline")
@click.argument("candidate")
@click.option("--arm", type=PATH, metavar="FILE", help="Read this one file, at the git refs BASELINE and CANDIDATE.")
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
@report_options
def ab(
    corpus: Path,
    baseline: str,
    candidate: str,
    arm: Path | None,
    repeats: int,
    tags: tuple[str, ...],
    ids: tuple[str, ...],
    repository: Path | None,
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
    """Run two reviewers on the corpus DIR, and say whether CANDIDATE is better than BASELINE.

    Each is an arm's TOML file. Run the same command again to resume. Exits with 1 if the candidate fails an
    adversarial case.
    """
    from checkrein.evals.ab import pooling, statistics  # noqa: F401 (a missing extra is named before anything is spent)
    from checkrein.evals.ab.arms import load_arm, load_referee
    from checkrein.evals.ab.experiment import Experiment
    from checkrein.evals.ab.grading import Referees
    from checkrein.evals.ab.logbook import open_logbook
    from checkrein.evals.ab.referees import Arbiter, Judge
    from checkrein.evals.ab.results import ROLES
    from checkrein.evals.corpus import load_corpus
    from checkrein.reviewers.spending import Allowance

    arms = [load_arm(arm, given) if arm else load_arm(Path(given)) for given in (baseline, candidate)]
    allowance = Allowance(max_cost, max_tokens)
    referees = Referees(
        Arbiter(load_referee(arbiter), allowance) if arbiter else None,
        Judge(load_referee(judge), allowance) if judge else None,
    )
    cases, by_role = load_corpus(corpus, tags, ids, repository), dict(zip(ROLES, arms, strict=True))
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
        print_report(logbook.result, floor or pooling.nearby_noise(out, plan), out, gain, fail_if_worse)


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
