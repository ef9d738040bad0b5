"""Runs an agent's statements, and describes what committing them would change."""

from functools import cache

from checkrein.changes.target import Call, Plan
from checkrein.errors import BadInput
from checkrein.journal.sealing import to_json
from checkrein.targets.sql import answers
from checkrein.targets.sql.analysis.clauses import writes_in
from checkrein.targets.sql.analysis.volatility import volatile_columns
from checkrein.targets.sql.database import Database, NetChange, Session, Violation
from checkrein.targets.sql.tools import Execute
from checkrein.targets.sql.undo.forecast import Forecast
from checkrein.targets.sql.undo.side_effects import logs_in


def plan_in(session: Session, database: Database, call: Call, asked: Execute, statements: list[str], note: str) -> Plan:
    """`note` ends the summary. The plan's `state` is the session, which is left open for the commit."""
    config, net = database.config, _run(session, statements)
    writes = [write for sql in statements for write in writes_in(config.lexer.tokens(sql))]
    logs = logs_in(net, writes)
    forecast = Forecast(net, writes, logs)
    count, most = sum(map(len, net.values())), config.ask_above_rows
    summary = answers.summarise(forecast.records) + note
    if count > config.max_rows:
        raise database.too_many_rows()
    if asked.expect_rows not in (None, count):
        raise BadInput(
            f"expect_rows is {asked.expect_rows:,}, but {count:,} would change ({summary}), so it was "
            "rolled back. See the rows with dry_run."
        )
    cannot_undo = forecast.obstacle(session)
    if session.has_ended:  # The trial met a trigger that rolls back everything, so the statements run again.
        session.begin_again()
        forecast = Forecast(net := _run(session, statements), writes, logs := logs_in(net, writes))
        if summary != answers.summarise(forecast.records) + note:
            raise database.timed_out(on_a_lock=True)
    volatile = volatile_columns(writes, net, logs, cache(session.own_functions))
    shown = answers.change_answer(summary, forecast.records) if asked.dry_run else None
    return Plan(
        call,
        summary,
        forecast.records,
        cannot_undo,
        state=session,
        exact=True,
        subject=to_json([database.name, session.receipt]),
        ask_because=None if most is None or count <= most else f"It changes more than {most:,} rows.",
        dry_run=shown and shown | ({"cannot_undo": cannot_undo} if cannot_undo else {}),
        volatile={shape: sorted(volatile[table]) for table, shape in forecast.shapes.items()},
    )


def _run(session: Session, statements: list[str]) -> NetChange:
    try:
        session.execute(statements)
        net = session.net_change()
        session.check_constraints()
    except Violation as violation:
        raise BadInput(f"It breaks a constraint: {violation.message} Nothing was changed.") from None
    return net
