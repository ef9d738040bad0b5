"""The Python names that releases have offered, each found by the path that a program imports it from."""

import inspect
import pkgutil

import checkrein
import checkrein.review

OFFERED = """
app.backups:back_up app.backups:restore app.checkrein:Checkrein app.locations:Locations
changes.arguments:input_schema changes.compare:keys_of changes.compare:require_unchanged changes.listing:Selection
changes.request:Caller changes.stretch:Stretch changes.target:Call changes.target:Outcome changes.target:Plan
changes.target:Scope changes.target:Target changes.target:Tool changes.target:ToolSource
errors:BadInput errors:CheckreinError errors:Forbidden errors:NotFound errors:Refused errors:ResultUnknown
errors:Unavailable journal.records:Shape store.tokens:Principal validation:parse
review.anchoring.decision:Decision review.diff.file:Diff review.diff.file:FileDiff review.diff.parser:parse_diff
review.findings.finding:Finding review.gate:gate_review review.verdict:Report
"""
# Programs get these from `Checkrein`, and never make one.
REACHED = """
changes.approvals:Approvals changes.detail:Details changes.edits:Edits changes.gate:Gate changes.listing:Listing
changes.oversight:Oversight changes.retention:Retention changes.rewind:Rewind changes.switch:Switch changes.undo:Undo
changes.upkeep:Upkeep store.sign_ins:SignIns store.tokens:Tokens
"""
ATTRIBUTES = """
alert_intake approvals config details edits gate hub is_new listing locations muted_alerts oversight remote_calls
retention reviews rewind sealer sign_ins store switch tokens undo upkeep upstreams
""".split()  # noqa: SIM905


def python_names():
    for path in OFFERED.split() + REACHED.split():
        thing, name = pkgutil.resolve_name(f"checkrein.{path}"), f"checkrein.{path.replace(':', '.')}"
        yield from _members(thing, name)
        yield from _parameters(thing, name) if path in OFFERED.split() else ()
    for package in (checkrein, checkrein.review):
        for exported in getattr(package, "__all__", ()):
            thing, name = getattr(package, exported), f"{package.__name__}.{exported}"
            yield f"python {name}"
            if thing.__module__.startswith(("checkrein.api", "checkrein.functions", "checkrein.app")):
                yield from _members(thing, name, inherited=False)
                yield from () if hasattr(thing, "model_fields") else _parameters(thing, name)


def _parameters(function, name):
    if inspect.isclass(function) and function.__init__ is Exception.__init__:
        return  # It has no signature of its own.
    renamed = getattr(function.__init__ if inspect.isclass(function) else function, "new_by_old", {})
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if one.kind == one.KEYWORD_ONLY else position
        for keyword in (one.name, *(old for old, new in renamed.items() if new == one.name)):
            yield f"python {name} {keyword} ({place}{', required' * (one.default is one.empty)})"


def _members(thing, name, inherited=True):
    yield from (f"python {name}.{field}" for field in getattr(thing, "model_fields", ()))
    ours = [one for one in getattr(thing, "__mro__", ()) if one.__module__.startswith("checkrein")]
    for parent in reversed(ours if inherited else ours[:1]):
        for member in (member for member in vars(parent) if not member.startswith(("_", "model_"))):
            value = inspect.getattr_static(thing, member)
            yield from (
                _parameters(value, f"{name}.{member}") if inspect.isfunction(value) else [f"python {name}.{member}"]
            )
