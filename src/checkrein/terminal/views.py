"""Changes, refusals and rewinds as a terminal shows them."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from checkrein.journal.records import Json
from checkrein.presentation.calls import call_arguments
from checkrein.presentation.prose import event_in_words
from checkrein.terminal.records import records_view, totals_view
from checkrein.terminal.tables import plain, short_time, table
from checkrein.terminal.text import safe
from checkrein.text import counted

_STYLES = {
    **dict.fromkeys(("result unknown", "undo unknown", "unknown", "held"), "yellow"),
    **dict.fromkeys(("failed", "error", "denied", "conflict"), "red"),
    **dict.fromkeys(("unchanged", "expired", "not reached"), "dim"),
    **dict.fromkeys(("undone", "partly undone"), "green"),
}


def state_of(change: Json) -> Text:
    state = "result unknown" if change["result"] == "unknown" else change["result"]
    state = "partly undone" if change["partly_undone"] else state
    state = "undo unknown" if change["undo_unknown"] else "undone" if change["undone_by"] else state
    return Text(state, _STYLES.get(state, ""))


def headline(change: Json) -> str:
    remarks = [remark["text"] for remark in change["remarks"] if remark["text"] and remark["tone"] != "quiet"]
    return str(change["summary"]) + (f" ({', '.join(remarks)})" if remarks else "")


def _remarks(change: Json) -> dict[str, str]:
    by_topic: dict[str, list[str]] = {}
    for remark in change["remarks"]:
        said = ". ".join(filter(None, [remark["text"], remark["detail"]]))
        by_topic.setdefault(remark["topic"], []).extend([said, *remark["items"]])
    return {topic: "\n".join(lines) for topic, lines in by_topic.items()}


def _event(event: Json) -> str:
    return f"{short_time(event['at'])}  {event_in_words(event)}"


def describe_budgets(agent: Json) -> str:
    """Its limits, with the use of those that are budgets."""
    uses = [
        f"{one['used']:,} of {one['budget']:,} {one['unit']} per {one['per']}"
        + (f" (lifts {short_time(one['lifts_at'])} UTC)" if one["lifts_at"] else "")
        for one in agent["budgets"]
    ]
    others = {name: value for name, value in agent["limits"].items() if "_per_" not in name and value is not False}
    return ", ".join([*uses, _describe_limits(others)] if others or not uses else uses)


def _describe_limits(limits: Json) -> str:
    described = (name if value is True else f"{name} {value:,}" for name, value in limits.items() if value is not False)
    return ", ".join(described).replace("_", " ") or "no limits"


@group()
def changes_view(listed: Json) -> Iterator[RenderableType]:
    if not listed["enabled"]:
        yield plain(f"Agent changes are switched off, by {listed['switch']['changed_by']}.", "red")
    if not listed["can_approve"]:
        yield plain("Your access is list-only.")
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
    is_held = change["result"] == "held"
    undo = f"checkrein undo {change['id']}" if change["can_undo"] else change["no_undo_reason"]
    if is_held:
        undo = f"It couldn't be undone. {change['cannot_undo']}" if change["cannot_undo"] else "It could be undone."
    facts = {
        "By": f"{change['agent']}, with {change['tool']}, in run {change['run']}",
        "For": change["acts_for"],
        "At": change["at"],
        "Result": " ".join(filter(None, [state_of(change).plain, change["message"] and f"({change['message']})"])),
        "Decided": change["decided_by"] and f"by {change['decided_by']}",
        "Requires": is_held and ", and ".join(change["requires"]),
        "Approved": change["approved_by"] and f"by {' and '.join(change['approved_by'])}",
        "Needs": (change["approvals_needed"] > 1 or (is_held and change["approved_by"]))
        and counted(change["approvals_needed"], "more approval"),
        "Expires": is_held and change["expires_at"],
        "Evidence": change["evidence"],
        "Call": _call(change),
        "Undo": undo,
        **_remarks(change),
        "History": len(change["history"]) > 1 and "\n".join(map(_event, change["history"])),
        "Now": change["now_error"] and f"unknown. {change['now_error']}",
    }
    yield _facts(facts)
    yield totals_view(change)
    yield records_view(change)


@group()
def refusal_view(refusal: Json) -> Iterator[RenderableType]:
    yield plain(f"Refused: {refusal['tool']}", "bold")
    facts = {"By": f"{refusal['agent']}, in run {refusal['run']}", "At": refusal["at"], "Evidence": refusal["evidence"]}
    yield _facts(facts | {"Tried": _call(refusal), "Why": f"{refusal['code']}. {refusal['message']}"})


def _call(change: Json) -> str:
    return "\n".join(f"{name}: {value}" for name, value in call_arguments(change))


def _facts(facts: Json) -> Table:
    """In a column of their own, so that a line of evidence can't pass for one of these facts."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for name, fact in facts.items():
        if fact:
            grid.add_row(name, Text(safe(fact)))
    return grid


@group()
def paged_change_view(change: Json) -> Iterator[RenderableType]:
    yield change_view(change)
    yield from _more(change)


@group()
def rewind_view(rewind: Json) -> Iterator[RenderableType]:
    rows = []
    for step in rewind["changes"]:
        outcome = step["outcome"].replace("_", " ")
        merged = step.get("merge") and "Merged with later edits."
        what = " ".join(filter(None, [f"{step['summary']}.", step.get("message"), merged]))
        rows.append([step["id"], Text(outcome, _STYLES.get(outcome, "")), what])
    if rows:
        yield table(["ID", "Outcome", "Change, newest first"], rows, wrapping=["Change, newest first"])
    if rewind["held"]:
        yield plain(f"Still waiting for a person: {', '.join(rewind['held'])}. A rewind doesn't deny them.", "yellow")
    yield from (plain(note, "yellow") for note in rewind["notes"])
    yield plain(rewind["summary"], "red" if "code" in rewind else "bold")


def _more(listed: Json) -> Iterator[Text]:
    if listed["next_cursor"]:
        yield plain(f"There is more. Add: --cursor {listed['next_cursor']}")
