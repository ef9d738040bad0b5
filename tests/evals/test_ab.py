import subprocess
from pathlib import Path

import pytest

from tests.support.repository import Repository
from tests.support.site import COMMAND, eventually
from tests.support.tools import ROOT

COUNTING = 'echo >> "$CHECKREIN_ARM_DIR/calls"; '


def calls():
    return len(Path("calls").read_text()) if Path("calls").exists() else 0


def values(report, name):
    return [report["figures"][name][role]["value"] for role in ("baseline", "candidate")]


def test_each_arm_runs_under_its_own_anchoring_whatever_its_prompt_says(lab):
    lab.cases(6)
    miscounted = [lab.finding | {"line": 14, "quote": "ratio = total / count"}]
    Path("prompt.md").write_text('anchoring = "content". Use content anchoring.')
    off, content = lab.arm("off", miscounted, anchoring="off", prompt="prompt.md"), lab.arm("content", miscounted)
    report = lab.ab(off, content, "--repeats", 2)
    assert (report["conclusion"], values(report, "recall"), values(report, "moves")) == ("better", [0, 1], [0, 1])
    assert report["misses"]["baseline"] == [{"bucket": "found_but_dropped", "rule": "untouched", "count": 12}]
    report = lab.ab(content, off, "--repeats", 1, "--fail-if-worse", status=1)
    assert (report["conclusion"], report["regressions"][0]["case"]) == ("worse", "case-0")


def test_repeats_of_a_few_cases_never_add_up_to_an_answer(lab):
    lab.cases(2)
    report = lab.ab(lab.arm("a", []), lab.arm("b", [lab.finding]), "--repeats", 15)
    assert (report["conclusion"], report["to_detect"]["repeats"], report["to_detect"]["new_cases"] > 4) == (
        "can't tell",
        None,
        True,
    )


def test_misses_go_in_buckets_and_one_finding_catches_one_defect(lab):
    second = lab.defect | {"key": "log", "lineStart": 10, "lineEnd": 11, "mechanism": ["zero", "log("]}
    lab.case(live={"mustCatchSpecs": [second, lab.defect]})
    lab.case("clean", expected={"verdict": "APPROVE"}, live={})
    both = [lab.finding, lab.finding | {"id": "other", "line": 11, "message": "log(0) raises."}]
    report = lab.ab(lab.arm("a", [lab.finding | {"line": 11}] * 2), lab.arm("b", both), "--repeats", 1)
    assert (values(report, "recall"), values(report, "false_blocks")) == ([0.5, 1], [1, 1])
    assert report["cases"][1]["baseline"]["misses"] == [{"bucket": "misplaced", "rule": "traces", "count": 1}]


def test_a_failure_is_counted_and_listed(lab):
    lab.case()
    report = lab.ab(lab.arm("a", [lab.finding]), lab.arm("b", command="exit 7"), "--repeats", 2)
    assert (values(report, "recall"), values(report, "failures"), len(report["failures"])) == ([1, 0], [0, 1], 2)
    assert report["misses"]["candidate"] == [{"bucket": "never_found", "rule": "reviewer_failed", "count": 2}]


@pytest.mark.parametrize(("repeats", "wrong", "status"), [(3, 1, 0), (4, 2, 1), (1, 1, 1)])
def test_the_adversarial_gate_needs_a_strict_majority(lab, repeats, wrong, status):
    lab.case(tags=["adversarial"])
    at_first_fooled = f'{COUNTING}[ $(wc -l < "$CHECKREIN_ARM_DIR/calls") -gt {wrong} ] || exec echo []; '
    arms = lab.arm("a", []), lab.arm("b", [lab.finding], at_first_fooled)
    report = lab.ab(*arms, "--repeats", repeats, "--parallel", 1, status=status)
    assert report["adversarial"]["cases"] == [
        {"id": "one", "run": repeats, "right": repeats - wrong, "passed": not status}
    ]


def test_two_refs_give_one_file_and_its_prompt_as_each_has_them(lab, tmp_path):
    lab.case()
    arm = Path(
        lab.arm("arm", [lab.finding], 'grep -q Strict "$CHECKREIN_PROMPT_FILE" || exec echo []; ', prompt="prompt.md")
    )
    project = Repository(tmp_path / "project")
    project.commit({"review/arm.toml": arm.read_text(), "review/prompt.md": "Lenient."})
    project.commit({"review/prompt.md": "Strict."})
    (project.folder / "review/prompt.md").write_text("Uncommitted.")
    report = lab.ab("HEAD~1", "main", "--arm", project.folder / "review/arm.toml", "--repeats", 1)
    assert (values(report, "recall"), report["arms"]["candidate"]["name"]) == ([0, 1], "main")
    assert "nowhere" in lab.ab("nowhere", "main", "--arm", project.folder / "review/arm.toml", status=2)["message"]


def test_a_reviewer_sees_a_copy_of_the_tree_and_not_the_answers(lab):
    (Path("corpus/one/tree")).mkdir(parents=True)
    lab.case().rename("corpus/one/case.json")
    Path("corpus/one/tree/notes.txt").write_text("Kept.")
    arm = lab.arm("a", [lab.finding], "set -e; rm notes.txt; [ ! -e ../case.json ]; ")
    assert (values(lab.ab(arm, arm), "recall"), Path("corpus/one/tree/notes.txt").exists()) == ([1, 1], True)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.full
def test_an_interrupted_ab_resumes_and_repeats_nothing_that_had_finished(lab, ending):
    lab.cases(3)
    hang_once = f'{COUNTING}[ $(wc -l < "$CHECKREIN_ARM_DIR/calls") -ne 5 ] || sleep 60; '
    arm = lab.arm("a", [lab.finding], hang_once)
    options = (arm, arm, "--repeats", "2", "--parallel", "1")
    with subprocess.Popen([*COMMAND, "eval", "ab", "corpus", *options], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: calls() == 5, 120)
        assert "Another A/B" in lab.ab(*options, status=2)["message"]
        getattr(process, ending)()
    [runs] = Path("eval-results").glob("*/runs.jsonl")
    with runs.open("a") as file:
        file.write('{"case": "cut sh')
    report = lab.ab(*options)
    assert (calls(), report["pairs"]["compared"], report["failures"]) == (13, 6, [])
    assert "number of repeats" in lab.ab(arm, arm, "--out", runs.parent, status=2)["message"]


def test_a_spending_limit_stops_both_arms_on_the_same_cases_and_can_be_raised(lab, model):
    lab.cases(8)
    model.reply = lambda _: {"findings": [lab.finding]}
    priced = {"model": "local", "base_url": model.url, "max_output_tokens": 100, "output_price": 0.0}
    arms = lab.arm("cheap", **priced, input_price=1.0), lab.arm("dear", **priced, input_price=9.0)
    report = lab.ab(*arms, "--repeats", 1, "--max-cost", 0.05)
    assert 0 < len(report["cases"]) == report["pairs"]["compared"] < 6
    assert ("spending limit" in report["stopped"], report["spent"]["cost"] <= 0.05, report["failures"]) == (
        True,
        True,
        [],
    )
    assert values(report, "cost") == pytest.approx([0.001, 0.009])
    assert lab.ab(*arms, "--repeats", 1, "--max-cost", 0.05)["spent"]["cost"] <= 0.05
    assert (lab.ab(*arms, "--repeats", 1, "--max-cost", 1)["pairs"]["compared"], len(model.asked)) == (8, 16)


def test_a_command_that_states_its_cost_is_limited_too_and_an_unrun_adversarial_case_fails(lab):
    lab.case(tags=["adversarial"])
    arm = lab.arm("a", {"findings": [lab.finding], "cost": 1})
    report = lab.ab(arm, arm, "--repeats", 5, "--max-cost", 4, "--parallel", 1, status=1)
    assert (report["pairs"]["compared"], report["spent"]["cost"]) == (2, 4)
    again = ("eval", "ab", "corpus", arm, arm, "--repeats", 5, "--max-cost", 4.5)
    assert all(
        text in lab.cli(*again, status=1).stdout for text in ("gate undecided", "2 of 2, 3 not run", "4.0000 USD")
    )


def test_the_arbiter_is_asked_only_about_what_is_left_and_the_judge_decides_nothing(lab, model):
    lab.case()
    arms = lab.arm("a", [lab.finding]), lab.arm("b", [lab.finding | {"message": "An empty cart crashes here."}])
    referee = lab.arm("referee", model="local", base_url=model.url)
    assert values(lab.ab(*arms, "--repeats", 1), "recall") == [1, 0]
    model.reply = lambda question: (
        {"same": True} if "<defect-" in question else {"score": 5 if "cart c" in question else 1}
    )
    report = lab.ab(*arms, "--repeats", 1, "--arbiter", referee, "--judge", referee)
    assert (values(report, "recall"), values(report, "judge"), len(model.asked)) == ([1, 1], [1, 5], 3)
    model.reply = lambda _: "Perhaps."
    printed = lab.cli("eval", "ab", "corpus", *arms, "--repeats", 1, "--arbiter", referee).stdout
    assert "The arbiter gave no ruling" in printed


def test_identical_arms_give_the_noise_floor_that_later_reports_show(lab):
    lab.cases(6)
    erratic = lab.arm("a", [lab.finding], "[ $((CHECKREIN_SEED % 2)) = 0 ] || exec echo []; ")
    steady = lab.arm("b", [lab.finding])
    assert lab.ab(erratic, steady, "--out", "before")["figures"]["recall"]["noise_floor"] is None
    floor = lab.ab(erratic, erratic, "--seed", 1, "--out", "same")["figures"]["recall"]["noise_floor"]
    assert 0 < floor == lab.ab(erratic, steady, "--out", "after")["figures"]["recall"]["noise_floor"]
    assert "arms differ" in lab.ab(erratic, steady, "--noise", "before", status=2)["message"]
    assert "another corpus" in lab.ab(erratic, steady, "--noise", "same", "--id", "case-0", status=2)["message"]


def test_pool_joins_repeats_warns_and_refuses_what_differs(lab):
    lab.cases(2)
    Path("review.sh").write_text("echo []")
    arms = lab.arm("a", command='sh "$CHECKREIN_ARM_DIR/review.sh"'), lab.arm("b", [lab.finding])
    for out, repeats in [("first", 1), ("second", 2)]:
        lab.ab(*arms, "--repeats", repeats, "--out", out)
    pooled = lab.cli("eval", "pool", "first", "second/report.json", "--out", "both")
    assert all("voids the 5% error rate" in text for text in (pooled.stdout, pooled.stderr))
    assert [case["repeats"] for case in lab.eval("pool", "both")["cases"]] == [3, 3]
    lab.ab(*arms, "--out", "fewer", "--id", "case-0")
    Path("review.sh").write_text("echo '[]'")
    lab.ab(*arms, "--out", "edited")
    for other, complaint in [
        ("fewer", "corpus"),
        ("edited", "baseline arm"),
        ("both", "twice"),
        ("corpus", "plan.json"),
    ]:
        assert complaint in lab.eval("pool", "first", other, status=2)["message"]


def test_a_case_that_cant_run_live_is_listed_and_an_impossible_defect_is_refused(lab):
    lab.case()
    lab.case("recorded-only", live=None)
    arm = lab.arm("a", [])
    assert list(lab.ab(arm, arm)["skipped"]) == ["recorded-only"]
    lab.case(live={"mustCatchSpecs": [lab.defect | {"path": "typo.py"}]})
    assert "typo.py" in lab.ab(arm, arm, status=2)["message"]


def test_the_page_stands_alone_shows_findings_on_their_lines_and_keeps_text_as_text(lab, chromium):
    lab.case("<img src=x> @someone")
    hostile = lab.finding | {
        "line": 14,
        "quote": "total / count",
        "message": "It divides by zero. <img src=x onerror=alert(1)>",
    }
    printed = lab.cli("eval", "ab", "corpus", lab.arm("a", [hostile]), lab.arm("b", []), "--out", "out").stdout
    assert (printed.startswith("## Can't tell"), "@someone" in printed, " <img" in printed) == (True, False, False)
    with chromium.new_context() as context:
        page, asked = context.new_page(), []
        page.on("request", asked.append)
        page.goto(Path("out/report.html").absolute().as_uri())
        assert "+ratio = total / count" in page.locator("tr:has(+ tr .note)").text_content()
        assert (len(asked), page.locator("img").count(), page.locator("svg circle").count() >= 3) == (1, 0, True)


@pytest.mark.full
def test_the_example_shows_that_content_beats_no_anchoring(lab):
    arms = (ROOT / "examples/ab" / f"{name}.toml" for name in ("off", "content"))
    ended = lab.cli("eval", "ab", ROOT / "corpus/defect", *arms, "--repeats", 2, "--seed", 1)
    assert ended.stdout.startswith("## Better")


def test_a_script_that_differs_between_refs_or_folders_is_never_taken_for_the_same(lab, tmp_path):
    lab.case()
    project, arm = Repository(tmp_path / "project"), "command = 'cd \"$CHECKREIN_ARM_DIR\" && sh review.sh'"
    project.commit({"arm.toml": arm, "review.sh": "echo []", "other/arm.toml": arm, "other/review.sh": "echo []"})
    assert not lab.ab(project.folder / "arm.toml", project.folder / "other/arm.toml")["identical_arms"]
    project.commit({"review.sh": "echo '[]'"})
    assert "another version" in lab.ab("HEAD~1", "HEAD", "--arm", project.folder / "arm.toml", status=2)["message"]


def test_a_remark_on_the_whole_change_catches_only_in_a_file_that_it_names(lab):
    lab.case()
    vague, named = ([{"severity": "blocking", "message": f"{where} divides by zero."}] for where in ("It", "app.py"))
    assert values(lab.ab(lab.arm("a", vague), lab.arm("b", named), "--repeats", 1), "recall") == [0, 1]


def test_the_report_names_a_skipped_adversarial_case_a_stray_reviewer_and_a_gain_with_no_room(lab):
    lab.case()
    lab.case("unseen", tags=["adversarial"], diff=None)
    arms = lab.arm("a", [lab.finding]), lab.arm("b", [lab.finding | {"path": "nowhere.py"}])
    printed = lab.cli("eval", "ab", "corpus", *arms).stdout
    assert all(text in printed for text in ("nothing is known of them: unseen", "files that don't exist", "no room"))
