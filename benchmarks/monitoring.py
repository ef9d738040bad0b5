"""How soon a mute reaches a real Alertmanager, and what a pass costs when there is nothing to do."""

import random
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.measure import Ratio, take_turns
from checkrein.targets.alerting.monitoring.service import Service
from tests.support.monitoring import Alertmanager, connect
from tests.support.site import Site

MUTES, ROUNDS, PROMISED_SECONDS = 1000, 20, 2
PROBE = {"alertname": "Probe"}


def run(folder: Path) -> Iterator[Ratio]:
    with Site(f"sqlite:///{folder / 'store.db'}", folder) as site, Alertmanager(folder / "am") as alertmanager:
        reconcile = connect(site, alertmanager=alertmanager.url)

        def idle_pass() -> tuple[float, float]:
            reconcile()
            with mock.patch.object(Service, "_send", autospec=True, side_effect=Service._send) as send:
                reconcile()
            return send.call_count, sum(call.args[1] != "GET" for call in send.call_args_list)

        site.create_mute()
        for_one, _ = idle_pass()
        for number in range(1, MUTES):
            site.create_mute(server_name=f"db{number}")
        for_many, writes = idle_pass()
        yield Ratio(f"requests of an idle pass, {MUTES:,} mutes / 1", for_many, for_one, 1, "requests")
        yield Ratio("writes of that pass / its requests", writes, for_many, 0, "requests")
        idle, listing = take_turns(reconcile, alertmanager.silences, rounds=ROUNDS)
        yield Ratio("that pass / listing the silences", idle, listing)

        assert site.url
        alertmanager.fire(PROBE)
        delays = []
        for _ in range(ROUNDS):
            mute = site.create_mute(metric_name=PROBE["alertname"])
            delays.append(_seconds_until(alertmanager, silenced=True))
            site.undo(mute)
            delays.append(_seconds_until(alertmanager, silenced=False))
        yield Ratio(f"slowest of {len(delays)} changes and undos / 2 s", max(delays), PROMISED_SECONDS, 1)


def _seconds_until(alertmanager: Alertmanager, *, silenced: bool) -> float:
    start = time.perf_counter()
    while bool(alertmanager.alerts()[0]["status"]["silencedBy"]) != silenced:
        time.sleep(0.01)
    delay = time.perf_counter() - start
    time.sleep(random.random())  # So that the next change meets the reconciler at another point of its round.
    return delay
