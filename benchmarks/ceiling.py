"""What the store itself can take: the statements of a change from pgbench, beside single-row commits."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.agents import durable_postgresql
from benchmarks.gate import EVIDENCE
from benchmarks.measure import Ratio
from checkrein.changes.gate.request import Caller
from checkrein.store.pipeline import Pipeline
from tests.support.site import Site

ROUNDS, SECONDS, TARGET = 3, 2, 0.5
AGENT = "bench"


def script_of_a_change(site: Site) -> tuple[str, list[str]]:
    """The round trips of a real change, and their values as variables. Those that must differ each time do."""
    caller = Caller(site.caller(AGENT).agent, connection="")
    site.app.gate.call(caller, "create_mute_rule", {"server_name": "first", "evidence": EVIDENCE})
    with patch.object(Pipeline, "exchange", autospec=True, side_effect=Pipeline.exchange) as sent:
        answer = site.app.gate.call(caller, "create_mute_rule", {"server_name": "db-1", "evidence": EVIDENCE})
    seq, trips = int(answer["change_id"]), [call.args[1] for call in sent.call_args_list]
    own_locks = [values[1] for trip in trips for sql, values in trip if "xact_lock(" in sql]
    varying = {str(seq): "called", str(seq + 1): "done", AGENT: "client_id"}
    varying |= {answer["mute_rule"]["id"]: "new"} | {bytes(key).decode(): "client_id" for key in own_locks}
    # With one identity for all, each change would read all the earlier mutes as its duplicates.
    varying |= {identity: "new" for (identity,) in site.sql("SELECT identity FROM alert_settings")}
    constants: dict[str, str] = {}

    def variable(value: bytes | None) -> str:
        if value is None:
            return "NULL"
        text = bytes(value).decode()
        return f":{varying.get(text) or constants.setdefault(text, f'v{len(constants)}')}"

    lines = [r"\set new random(1, 1000000000000000000)"]
    for trip in trips:
        written = [re.sub(r"\$(\d+)", lambda n, own=own: variable(own[int(n[1]) - 1]), sql) for sql, own in trip]
        # pgbench can't keep a result from within a pipeline, so the head is read by itself.
        head = [sql for sql in written if "FOR UPDATE" in sql]
        lines += [r"\startpipeline", *(f"{sql};" for sql in written if sql not in head), r"\endpipeline"]
        for sql in head:
            lines += [rf"{sql} \gset", r"\set called :seq + 1", r"\set done :seq + 2"]
    return "\n".join(lines), [f"--define={name}={text}" for text, name in constants.items()]


def pgbench(url: str, script: Path, variables: list[str], clients: int) -> float:
    options = ["--no-vacuum", "--protocol=prepared", f"--client={clients}", f"--time={SECONDS}", f"--file={script}"]
    report = subprocess.check_output(["pgbench", *options, *variables, url], text=True)
    return float(re.search(r"tps = ([\d.]+)", report)[1])


def run(folder: Path) -> Iterator[Ratio]:
    with durable_postgresql() as server, server.database() as url, Site(url, folder) as site:
        change, plain = folder / "change.sql", folder / "plain.sql"
        script, variables = script_of_a_change(site)
        change.write_text(script)
        # Had appends a way to share their flushes, they could gain no more than by not waiting for them at all.
        unflushed = folder / "unflushed.sql"
        unflushed.write_text(script.replace("COMMIT;", "SET LOCAL synchronous_commit = off;\nCOMMIT;"))
        plain.write_text(f"INSERT INTO plain (server, reason) VALUES ('db-1', '{EVIDENCE}');")
        site.sql("CREATE TABLE plain (id bigserial PRIMARY KEY, server text, reason text)")
        for clients in (1, 10):
            site.sql(f"INSERT INTO open_runs SELECT generate_series(0, {clients}), 'run', now() ON CONFLICT DO NOTHING")
            scripts = change, unflushed, plain
            rounds = [[pgbench(url, one, variables, clients) for one in scripts] for _ in range(ROUNDS)]
            ours, at_best, theirs = map(statistics.median, zip(*rounds, strict=True))
            name = f"changes / single-row commits, {clients} at a time"
            yield Ratio(name, ours, theirs, TARGET, "a second", at_least=True)
            yield Ratio("the same, if a change didn't wait for its flush", at_best, theirs, unit="a second")
