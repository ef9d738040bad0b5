"""Changes and refusals as a terminal shows them."""

import json
import textwrap
from typing import Any

import click
from rich.text import Text

from checkrein.cli.common import one_line, safe
from checkrein.cli.tables import print_table, short_time

Json = dict[str, Any]

_STYLES = {"result unknown": "yellow", "undo unknown": "yellow", "failed": "red", "undone": "green", "unchanged": "dim"}


def state_of(change: Json) -> str:
    if change["undone_by"]:
        return "undone"
    if change["undo_unknown"]:
        return "undo unknown"
    return "result unknown" if change["result"] == "unknown" else str(change["result"])


def print_changes(listed: Json) -> None:
    if not listed["enabled"]:
        click.secho(one_line(f"Agent changes are switched off, by {listed['switch']['changed_by']}."), fg="red")
    if not listed["can_decide"]:
        click.echo("Your login to the store is read-only, so your access is list-only.")
    rows: list[list[str | Text]] = []
    for change in listed["changes"]:
        state = state_of(change)
        muted = f" ({change['muted_alerts']:,} muted)" if change["muted_alerts"] else ""
        when = short_time(change["at"])
        rows.append(
            [change["id"], when, change["agent"], Text(state, _STYLES.get(state, "")), change["summary"] + muted]
        )
    if rows:
        print_table(["ID", "At (UTC)", "Agent", "Result", "Change"], rows, wrapping=["Agent", "Change"])
    else:
        click.echo("No changes.")
    _print_more(listed)
    if listed["refusals"]:
        newest = listed["refusals"][0]
        click.echo(f"\nThe latest refusal was {newest['code']}, at {short_time(newest['at'])}. See: checkrein refusals")


def print_refusals(listed: Json) -> None:
    rows = [
        [short_time(one["at"]), one["agent"], one["code"], f"{one['tool']}: {one['message']}"]
        for one in listed["refusals"]
    ]
    if rows:
        print_table(["At (UTC)", "Agent", "Code", "Call"], rows, wrapping=["Agent", "Call"])
    else:
        click.echo("No refusals.")
    _print_more(listed)


def print_change(change: Json) -> None:
    click.secho(one_line(f"Change {change['id']}: {change['summary']}"), bold=True)
    muted = change["muted_alerts"]
    facts = {
        "By": f"{change['agent']}, with {change['tool']}, in run {change['run']}",
        "At": change["at"],
        "Result": " ".join(filter(None, [state_of(change), change["message"] and f"({change['message']})"])),
        "Evidence": change["evidence"],
        "Muted": None if muted is None else f"{muted:,} alert{'' if muted == 1 else 's'} since",
        "Undo": f"checkrein undo {change['id']}" if change["can_undo"] else change["no_undo_reason"],
        "Now": change["now_error"] and f"unknown. {change['now_error']}",
    }
    for name, fact in facts.items():
        if fact:
            # Indented, so that a line of evidence can't pass for one of these facts.
            click.echo(f"{name:<10}{textwrap.indent(safe(fact), ' ' * 10).lstrip()}")
    for record in change["records"]:
        click.echo()
        _print_record(record)
    _print_more(change)


def _print_record(record: Json) -> None:
    key = " / ".join(str(part) for part in record["key"].values() if part is not None)
    verb = "created" if record["before"] is None else "deleted" if record["after"] is None else "updated"
    drift = f", and changed since: {', '.join(record['changed_since'])}" if record.get("changed_since") else ""
    click.echo(one_line(f"{record['kind']} {key} {verb}{drift}"))
    rows: list[list[str | Text]] = []
    for field in record["after"] or record["before"]:
        changed = field in record["changed"]
        now = Text("unknown", "dim")
        if "now" in record:
            now = _cell(record["now"], field, "yellow" if field in record["changed_since"] else "")
        before = _cell(record["before"], field, "red" if changed else "")
        after = _cell(record["after"], field, "green" if changed else "")
        rows.append([f"{'*' if changed else ' '} {field}", before, after, now])
    print_table(["  Field", "Before", "After", "Now"], rows, wrapping=["Before", "After", "Now"])


def _cell(image: Json | None, field: str, style: str) -> Text:
    if image is None:
        return Text("-", "dim")
    value = image[field]
    return Text(one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)), style)


def _print_more(listed: Json) -> None:
    if listed["next_cursor"]:
        click.echo(f"There is more. Add: --cursor {listed['next_cursor']}")
