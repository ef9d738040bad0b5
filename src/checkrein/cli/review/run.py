"""`checkrein review run`."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from checkrein.cli.common.reviewers import configured_token_variables, interruptible
from checkrein.cli.review import ci_job
from checkrein.cli.review.options import (
    change_options,
    filter_options,
    gate_options,
    output_options,
    read_change,
    render,
)
from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout
from checkrein.review.findings.reader import MAX_FINDINGS_BYTES
from checkrein.review.reports.data import as_given, write_audit, write_file, write_json
from checkrein.review.rereview.history import ReviewHistory, parse_history
from checkrein.reviewers.attempts import Attempt
from checkrein.reviewers.config import ModelOrCommand, ReviewConfig
from checkrein.reviewers.panel import Panel, Review
from checkrein.reviewers.sources import RepositorySettings
from checkrein.terminal.text import one_line
from checkrein.text import counted
from checkrein.validation import parse, read_text

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@change_options
@click.option(
    "--command", "commands", metavar="CMD", multiple=True, help="A program that reads the diff, and prints findings."
)
@click.option(
    "--linter", "linters", metavar="CMD", multiple=True, help="A linter's command. With --base it is run there too."
)
@click.option(
    "--model", "models", metavar="NAME", multiple=True, help="anthropic:NAME, openai:NAME, or a local server's."
)
@click.option("--validator", metavar="NAME|CMD", help="A model or a command that checks each finding against the code.")
@click.option("--base-url", metavar="URL", help="A compatible server, such as http://localhost:8080/v1.")
@click.option("--prompt", type=_FILE, help="What to look for, in place of .checkrein/prompt.md or the shipped prompt.")
@click.option("--description", type=_FILE, help="The pull request's own text. An Actions job's is found by itself.")
@click.option("--history", type=_FILE, help="Earlier findings and replies to them, as `review history` writes them.")
@click.option("--config-ref", metavar="REF", help="Read the prompt and .checkrein/review.toml there. In CI, the base.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each command or request. [default: 600]")
@click.option("--max-cost", type=float, metavar="USD", help="Ask no model past this.")
@click.option("--max-tokens", type=int, metavar="N", help="Ask no model past this. [default: 2,000,000]")
@click.option("--max-output-tokens", type=int, metavar="N", help="For one request, thinking included. [default: 8,192]")
@click.option("--max-tool-calls", type=int, metavar="N", help="For one question to a model. 0 for none. [default: 20]")
@click.option("--parallel", type=int, metavar="N", help="Commands and requests at a time. [default: 4]")
@filter_options
@gate_options
@output_options
def run(
    diff: BinaryIO | None,
    base: str | None,
    root: Path | None,
    commands: tuple[str, ...],
    linters: tuple[str, ...],
    models: tuple[str, ...],
    validator: str | None,
    base_url: str | None,
    prompt: Path | None,
    description: Path | None,
    history: Path | None,
    config_ref: str | None,
    timeout: float | None,
    max_output_tokens: int | None,
    max_tool_calls: int | None,
    exclude: tuple[str, ...],
    pattern: str | None,
    form: str | None,
    out: Path | None,
    **limits: Any,
) -> None:
    """Have reviewers read a change, and send their findings through the gate.

    --command, --linter and --model can each be repeated. Without any, the reviewers are those of
    .checkrein/review.toml. Exits with 0 for APPROVE, 1 for REQUEST_CHANGES and 3 for HOLD_FOR_HUMAN.
    """
    written_diff, checkout = read_change(diff, base, root)
    settings = RepositorySettings(checkout, base, config_ref)
    named: list[dict[str, Any]] = [
        *({"command": command} for command in commands),
        *({"command": command, "linter": True} for command in linters),
        *({"model": model} for model in models),
    ]
    stored = settings.config().model_dump(exclude_unset=True)
    for_each = _given({"timeout_seconds": timeout, "base_url": base_url})
    for_each |= _given({"max_output_tokens": max_output_tokens, "max_tool_calls": max_tool_calls})
    reviewers = [one | for_each for one in named or stored.get("reviewers", [])]
    reviewers = reviewers if pattern is None else _with_pattern(reviewers, pattern)
    checker = stored.get("validator") if validator is None else _model_or_command(validator)
    chosen = {"reviewers": reviewers, "validator": checker and checker | for_each}
    config = parse(ReviewConfig, stored | _given(limits) | chosen)
    _check_commands([*config.reviewers, *filter(None, [config.validator])], checkout)
    panel = _panel(config, settings, prompt)

    with interruptible("There is no verdict."):
        review = panel.review(
            written_diff,
            checkout,
            _description(description),
            _show_progress,
            base=base,
            settings_ref=settings.base_ref,
            exclude=exclude,
            history=None if history is None else _history(history),
        )
    if review.spent.tokens or any(reviewer.model for reviewer in config.reviewers):
        click.echo(f"Used {review.spent}.", err=True)
    usage = {
        "usage": review.spent.as_json(),
        "reviewers": [attempt.as_json() for attempt in review.attempts],
        "validations": [attempt.as_json() for attempt in review.validations],
    }
    if out is not None:
        _write_audit(out, review, written_diff, checkout.head(), usage)
    click.echo(render(review.report, form, **usage))
    sys.exit(review.report.exit_status)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _with_pattern(reviewers: list[dict[str, Any]], pattern: str) -> list[dict[str, Any]]:
    if not any(one.get("linter") for one in reviewers):
        raise BadInput("--pattern describes a linter's output, but no reviewer is a linter.")
    return [one | {"pattern": pattern} if one.get("linter") else one for one in reviewers]


def _model_or_command(written: str) -> dict[str, Any]:
    is_command = len(written.split()) != 1 or written.startswith((".", "/", "~", "$")) or shutil.which(written)
    return {"command" if is_command else "model": written}


def _panel(config: ReviewConfig, settings: RepositorySettings, prompt: Path | None) -> Panel:
    prompts = [
        settings.prompt(prompt or (settings.folder / one.prompt if one.prompt else None)) for one in config.reviewers
    ]
    own = config.validator and config.validator.prompt
    validator_prompt = settings.prompt(settings.folder / own) if own else None
    return Panel(config, prompts, token_variables=configured_token_variables(), validator_prompt=validator_prompt)


def _check_commands(reviewers: list[ModelOrCommand], checkout: Checkout) -> None:
    if not any(reviewer.command for reviewer in reviewers):
        return
    if ci_job.has_secrets_for_a_fork():
        raise BadInput(
            "Under pull_request_target a command could run a fork's code beside your secrets. Use a model there, "
            "and run commands under pull_request."
        )
    if ci_job.in_actions() and checkout.has_stored_credential():
        raise BadInput(
            "The checkout holds the forge's token, where a command could read it. "
            "Give actions/checkout persist-credentials: false."
        )


def _description(path: Path | None) -> str:
    if path is None:
        pull = ci_job.pull_request()
        return f"{pull.get('title') or ''}\n\n{pull.get('body') or ''}"
    try:
        return read_text(path)
    except BadInput as error:
        raise BadInput(f"The description {path}: {error.message}") from None


def _history(path: Path) -> ReviewHistory:
    try:
        return parse_history(read_text(path, MAX_FINDINGS_BYTES))
    except BadInput as error:
        raise BadInput(f"The history {path}: {error.message}") from None


def _show_progress(attempt: Attempt, ended: int, total: int) -> None:
    outcome = attempt.answer.failure or attempt.outcome or counted(len(attempt.findings), "finding")
    who = ", ".join(filter(None, [attempt.reviewer, attempt.part]))
    click.echo(one_line(f"[{ended}/{total}] {who}: {outcome} ({attempt.seconds:.1f} s)"), err=True)


def _write_audit(out: Path, review: Review, diff: bytes, commit: str | None, usage: dict[str, Any]) -> None:
    findings = [as_given(decision.finding) for decision in review.report.decisions]
    write_audit(out, review.report, diff, json.dumps(findings, indent=2).encode(), commit)
    write_json(out, "run.json", usage)
    attempts = (*review.attempts, *review.validations)
    answers = (f"--- {one.reviewer}{f', {one.part}' if one.part else ''}\n{one.answer.text}\n" for one in attempts)
    write_file(out, "answers.txt", (answer.encode(errors="replace") for answer in answers))
