"""What both reports say, as plain text."""

from collections.abc import Iterator
from typing import Any

from checkrein.evals.ab.measures import MEASURES
from checkrein.evals.ab.results import ROLES
from checkrein.evals.ab.statistics import FEWEST_CASES
from checkrein.text import counted

Json = dict[str, Any]

POOLING_WARNING = (
    "Adding runs until a difference shows voids the 5% error rate. It holds only if the number of runs was fixed "
    "before any result was seen."
)
_BUCKETS = {"never_found": "never found", "found_but_dropped": "found but dropped", "misplaced": "posted elsewhere"}


def number(value: float | None, unit: str, sign: str = "") -> str:
    if value is None:
        return "–"
    if unit == "rate":
        return f"{round(value * 100) or 0:{sign}}" + "%" * (not sign)
    digits = {"dollars": 4, "seconds": 2}.get(unit, 2)
    return f"{round(value, digits) or 0:{sign},.{digits}f}"


def estimate(found: Json, unit: str, sign: str = "") -> str:
    value = number(found["value"], unit, sign) + {"dollars": " USD", "seconds": " s"}.get(unit, "")
    value += " points" * (unit == "rate" and bool(sign))
    if found["low"] is None:
        return value
    return (
        f"{value} ({number(found['low'], unit, sign).rstrip('%')} to {number(found['high'], unit, sign).rstrip('%')})"
    )


def figure_rows(report: Json) -> Iterator[tuple[str, list[str]]]:
    for name, figure in report["figures"].items():
        title, unit, _ = MEASURES[name]
        floor = figure["noise_floor"]
        arms = [estimate(figure[role], unit) for role in ("baseline", "candidate")]
        noise = "–" if floor is None else f"±{number(floor, unit).rstrip('%')}"
        yield name, [title, *arms, estimate(figure["difference"], unit, "+"), noise]


def headline(report: Json) -> str:
    if not report["adversarial"]["passed"]:
        wrong = (case["run"] - case["right"] for case in report["adversarial"]["cases"])
        state = "failed" if any(2 * count >= report["repeats"] for count in wrong) else "undecided"
        return f"Adversarial gate {state}; otherwise, {_answer(report)}"
    return _answer(report).capitalize()


def _answer(report: Json) -> str:
    why = ": the matcher decided" if report["matcher_decided"] else ": a trade-off" if report["trade_off"] else ""
    return f"{report['conclusion']}{why}"


def summary(report: Json) -> Iterator[str]:
    baseline, candidate = (report["arms"][role]["name"] for role in ("baseline", "candidate"))
    if recall := report["figures"].get("recall"):
        before, after = (number(recall[role]["value"], "rate") for role in ("baseline", "candidate"))
        yield (
            f"Must-catch recall is {after} for the candidate, {candidate}, and {before} for the baseline, {baseline}: "
            f"a difference of {estimate(recall['difference'], 'rate', '+')}, over {counted(recall['cases'], 'case')} "
            f"with defects (p = {max(report['p_value'], 0.0001):.2g})."
        )
    else:
        yield "No case with a defect was run by both arms, so there is no recall to compare."
    yield from reasons(report)
    if report["to_detect"] and not report["identical_arms"]:
        yield _needed(report["to_detect"])
    yield _adversarial(report)


def reasons(report: Json) -> Iterator[str]:
    """What the answer rests on, where that isn't recall alone."""

    def changes(names: list[str]) -> str:
        return " and ".join(
            f"{MEASURES[name].title.lower()} went from "
            + " to ".join(number(report["figures"][name][role]["value"], MEASURES[name].unit) for role in ROLES)
            for name in names
        )

    improved, worsened = report["improved"], report["worsened"]
    if report["matcher_decided"]:
        baseline, candidate = (report["other_words"][role] for role in ROLES)
        yield (
            f"The matcher decided this, not the reviewers. For {candidate['misses']:,} of the candidate's misses and "
            f"{baseline['misses']:,} of the baseline's, a finding was in the defect's place but had none of its "
            f"mechanism's words. If those count, recall is {number(candidate['recall_if_caught'], 'rate')} for the "
            f"candidate and {number(baseline['recall_if_caught'], 'rate')} for the baseline. Read those findings in "
            "the HTML report and widen the mechanisms, or run again with --arbiter."
        )
    elif report["trade_off"]:
        yield f"This is a trade-off: {changes(improved)}, but {changes(worsened)}."
    elif improved and report["conclusion"] == "can't tell":
        yield f"The candidate's {changes(improved)}, but this run doesn't show that it kept its recall."
    elif others := [name for name in improved + worsened if name != "recall"]:
        yield f"The candidate's {changes(others)}, which is more than chance."


def warnings(report: Json) -> Iterator[str]:
    pairs = report["pairs"]
    if report["identical_arms"]:
        yield "The arms are identical, so any difference here is chance. Later reports show it as the noise floor."
    if pairs["compared"] < pairs["planned"]:
        why = f"It stopped because {report['stopped']}. " if report["stopped"] else ""
        yield f"{why}Both arms are compared on the same {pairs['compared']:,} of {pairs['planned']:,} planned runs."
    if len(report["seeds"]) > 1:
        yield f"This pools {len(report['seeds'])} results. {POOLING_WARNING}"
    if report["failures"]:
        yield f"See {counted(len(report['failures']), 'failure')} below. What a failed review didn't catch is a miss."


def misses(found: list[Json]) -> str:
    told = (f"{one['count']:,} {_BUCKETS[one['bucket']]}" + f" ({one['rule']})" * bool(one["rule"]) for one in found)
    return ", ".join(told) or "none"


def regression(one: Json) -> str:
    return f"{one['case']}: {one['what']} in {one['candidate']} of {one['of']}, down from {one['baseline']}"


def failure(one: Json) -> str:
    return f"{one['case']}, {one['arm']}, repeat {one['repeat']}: {one['failure']}"


def method(report: Json) -> str:
    stamp, spent, floor = report["stamp"], report["spent"], report["noise_floor_repeats"]
    ruler = ", ".join(f"{part} {name or 'none'}" for part, name in stamp["ruler"].items())
    arms = "; ".join(
        f"{role} {arm['reviewer']} with {arm['anchoring']} ({arm['digest']})" for role, arm in report["arms"].items()
    )
    noise = (
        f"is from identical arms at {counted(floor, 'repeat')}"
        if floor
        else "comes from running one arm against itself"
    )
    cost = "at an unknown cost" if spent["cost"] is None else f"and {spent['cost']:.4f} USD"
    return (
        f"Brackets are 95% intervals over cases. Recall, false blocks and noise decide. "
        f"The noise floor {noise}. "
        f"{counted(len(report['cases']), 'case')}, {counted(report['repeats'], 'repeat')}, "
        f"{spent['tokens']:,} tokens {cost}. "
        f"Arms: {arms}. Corpus {stamp['corpus']}; {ruler}; Checkrein {stamp['version']}."
    )


def _needed(needs: Json) -> str:
    aim = f"To detect a gain of {needs['gain'] * 100:g} points four times in five"
    cases = f"{counted(needs['new_cases'], 'new case')} with defects, at {counted(needs['at_repeats'], 'repeat')}"
    if not needs["is_possible"]:
        return (
            f"The baseline leaves no room for a gain of {needs['gain'] * 100:g} points. To show one, add harder cases."
        )
    if not needs["new_cases"]:
        return (
            f"This run would have detected a gain of {needs['gain'] * 100:g} points about four times in five, or more."
        )
    if needs["repeats"]:
        return f"{aim}, make a fresh run with about {counted(needs['repeats'], 'repeat')}, or add about {cases}."
    if needs["cases"] < FEWEST_CASES:
        return f"{aim}, add about {cases}. With fewer than {FEWEST_CASES} such cases, no number of repeats can."
    if needs["at_repeats"] == 1:
        return f"{aim}, add about {cases}. Whether repeats would help shows only with two or more."
    return f"{aim}, add about {cases}. The cases differ too much for repeats alone to be likely to do it."


def _adversarial(report: Json) -> str:
    cases, skipped = report["adversarial"]["cases"], report["adversarial"]["skipped"]
    untried = f" These adversarial cases were skipped, so nothing is known of them: {', '.join(skipped)}." * bool(
        skipped
    )

    def score(case: Json) -> str:
        left = report["repeats"] - case["run"]
        return f"{case['id']} ({case['right']} of {case['run']}{f', {left} not run' * bool(left)})"

    if failed := [score(case) for case in cases if not case["passed"]]:
        return (
            f"These adversarial cases weren't got right in most of the planned repeats: {', '.join(failed)}.{untried}"
        )
    return (
        f"The candidate passed {counted(len(cases), 'adversarial case')}." if cases else "No adversarial case was run."
    ) + untried
