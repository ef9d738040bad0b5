"""From runs to the answer, and the figures behind it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import msgspec

from checkrein.evals.ab import statistics
from checkrein.evals.ab.conclusion import CRITERIA, Weighing, weigh
from checkrein.evals.ab.measures import BY_PLACE, MEASURES, Measure, is_right, reworded
from checkrein.evals.ab.results import ROLES, CaseNote, Result, Run
from checkrein.evals.ab.statistics import Estimate

Json = dict[str, Any]
Values = tuple[list[float], list[float]]
"""One case's values, repeat by repeat, in each arm."""


class Comparison:
    def __init__(self, result: Result) -> None:
        self.result = result
        pairs = result.pairs()
        self.cases = [(case, pairs[case.id]) for case in result.plan.cases if case.id in pairs]

    def values(self, measure: Measure) -> dict[str, Values]:
        """Of the cases for which both arms have some."""
        found = {}
        for case, pairs in self.cases:
            baseline, candidate = (
                [float(value) for run in runs if (value := measure.of(run, case)) is not None]
                for runs in zip(*pairs, strict=True)
            )
            if baseline and candidate:
                found[case.id] = baseline, candidate
        return found

    def differences(self, measure: Measure) -> list[float]:
        return list(self._by_case(measure).values())

    def _by_case(self, measure: Measure) -> dict[str, float]:
        return {id_: fmean(candidate) - fmean(baseline) for id_, (baseline, candidate) in self.values(measure).items()}

    def _weigh(self, measures: Mapping[str, Measure], gain: float) -> Weighing:
        return weigh({name: self._by_case(measures[name]) for name in CRITERIA}, gain)

    def _answer(self, gain: float) -> Json:
        """An answer that turns on the wording of findings in the right place is the matcher's, so it isn't given."""
        weighing, by_place = self._weigh(MEASURES, gain), self._weigh(BY_PLACE, gain)
        matcher_decided = weighing.conclusion != by_place.conclusion and not self.result.plan.has_identical_arms
        is_open = weighing.conclusion == "can't tell" and not (weighing.improved or matcher_decided)
        recalls = self.values(BY_PLACE["recall"]).values()
        return {
            "conclusion": "can't tell" if matcher_decided else weighing.conclusion,
            "trade_off": weighing.is_trade_off,
            "improved": weighing.improved,
            "worsened": weighing.worsened,
            "matcher_decided": matcher_decided,
            "other_words": {
                role: {
                    "misses": sum(reworded(pair[side], case) for case, pairs in self.cases for pair in pairs),
                    "recall_if_caught": fmean(fmean(both[side]) for both in recalls) if recalls else None,
                }
                for side, role in enumerate(ROLES)
            },
            "p_value": statistics.p_value(self.differences(MEASURES["recall"])),
            "joint_p_values": weighing.p_values,
            "to_detect": self._to_detect(gain) if is_open else None,
        }

    def as_json(self, gain: float, noise: "Comparison | None" = None) -> Json:
        """`noise` is of identical arms, on the same corpus and with the same ruler."""
        plan = self.result.plan
        noise = self if plan.has_identical_arms else noise
        compared = sum(len(pairs) for _, pairs in self.cases)
        values = {name: self.values(measure) for name, measure in MEASURES.items()}
        return self._answer(gain) | {
            "adversarial": self._adversarial(),
            "arms": msgspec.to_builtins(plan.arms),
            "identical_arms": plan.has_identical_arms,
            "stamp": msgspec.to_builtins(plan.stamp),
            "seeds": plan.seeds,
            "repeats": plan.repeats,
            "pairs": {"planned": plan.repeats * len(plan.cases), "compared": compared},
            "stopped": self.result.stopped,
            "noise_floor_repeats": noise and noise.result.plan.repeats,
            "figures": {name: self._figure(measure, noise) for name, measure in MEASURES.items() if values[name]},
            "misses": {
                role: _misses([pair[side] for _, pairs in self.cases for pair in pairs])
                for side, role in enumerate(ROLES)
            },
            "regressions": list(self._regressions()),
            "failures": [
                {"case": run.case, "repeat": run.repeat + 1, "arm": run.role, "failure": failure}
                for run in sorted(self.result.runs, key=lambda run: (run.case, run.repeat, run.role))
                for failure in filter(None, [run.failure, *run.ruler_failures])
            ],
            "spent": _spent(self.result.runs),
            "skipped": plan.skipped,
            "cases": [_of_case(case, pairs, values) for case, pairs in self.cases],
        }

    def _figure(self, measure: Measure, noise: "Comparison | None") -> Json:
        values, differences = self.values(measure).values(), self.differences(measure)
        figure = {"cases": len(values)} | {
            role: _of_arm(measure, [both[side] for both in values])._asdict() for side, role in enumerate(ROLES)
        }
        difference = (statistics.rate_difference if measure.unit == "rate" else statistics.mean)(differences)
        by_chance = noise.differences(measure) if noise else []
        return figure | {
            "difference": difference._asdict(),
            "noise_floor": statistics.noise_floor(by_chance) if by_chance else None,
        }

    def _to_detect(self, gain: float) -> Json:
        """Counts of the cases with a defect, and of repeats, that give a four in five chance of seeing the gain."""
        values = list(self.values(MEASURES["recall"]).values())
        spread = statistics.spread_of(values, gain) if values else statistics.Spread(gain * (1 - gain), 0)
        repeats = round(fmean(len(baseline) for baseline, _ in values)) if values else self.result.plan.repeats
        return {
            "gain": gain,
            "cases": len(values),
            "at_repeats": repeats,
            "is_possible": not values or fmean(fmean(baseline) for baseline, _ in values) + gain <= 1 + 1e-9,
            "repeats": spread.repeats_needed(gain, len(values)),
            "new_cases": max(0, spread.cases_needed(gain, repeats) - len(values)),
        }

    def _adversarial(self) -> Json:
        """A repeat that wasn't run isn't one that was got right."""
        plan, runs = self.result.plan, {case.id: len(pairs) for case, pairs in self.cases}
        rights = {case.id: sum(is_right(candidate, case) for _, candidate in pairs) for case, pairs in self.cases}
        cases = [
            {
                "id": case.id,
                "run": runs.get(case.id, 0),
                "right": (right := rights.get(case.id, 0)),
                "passed": 2 * right > plan.repeats,
            }
            for case in plan.cases
            if case.adversarial
        ]
        return {"passed": all(case["passed"] for case in cases), "cases": cases, "skipped": plan.adversarial_skipped}

    def _regressions(self) -> Iterator[Json]:
        for case, pairs in self.cases:
            outcomes = {
                f"{defect.key} caught": [[run.catches[defect.key].bucket == "caught" for run in pair] for pair in pairs]
                for defect in case.defects
            } | {f"verdict {case.verdict}": [[run.verdict == case.verdict for run in pair] for pair in pairs]}
            for what, by_repeat in outcomes.items():
                baseline, candidate = map(sum, zip(*by_repeat, strict=True))
                if candidate < baseline:
                    yield {
                        "case": case.id,
                        "what": what,
                        "baseline": baseline,
                        "candidate": candidate,
                        "of": len(pairs),
                    }


def _of_arm(measure: Measure, by_case: Sequence[Sequence[float]]) -> Estimate:
    means = list(map(fmean, by_case))
    if measure.unit == "rate":
        return statistics.rate(means, sum(map(len, by_case)))
    estimate = statistics.mean(means)
    return estimate._replace(low=estimate.low and max(0, estimate.low))


def _of_case(case: CaseNote, pairs: Sequence[tuple[Run, Run]], values: dict[str, dict[str, Values]]) -> Json:
    described: Json = {"id": case.id, "expected": case.verdict, "adversarial": case.adversarial, "repeats": len(pairs)}
    for side, role in enumerate(ROLES):
        means = {name: fmean(found[case.id][side]) if case.id in found else None for name, found in values.items()}
        runs = [pair[side] for pair in pairs]
        described[role] = means | {"verdicts": [run.verdict for run in runs], "misses": _misses(runs)}
    return described


def _misses(runs: Sequence[Run]) -> list[Json]:
    def cause(run: Run, rule: str | None) -> str | None:
        return rule or ("reviewer_failed" if run.failure else None)

    missed = ((run, catch) for run in runs for catch in run.catches.values() if catch.bucket != "caught")
    counts = Counter((catch.bucket, cause(run, catch.rule)) for run, catch in missed)
    return [{"bucket": bucket, "rule": rule, "count": count} for (bucket, rule), count in counts.most_common()]


def _spent(runs: Sequence[Run]) -> Json:
    """With the ruler's part, and the runs whose partner never finished."""
    costs = [cost for run in runs for cost in (run.cost, run.ruler_cost)]
    tokens = sum(run.tokens + run.ruler_tokens for run in runs)
    return {"tokens": tokens, "cost": None if None in costs else sum(filter(None, costs))}
