"""A short run of what `make soak` does at length. `play` raises at the first violation."""

import random

import pytest

from tests.faults.faults import FAULTS
from tests.faults.rounds import Round
from tests.faults.seeds import play, random_round

BOTH_STORES = pytest.mark.parametrize(("half", "store"), [(0, "sqlite"), (1, "postgresql")])


@BOTH_STORES
def test_a_kill_on_either_side_of_a_call_breaks_no_promise(new_world, half, store):
    targets = ("sqlite", "postgresql", "upstream", "reviews", "settings")
    actions = [(target, action) for target in targets for action in ("call", "approve", "undo")]
    rounds = [
        Round("kill server", target, action, ("before call", "after call")[(number + half) % 2])
        for number, (target, action) in enumerate(actions[:13])
    ]
    counts = play(new_world(store), 0, rounds)
    assert counts["held at a gap"] == len(rounds)
    assert counts["changes failed"] and counts["changes unknown"] and counts["changes left undone"]


@BOTH_STORES
def test_no_kind_of_fault_breaks_a_promise(new_world, half, store):
    chance = random.Random(half)
    kinds = ["race", *list(FAULTS)[1:][half::2]]
    counts = play(new_world(store), half, [random_round(chance, fault) for fault in kinds])
    assert all(counts[fault] for fault in kinds)


def test_an_undo_that_cant_be_journaled_or_stalls_is_neither_denied_nor_repeated(new_world):
    rounds = [
        Round("forbid writing", "upstream", "undo", "after call"),
        Round("freeze server", "upstream", "undo", "after call", ("same",), head_start=2),
    ]
    counts = play(new_world("sqlite"), 0, rounds)
    assert (counts["held at a gap"], counts["changes left undone"]) == (2, 2)


def test_a_write_whose_lock_went_with_its_connection_isnt_sent(new_world):
    rounds = [
        Round("drop database connections", "upstream", action, gap, ("call",), head_start=60)
        for action, gap in (("undo", "compared"), ("call", "before call"))
    ]
    counts = play(new_world("postgresql"), 0, rounds)
    assert (counts["changes left undone"], counts["changes failed"]) == (0, 1)
