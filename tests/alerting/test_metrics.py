from datetime import UTC, datetime

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from checkrein.changes.history import counts
from tests.support.monitoring import EXAMPLES, Prometheus, connect, promtool
from tests.support.site import ADMIN, eventually, refused


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return {(one.name.removeprefix("checkrein_"), *sorted(one.labels.values())): one.value for one in samples}


def test_metrics_take_any_token_but_an_agents(sqlite_site):
    statuses = {
        role: sqlite_site.http(role).get("/metrics").status_code
        for role in (None, "agent", "viewer", "source", "admin")
    }
    assert statuses == {None: 401, "agent": 403, "viewer": 200, "source": 200, "admin": 200}


def test_metrics_hold_the_thresholds_and_the_gates_health(site):
    ask = '[[policy]]\ntool = "create_mute_rule"\ndecision = "ask"\n'
    connect(site, ask, thresholds={"cpu": {"default": 80, "max": 95}})
    override = site.set_override(90, server='a"\\b')
    site.set_override(70.5, server="postgres://app:hunter2hunter2@db", database="shop")
    site.create_mute()
    with refused("invalid"):
        site.set_override(99)
    site.app.switch.set(ADMIN, enabled=False)
    assert scrape(site.http("viewer")).items() >= {
        (("threshold_default", "cpu"), 80),
        (("threshold_override", "", 'a"\\b', "cpu"), 90),
        (("threshold_override", "cpu", "postgres://app:••••@db", "shop"), 70.5),
        (("changes_total",), 3),
        (("refusals_total", "invalid"), 1),
        (("held_calls",), 1),
        (("unknown_results",), 0),
        (("switch_enabled",), 0),
    }
    assert site.show(override)["effect"]["state"] == "unconfirmed"


def test_the_counters_are_whole_after_their_totals_are_noted_and_entries_pruned(site, monkeypatch):
    monkeypatch.setattr(counts, "NOTE_EVERY", 1)
    viewer, times = site.http("viewer"), []

    def prune(before):
        assert site.app.retention.prune(ADMIN.actor, before)["entries"]

    steps = [site.app.tidy, site.app.tidy, lambda: prune(times[0]), lambda: prune(times[-1]), site.app.tidy]
    for number, step in enumerate(steps, 1):
        site.create_mute(server_name=f"db{number}")
        with refused("too_broad"):
            site.call("create_mute_rule")
        times.append(datetime.now(UTC))
        step()
        found = scrape(viewer)
        assert (found["changes_total",], found["refusals_total", "too_broad"]) == (number, number)


@pytest.mark.full
def test_an_override_that_prometheus_doesnt_scrape_is_failing(sqlite_site):
    with Prometheus(sqlite_site.folder / "prometheus") as prometheus:
        connect(sqlite_site, prometheus=prometheus.url)
        override, viewer = sqlite_site.set_override(90), sqlite_site.http("viewer")
        eventually(lambda: "scrape job" in sqlite_site.show(override)["effect"]["message"])
        assert scrape(viewer)["reconcile_lag_seconds", "threshold_override"] > 0
        assert "Prometheus has no recent sample" in viewer.get("/settings/thresholds").text
        assert "scrape job" in viewer.get("/api/monitoring").json()["deliveries"][0]["problem"]


@pytest.mark.full
def test_the_shipped_pattern_prefers_the_database_then_the_server_then_the_default(tmp_path):
    def case(series, firing):
        cpu = {
            f'cpu_percent{{server="{server}",database="{database}"}}': 85
            for server, database in (("a", "x"), ("a", "y"), ("a", ""), ("b", "x"))
        }
        alerts = [
            {
                "exp_labels": {"severity": "warning", "server": one[0]} | ({"database": one[1]} if one[1:] else {}),
                "exp_annotations": {"summary": f"CPU on {one[0]} is at 85%"},
            }
            for one in firing
        ]
        return {
            "input_series": [{"series": name, "values": str(value)} for name, value in (cpu | series).items()],
            "alert_rule_test": [{"eval_time": "0m", "alertname": "CpuHigh", "exp_alerts": alerts}],
        }

    default = {'checkrein_threshold_default{key="cpu"}': 90}
    server = {f'checkrein_threshold_override{{key="cpu",server="a",instance="{n}"}}': 60 for n in "12"}
    database = {'checkrein_threshold_override{key="cpu",server="a",database="x"}': 95}
    cases = [
        case({}, ["ax", "ay", "a", "bx"]),
        case(default, []),
        case(default | server, ["ax", "ay", "a"]),
        case(default | server | database, ["ay", "a"]),
    ]
    (tmp_path / "test.yml").write_text(
        yaml.dump({"rule_files": [str(EXAMPLES / "thresholds.rules.yml")], "tests": cases})
    )
    for run in (promtool("test", "rules", tmp_path / "test.yml"), promtool("check", "rules", *EXAMPLES.glob("*.yml"))):
        assert run.returncode == 0, run.stdout + run.stderr
