"""Changes, refusals and rewinds as a terminal shows them."""

import json
from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from checkrein.journal.records import Json
from checkrein.terminal.records import records_view
from checkrein.terminal.tables import plain, short_time, table
from checkrein.terminal.text import safe
from checkrein.text import counted

_STYLES = {
    **dict.fromkeys(("result unknown", "undo unknown", "unknown", "held"), "yellow"),
    **dict.fromkeys(("failed", "denied", "conflict"), "red"),
    **dict.fromkeys(("unchanged", "expired", "not reached"), "dim"),
    "undone": "green",
}


def state_of(change: Json) -> Text:
    state = "result unknown" if change["result"] == "unknown" else change["result"]
    state = "undo unknown" if change["undo_unknown"] else "undone" if change["undone_by"] else state
    return Text(state, _STYLES.get(state, ""))


def headline(change: Json) -> str:
    remarks = [change["muted_alerts"] and f"{change['muted_alerts']:,} muted", change["effect"] and _effect(change)]
    return str(change["summary"]) + (f" ({', '.join(filter(None, remarks))})" if any(remarks) else "")


def _effect(change: Json) -> str:
    state = str(change["effect"]["state"]).replace("_", " ")
    return f"undo {state}" if change["effect"]["of"] == "undo" else state


def _catches(found: Json) -> str:
    alerts = (json.dumps(alert["labels"], ensure_ascii=False) for alert in found.get("alerts", ()))
    return "\n".join([found["summary"], *alerts])


def describe_limits(limits: Json) -> str:
    described = (name if value is True else f"{name} {value:,}" for name, value in limits.items() if value is not False)
    return ", ".join(described).replace("_", " ") or "no limits"


@group()
def changes_view(listed: Json) -> Iterator[RenderableType]:
    if not listed["enabled"]:
        yield plain(f"Agent changes are switched off, by {listed['switch']['changed_by']}.", "red")
    if not listed["can_decide"]:
        yield plain("Your login to the store is read-only, so your access is list-only.")
    rows = [[one["id"], short_time(one["at"]), one["agent"], state_of(one), headline(one)] for one in listed["changes"]]
    headings = ["ID", "At (UTC)", "Agent", "Result", "Change"]
    yield table(headings, rows, wrapping=["Agent", "Change"]) if rows else plain("No changes.")
    yield from _more(listed)
    if listed["held"]:
        yield plain(f"Waiting for a person: {listed['held']:,}. See: checkrein changes --result held", "yellow")
    if listed["refusals"]:
        newest = listed["refusals"][0]
        yield plain(f"The latest refusal was {newest['code']}, at {short_time(newest['at'])}. See: checkrein refusals")


@group()
def refusals_view(listed: Json) -> Iterator[RenderableType]:
    rows = [
        [short_time(one["at"]), one["agent"], one["code"], f"{one['tool']}: {one['message']}"]
        for one in listed["refusals"]
    ]
    headings = ["At (UTC)", "Agent", "Code", "Call"]
    yield table(headings, rows, wrapping=["Agent", "Call"]) if rows else plain("No refusals.")
    yield from _more(listed)


@group()
def change_view(change: Json) -> Iterator[RenderableType]:
    yield plain(f"Change {change['id']}: {change['summary']}", "bold")
    muted, is_held = change["muted_alerts"], change["result"] == "held"
    undo = f"checkrein undo {change['id']}" if change["can_undo"] else change["no_undo_reason"]
    if is_held:
        undo = f"It couldn't be undone. {change['cannot_undo']}" if change["cannot_undo"] else "It could be undone."
    facts = {
        "By": f"{change['agent']}, with {change['tool']}, in run {change['run']}",
        "At": change["at"],
        "Result": " ".join(filter(None, [state_of(change).plain, change["message"] and f"({change['message']})"])),
        "Effect": change["effect"] and f"{_effect(change)}. {change['effect']['message']}",
        "Decided": change["decided_by"] and f"by {change['decided_by']}",
        "Expires": is_held and change["expires_at"],
        "Evidence": change["evidence"],
        "Call": (is_held or not change["records"]) and json.dumps(change["arguments"], ensure_ascii=False),
        "SQL": change["kind"] == "row" and not is_held and change["records"] and (change["arguments"] or {}).get("sql"),
        "Muted": None if muted is None else f"{counted(muted, 'alert')} since",
        "Alerts": "would_catch" in change and _catches(change["would_catch"]),
        "Undo": undo,
        "Stays": change["can_undo"] and change["undo_leaves"],
        "Now": change["now_error"] and f"unknown. {change['now_error']}",
    }
    # In a column of their own, so that a line of evidence can't pass for one of these facts.
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for name, fact in facts.items():
        if fact:
            grid.add_row(name, Text(safe(fact)))
    yield grid
    yield records_view(change)


@group()
def paged_change_view(change: Json) -> Iterator[RenderableType]:
    yield change_view(change)
    yield from _more(change)


@group()
def rewind_view(rewind: Json) -> Iterator[RenderableType]:
    rows = []
    for step in rewind["changes"]:
        outcome = step["outcome"].replace("_", " ")
        what = " ".join(filter(None, [f"{step['summary']}.", step.get("message")]))
        rows.append([step["id"], Text(outcome, _STYLES.get(outcome, "")), what])
    if rows:
        yield table(["ID", "Outcome", "Change, newest first"], rows, wrapping=["Change, newest first"])
    if rewind["held"]:
        yield plain(f"Still waiting for a person: {', '.join(rewind['held'])}. A rewind doesn't deny them.", "yellow")
    yield plain(rewind["summary"], "red" if "code" in rewind else "bold")


def _more(listed: Json) -> Iterator[Text]:
    if listed["next_cursor"]:
        yield plain(f"There is more. Add: --cursor {listed['next_cursor']}")
