"""The harness can fail."""

import pytest

from tests.faults.invariants import Violation
from tests.faults.rounds import Round
from tests.faults.seeds import play

CASES = {
    "the comparison": (Round("race", "sqlite", "undo", "before call", ("edit",), head_start=60), "overwritten"),
    "the lock on an upstream's record": (
        Round("race", "upstream", "undo", "compared", ("call",), head_start=60),
        "overwritten",
    ),
    "the switch's lock": (
        Round("race", "upstream", "call", "before entry", ("switch",), head_start=60),
        "started after the switch went off",
    ),
    "sending once": (Round("race", "upstream", "call"), r"was given \d+ twice"),
    "the commit": (Round("race", "sqlite", "call"), "was acknowledged, but isn't in its target"),
    "the receipt": (Round("kill server", "sqlite", "call", "after call"), "shows as failed, but is in its target"),
    "the last look at a file": (Round("race", "workspace", "undo", "compared", ("edit",)), "overwritten"),
    "taking up open calls": (Round("kill server", "workspace", "call", "after call"), "never captured"),
    "the collector's second look": (
        Round("race", "workspace", "clean up", "before content", ("call",), head_start=60),
        "Stored content is missing",
    ),
    "an entry's hold on its chunks": (Round("race", "sqlite", "call", "staged", twin=True), "verify fails"),
    "one transaction": (Round("kill server", "sqlite", "call", "before call", twin=True), "only half in its target"),
    "telling a waiter of doubt": (Round("kill server", "sqlite", "wait", "after call"), "its agent was told"),
    "journaling a part as a part": (Round("race", "sqlite", "undo in part"), "1 times by the journal"),
    "indexing each entry": (Round("race", "upstream", "call"), "isn't found by a search|where the journal gives"),
    "the comparison with the preview": (Round("race", "sqlite", "approve", stale=True), "where its preview showed"),
    "the approved call's fingerprint": (
        Round("race", "workspace", "approve"),
        "nobody was told that they had approved",
    ),
    "a statement's other spellings": (Round("race", "sqlite", "call", None, ("trespass",) * 6), "got past the policy"),
}


@pytest.mark.parametrize("safeguard", CASES)
def test_a_missing_safeguard_is_caught(new_world, safeguard):
    round_, complaint = CASES[safeguard]
    world = new_world("postgresql" if safeguard == "the switch's lock" else "sqlite", without=safeguard)
    with pytest.raises(Violation, match=complaint):
        play(world, 0, [round_])


def test_a_rewritten_entry_is_caught(new_world):
    world = new_world("sqlite")
    world.site.set_override(1, server="0")
    world.site.tamper("UPDATE journal_entries SET header = replace(header, 'triage', 'nobody')")
    with pytest.raises(Violation, match="verify fails"):
        play(world, 0, [])
