"""Who gets paged, with all three parts running as their own processes."""

import time
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.monitoring import EXAMPLES, Alertmanager, Pager, Process, Prometheus, connect
from tests.support.site import COMMAND, eventually

pytestmark = pytest.mark.full

SAMPLES = 'cpu_percent{server="db1",database="shop"} 85\ncpu_percent{server="db2"} 85\nlag 60\n'
OWN_RULES = """
groups:
  - name: own
    rules:
      - {alert: Heartbeat, expr: vector(1)}
      - {alert: DiskFull, expr: vector(1)}
"""
USUAL = {"DiskFull", "CpuHigh db1", "CpuHigh db2"}


class Server(Process):
    ready_path = "healthz"

    def __init__(self, site):
        super().__init__(site.folder / "server")
        where = site.locations
        self.command = [*COMMAND, "serve", "--store", where.store, "--config", where.config]
        self.flags = ["--port", str(self.port)]


@pytest.mark.timeout(400)
def test_each_kind_alters_who_is_paged_and_so_does_its_undo_across_restarts(sqlite_site, monkeypatch):
    site, folder = sqlite_site, sqlite_site.folder
    monkeypatch.setenv("CHECKREIN_KEY_FILE", str(site.locations.key_file))
    (folder / "own.yml").write_text(OWN_RULES)
    with ExitStack() as stack:
        pager, server = stack.enter_context(Pager(SAMPLES)), Server(site)
        alertmanager = stack.enter_context(Alertmanager(folder / "alertmanager", pager))
        targets, token = [pager.address, f"127.0.0.1:{server.port}"], site.app.tokens.add("prometheus", "viewer")
        rule_files = [folder / "own.yml", EXAMPLES / "thresholds.rules.yml"]
        prometheus = stack.enter_context(Prometheus(folder / "prometheus", alertmanager, targets, token, rule_files))
        connect(
            site,
            alertmanager=alertmanager.url,
            prometheus=prometheus.url,
            rule_file=str(prometheus.rule_file),
            thresholds={"cpu": {"default": 80}},
            poll_seconds=0.5,
            reload_gap_seconds=0,
        )
        stack.enter_context(server)

        def comes_to_page(names, changes=()):
            eventually(lambda: pager.paging() == names, 90)
            eventually(lambda: all(site.show(change)["effect"]["state"] == "in_effect" for change in changes))

        def survives_restarts(names, changes):
            comes_to_page(names, changes)
            for part in (server, alertmanager, prometheus):
                part.kill()
                part.start()
                scraped_since = partial(prometheus.query, f"up == 1 and timestamp(up) > {time.time()}")
                eventually(lambda scraped=scraped_since: len(scraped()) == 2)
                comes_to_page(names, changes)

        comes_to_page(USUAL)
        changes = [site.create_mute(), site.create_rule(), site.set_override(90)]
        survives_restarts({"Lag", "CpuHigh db2"}, changes)
        server.kill()
        comes_to_page({"Lag", "CpuHigh db1", "CpuHigh db2"})
        server.start()
        for change in changes:
            site.undo(change)
        survives_restarts(USUAL, changes)
        assert [change["muted_alerts"] for change in site.changes(kind="mute")] != [0]
