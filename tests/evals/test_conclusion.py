"""What an A/B concludes from recall, false blocks and noise together."""

import pytest

from checkrein.evals.ab.conclusion import weigh
from tests.support.simulation import simulate_weighing

BOGUS = [
    {"path": "app.py", "line": 11, "severity": "blocking", "message": f"Something is off, number {number}."}
    for number in range(10)
]


def ab(lab, baseline, candidate, *options, status=0):
    return lab.ab(lab.arm("a", baseline), lab.arm("b", candidate), "--repeats", 1, *options, status=status)


def printed(lab):
    return lab.cli("eval", "ab", "corpus", "a.toml", "b.toml", "--repeats", 1).stdout


def test_a_reviewer_that_blocks_everything_is_a_trade_off_and_never_better(lab):
    lab.cases(8)
    lab.case("clean", expected={"verdict": "APPROVE"}, live={})
    report = ab(lab, [], [lab.finding, *BOGUS], "--fail-if-worse", status=1)
    assert (report["conclusion"], report["trade_off"]) == ("can't tell", True)
    assert (report["improved"], report["worsened"]) == (["recall"], ["false_blocks", "noise"])
    assert all(text in printed(lab) for text in ("## Can't tell: a trade-off", "false blocks went from 0% to 100%"))


def test_at_the_same_recall_noise_decides_and_silence_is_worse(lab):
    lab.cases(6)
    quiet, noisy = [lab.finding], [lab.finding, *BOGUS]
    reports = [ab(lab, *arms) for arms in [(quiet, noisy), (noisy, quiet), (noisy, [])]]
    assert [(one["conclusion"], one["trade_off"]) for one in reports] == [
        ("worse", False),
        ("better", False),
        ("worse", True),
    ]


def test_other_words_on_the_same_lines_are_the_matchers_doing(lab):
    lab.cases(6)
    reworded = lab.finding | {"message": "An empty cart crashes here."}
    for arms in [([reworded], [lab.finding]), ([lab.finding], [reworded])]:
        report = ab(lab, *arms, "--fail-if-worse")
        assert (report["conclusion"], report["matcher_decided"]) == ("can't tell", True)
    assert report["other_words"]["candidate"] == {"misses": 6, "recall_if_caught": 1}
    assert "The matcher decided this" in printed(lab)


@pytest.mark.full
def test_a_nit_in_the_defects_place_or_an_arbiters_no_is_the_reviewers_doing(lab, model):
    lab.cases(6)
    other = lab.finding | {"message": "Odd name."}
    assert ab(lab, [lab.finding], [other | {"severity": "advisory"}])["conclusion"] == "worse"
    model.reply = lambda _: {"same": False}
    report = ab(lab, [lab.finding], [other], "--arbiter", lab.arm("referee", model="local", base_url=model.url))
    assert (report["conclusion"], report["misses"]["candidate"][0]["rule"]) == ("worse", "arbiter")


def test_the_matcher_reads_a_failure_scenario(lab):
    lab.case()
    terse = lab.finding | {"message": "Guard this."}
    recall = ab(lab, [terse], [terse | {"failure_scenario": "An empty cart divides by zero."}])["figures"]["recall"]
    assert (recall["baseline"]["value"], recall["candidate"]["value"]) == (0, 1)


def test_less_noise_is_not_better_while_a_loss_of_recall_that_matters_is_likely():
    noise = {str(case): -3 for case in range(12)}
    recall = {case: -int(int(case) < 3) for case in noise}
    assert weigh({"recall": recall, "false_blocks": {}, "noise": noise}, 0.1)[:2] == ("can't tell", ["noise"])


@pytest.mark.full
@pytest.mark.parametrize(("cases", "repeats"), [(8, 1), (24, 3)])
def test_three_criteria_together_still_call_identical_arms_different_at_most_one_time_in_twenty(cases, repeats):
    assert simulate_weighing(cases, repeats, trials=400)["can't tell"] >= 0.94
