"""Joins A/Bs that measured the same thing, and finds the one that measured the noise."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from checkrein.errors import BadInput
from checkrein.evals.ab.logbook import read_plan, read_result
from checkrein.evals.ab.results import Plan, Result


def pool(results: Sequence[tuple[str, Result]]) -> Result:
    """Each one's repeats follow those of the one before."""
    (first_name, first), *_ = results
    pooled = Result(msgspec.structs.replace(first.plan, repeats=0, seeds=[]), [])
    for name, result in results:
        if differences := result.plan.differences_from(first.plan):
            raise BadInput(f"{name} can't be pooled with {first_name}: it has another {', '.join(differences)}.")
        if not set(result.plan.seeds).isdisjoint(pooled.plan.seeds):
            raise BadInput(f"{name} has the seed of a result before it, so the same runs would count twice.")
        pooled.runs += [msgspec.structs.replace(run, repeat=run.repeat + pooled.plan.repeats) for run in result.runs]
        pooled.plan.repeats += result.plan.repeats
        pooled.plan.seeds += result.plan.seeds
    return pooled


def named_noise(path: Path, plan: Plan) -> Result:
    noise = read_result(path)
    if not noise.plan.has_identical_arms:
        raise BadInput(f"{path} is no noise floor, since its arms differ. Run one arm against itself.")
    if noise.plan.stamp != plan.stamp:
        raise BadInput(f"{path} is the noise floor of another corpus, ruler or version of Checkrein.")
    return noise


def nearby_noise(folder: Path, plan: Plan) -> Result | None:
    """Among the results beside this one, a run of the baseline or else the candidate against itself."""
    wanted = [arm.digest for arm in (plan.arms["baseline"], plan.arms["candidate"])]
    found = []
    for neighbour in sorted(folder.absolute().parent.glob("*/plan.json")):
        with suppress(BadInput):
            other = read_plan(neighbour.parent)
            if (
                other.has_identical_arms
                and other.stamp == plan.stamp
                and (arm := other.arms["baseline"].digest) in wanted
            ):
                found.append((wanted.index(arm), abs(other.repeats - plan.repeats), read_result(neighbour.parent)))
    return min(found, key=lambda one: one[:2])[2] if found else None
