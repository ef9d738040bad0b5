import os
import random
import time

import pytest
import yaml

from checkrein.targets.alerting.monitoring.rule_file import render
from checkrein.targets.alerting.promql import checked_expression
from checkrein.targets.alerting.templates import checked_template
from tests.support.monitoring import Prometheus, connect, program, promtool
from tests.support.site import eventually, refused

RULES = "custom_rule"


@pytest.fixture
def prometheus(tmp_path):
    with Prometheus(tmp_path / "prometheus") as running:
        yield running


def to(prometheus, **more):
    return {"prometheus": prometheus.url, "rule_file": str(prometheus.rule_file), "reload_gap_seconds": 0} | more


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ({"expr": "up >"}, "1:5 (line:column), the expression ends too soon"),
        ({"expr": "sum(rate(x[5m]))\n  > > 3"}, "2:5 (line:column), > isn't expected"),
        ({"expr": "histogram_quantile(0.9, sum by (le) (x)) y > 1"}, "1:42"),
        ({"expr": "sum(up"}, "1:7 (line:column), unclosed left parenthesis"),
        ({"expr": "up > 1 and rate(up) > 1"}, "1:19 (line:column), expected type matrix"),
        ({"expr": "up + rat(up[5m])"}, "1:6 (line:column), rat isn't a function"),
        ({"expr": 'up{job=~"(?x)a"}'}, "1:9"),
        ({"expr": 'up{a="b" or c="d"}'}, "1:10"),
        ({"expr": "up > 5m"}, "1:6"),
        ({"expr": "rate(+up[5m])"}, "unary expression"),
        ({"expr": "log2(NaN)"}, "takes a vector"),
        ({"expr": "up offset 0"}, "needs a unit"),
        ({"expr": "up > start()"}, "1:6"),
        ({"expr": 'sum by ("job") (up)'}, "1:9 (line:column), a label's name can't be in quotes"),
        ({"expr": 'x + on (a) group_left (b, "c") y'}, "1:27"),
        ({"expr": 'x{a=~"(?<n>a)"}'}, "1:6"),
        ({"expr": "x{a=~`\\p{Kawi}`}"}, "1:6"),
        ({"expr": 'label_replace(up, "a", "b", "c", "(")'}, "regular expression"),
        ({"expr": '{a=~"b*"}'}, "non-empty matcher"),
        ({"expr": "up[5m]"}, "instant vector"),
        ({"expr": "# nothing"}, "definition.expr"),
        ({"expr": "+".join("a" * 5000)}, "more than 100 operators"),
        ({"for": "5s1m"}, "definition.for"),
        ({"for": "999y"}, "at most 100 years"),
        ({"labels": {"a-b": "c"}}, "definition.labels.a-b"),
        ({"labels": {"__name__": "c"}}, "definition.labels.__name__"),
        ({"labels": {"a": "{{ $lables.x }}"}}, "1:4 (line:column), $lables isn't defined"),
        ({"annotations": {"a": "At {{ $value | round }}"}}, "1:16 (line:column), round isn't a function"),
        ({"annotations": {"a": "x\n{{ if $value }}y"}}, "2:1 (line:column), this if has no {{ end }}"),
        ({"annotations": {"a": "{{ $value }"}}, "definition.annotations.a"),
        ({"annotations": {"a": "{{" + "(" * 5000}}, "nested"),
    ],
)
def test_a_bad_rule_is_invalid_with_the_position(sqlite_site, definition, said):
    with refused("invalid", said):
        sqlite_site.create_rule(definition={"expr": "up"} | definition)


EXPRESSIONS = [
    '{a=~"[\\\\w-.]+", b!~`\\Qa.b\\E\\p{Lu}\\(?<`}',
    'sum by (job) (rate(http_total{code=~"5..", job!=""}[5m] offset 1h)) / ignoring (code) group_left () x > 0.05',
    "histogram_quantile(0.99, sum(rate(a:b:bucket[1h30m])) without (pod)) >= bool 1e-3 # slow",
    'max_over_time((up == 0)[10m:1m] @ end()) unless on (a) absent({__name__="x", or=~`\\d+`})',
    "topk(3, -x offset -5m @ 1609746000) and (time() - y) % 2 ^ 0x1F != Inf or vector(1)",
    'label_replace(up, "a", "$1", "b", "(.*):.*") atan2 count_values(\'v\', z)',
]
TEMPLATES = [
    '{{ if(gt $value .5) }}{{ print "\\u00b0" }}{{ end }}',
    '{{ $labels.instance }} is at {{ $value | printf "%.1f" }}, {{- humanize (index $labels "a") -}} {{/* x */}}',
    '{{ range $i, $e := query "up" }}{{ $e.Labels.a }}{{ . | value }}{{ else }}none{{ end }}',
    "{{ if gt $value 1.5 }}a{{ else if eq $labels.a `b` }}{{ $x := .Value }}{{ $x = 2 }}{{ else }}c{{ end }}",
    '{{ with query "x" }}{{ (. | first).Labels.a }}{{ end }} }} {{$externalURL}}',
]


def _mutations(samples, pieces, check, count):
    chance, accepted = random.Random(7), set()
    for _ in range(count):
        text = chance.choice(samples)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.choice([0, 0, 1, 3, 9]) :]
        try:
            accepted.add(check(text))
        except ValueError:
            continue
    return [*map(check, samples), *sorted(accepted)]


@pytest.mark.full
def test_whatever_is_accepted_passes_promtool(tmp_path):
    words = [
        " 5m",
        " 1",
        " or ",
        " offset ",
        "bool",
        " by (a)",
        " on (a)",
        "é",
        "\n",
        "\\x",
        "_",
        "e9",
        "1_0",
        " anchored",
        " fill(0)",
        "step()",
        "",
        "",
        "",
    ]
    expressions = _mutations(EXPRESSIONS, [*"(){}[]\"'`,:.@#-+*=~!\\ ", *words], checked_expression, 4000)
    words = [
        "{{",
        "}}",
        "{{ end }}",
        "{{ else }}",
        " if ",
        "nil",
        ":=",
        "08",
        "$x",
        " true",
        "é",
        "\n",
        "/*",
        "*/",
        "",
        "",
        "",
    ]
    templates = _mutations(TEMPLATES, [*"(){}\"'`,.$|-=1\\ ", *words], checked_template, 8000)
    blank = {"expr": "up", "for": None, "labels": {}, "annotations": {}}
    definitions = [{"expr": expr} for expr in expressions] + [{"annotations": {"a": text}} for text in templates]
    rules = [{"id": f"{n:x}", "name": f"R{n}", "definition": blank | one} for n, one in enumerate(definitions)]
    (tmp_path / "rules.yml").write_text(render(rules))
    checked = promtool("check", "rules", tmp_path / "rules.yml")
    assert (checked.returncode, len(expressions) > 300, len(templates) > 300) == (0, True, True), checked.stderr


def test_an_agents_text_stays_text(sqlite_site, prometheus):
    reconcile = connect(sqlite_site, **to(prometheus))
    text = 'a"\n- name: x\n  rules: [] #\x85\u2028\x00\ufeff🙂\\ &a *a'
    definition = {
        "expr": "up # \n== 0",
        "for": "1m30s",
        "labels": {"a": "1e3", "null": "~"},
        "annotations": {"b": text},
    }
    rule = sqlite_site.create_rule("yes: {x}", definition=definition)
    reconcile(RULES)
    [(name, loaded)] = prometheus.rules().items()
    assert (name, loaded["duration"], loaded["annotations"]) == ("yes: {x}", 90, {"b": text})
    assert (loaded["labels"], sqlite_site.show(rule)["effect"]["state"]) == (definition["labels"], "in_effect")


def test_a_rule_that_prometheus_refuses_or_cant_evaluate_stops_no_other(site, prometheus):
    reconcile = connect(site, **to(prometheus))
    bad = site.create_rule("Bad", definition={"expr": 'label_join(up, "a-b", ",", "c")'})
    clash = 'label_replace(vector(1), "a", "1", "", "") or label_replace(vector(1), "a", "2", "", "")'
    erring = site.create_rule("Erring", definition={"expr": clash, "labels": {"a": "same"}})
    good = site.create_rule("Good")
    eventually(lambda: reconcile(RULES) or site.show(erring)["effect"]["state"] == "failing")
    assert "the rule is off" in site.show(bad)["effect"]["message"]
    assert (site.show(good)["effect"]["state"], set(prometheus.rules())) == ("in_effect", {"Erring", "Good"})
    assert prometheus.reloads() == 1


def test_a_burst_is_gathered_into_one_reload(sqlite_site, prometheus):
    connect(sqlite_site, **to(prometheus))
    for number in range(20):
        sqlite_site.create_rule(f"Before{number}")
    assert sqlite_site.url
    eventually(lambda: len(prometheus.rules()) == 20)
    for number in range(20):
        last = sqlite_site.create_rule(f"Burst{number}")
        time.sleep(0.02)
    eventually(lambda: sqlite_site.show(last)["effect"]["state"] == "in_effect")
    assert (len(prometheus.rules()), prometheus.reloads()) == (40, 2)


def test_reloads_are_kept_apart(sqlite_site, prometheus):
    reconcile = connect(sqlite_site, **to(prometheus, reload_gap_seconds=3600))
    rule = sqlite_site.create_rule()
    reconcile(RULES)
    assert (prometheus.reloads(), sqlite_site.show(rule)["effect"]["state"]) == (0, "pending")


@pytest.mark.parametrize("fault", ["--web.enable-lifecycle", "among its rule_files", "Its log says why"])
def test_a_reload_that_doesnt_work_says_why_and_isnt_hammered(sqlite_site, prometheus, fault):
    options = {"rule_file": "elsewhere.yml"} if "rule_files" in fault else {}
    if fault in prometheus.flags:
        prometheus.kill()
        prometheus.flags.remove(fault)
        prometheus.start()
    elif "log" in fault:
        (prometheus.folder / "config.yml").write_text("broken")
    reconcile = connect(sqlite_site, **to(prometheus, **options))
    rule = sqlite_site.create_rule()
    for _ in range(3):
        reconcile(RULES)
    effect = sqlite_site.show(rule)["effect"]
    assert (effect["state"], fault in effect["message"], prometheus.reloads()) == ("failing", True, 1)


def test_while_prometheus_is_down_an_undo_reaches_the_file_and_a_new_expression_waits(site, prometheus):
    reconcile = connect(site, **to(prometheus))
    undone, _ = site.create_rule("Undone"), site.create_rule("Kept")
    reconcile(RULES)
    prometheus.kill()
    site.undo(undone)
    reconcile(RULES)
    rule = site.create_rule("New")
    reconcile(RULES)
    assert site.show(rule)["effect"]["state"] == "failing"
    prometheus.start()
    assert set(prometheus.rules()) == {"Kept"}
    reconcile(RULES)
    assert (site.show(rule)["effect"]["state"], set(prometheus.rules())) == ("in_effect", {"Kept", "New"})


def test_a_rule_that_prometheus_no_longer_loads_is_failing(sqlite_site, prometheus):
    reconcile, config = connect(sqlite_site, **to(prometheus)), prometheus.folder / "config.yml"
    rule = sqlite_site.create_rule()
    reconcile(RULES)
    config.write_text(config.read_text().replace(prometheus.rule_file.name, "other.yml"))
    prometheus.http.post("-/reload")
    reconcile(RULES)
    assert sqlite_site.show(rule)["effect"]["state"] == "failing"


def test_the_rule_file_keeps_its_mode_and_group(sqlite_site):
    path, group = sqlite_site.folder / "rules.yml", 65534 if os.geteuid() == 0 else max(os.getgroups())
    path.touch(0o640)
    os.chown(path, -1, group)
    sqlite_site.create_rule()
    connect(sqlite_site, rule_file=path.name)(RULES)
    assert ("Lag" in path.read_text(), path.stat().st_mode & 0o777, path.stat().st_gid) == (True, 0o640, group)


@pytest.mark.full
def test_the_rule_file_works_alone_and_spares_someone_elses(sqlite_site):
    reconcile, path = connect(sqlite_site, rule_file="rules.yml"), sqlite_site.folder / "rules.yml"
    path.write_text(theirs := "groups: [{name: mine, rules: []}]")
    rule = sqlite_site.create_rule()
    sqlite_site.create_rule("Off", enabled=False)
    reconcile(RULES)
    assert (path.read_text(), sqlite_site.show(rule)["effect"]["state"]) == (theirs, "failing")
    path.write_text("groups: []")
    reconcile(RULES)
    assert [group["rules"] for group in yaml.safe_load(path.read_text())["groups"]] == [
        [{"alert": "Lag", "expr": "lag > 30"}]
    ]
    assert sqlite_site.show(rule)["effect"]["state"] == "unconfirmed"
    sqlite_site.undo(rule)
    reconcile(RULES)
    assert (yaml.safe_load(path.read_text()), promtool("check", "rules", path).returncode) == ({"groups": []}, 0)


@pytest.mark.parametrize(("wait", "times"), [(None, (24, 25)), ("5m", (23, 24, 25)), ("15m", (0,))])
def test_a_dry_run_says_how_often_a_rule_would_have_fired(sqlite_site, prometheus, wait, times):
    connect(sqlite_site, prometheus=prometheus.url)
    ten_minutes_an_hour = {"expr": "minute() < 10", "for": wait}
    assert sqlite_site.create_rule(definition=ten_minutes_an_hour, dry_run=True)["would_fire"]["total"] in times
    assert (sqlite_site.rules(), sqlite_site.events()) == ([], [])


def test_without_prometheus_a_dry_run_says_that_it_doesnt_know(sqlite_site):
    found = sqlite_site.create_rule(dry_run=True)["would_fire"]
    assert (found["total"], "No Prometheus" in found["summary"]) == (None, True)


@pytest.mark.full
def test_a_configured_promtool_is_the_judge(sqlite_site):
    connect(sqlite_site, promtool=program("promtool"))
    beyond_our_check = {"expr": "up", "annotations": {"a": '{{ define "x" }}é{{ end }}{{ template "x" }}'}}
    assert sqlite_site.create_rule(definition=beyond_our_check)["status"] == "created"
    with refused("invalid", "promtool refuses it: could not parse expression: 1:5"):
        sqlite_site.create_rule("Bad", definition={"expr": "up >"})
    with refused("invalid", 'annotation "a"', "$lables"):
        sqlite_site.create_rule("Bad", definition={"expr": "up", "annotations": {"a": "{{ $lables.x }}"}})


def test_a_promtool_that_cant_be_run_lets_no_rule_in(sqlite_site):
    connect(sqlite_site, promtool="./missing")
    with refused("unavailable", "alerting.promtool", "missing"):
        sqlite_site.create_rule()
    assert sqlite_site.rules() == []
