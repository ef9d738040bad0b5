"""Plays one round: an action, its rivals and a crowd, a fault in the midst of them, and then the checks."""

import asyncio
import itertools
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from checkrein.times import format_time
from tests.faults import invariants
from tests.faults.clients import PATIENCE_SECONDS, YES, Clients
from tests.faults.faults import FAULTS
from tests.faults.targets import COMPARED_BEFOREHAND, TARGETS
from tests.faults.world import AGENTS

ACTIONS = ("call", "approve", "undo", "redo", "rewind")
RIVALS = ("same", "call", "edit", "switch", "undo", "deny")
_KEEP_LOCKS = ("race", "freeze server", "fill disk", "forbid writing")


class Round(NamedTuple):
    fault: str
    target: str
    action: str
    gap: str | None = None
    """Where the action is held for the fault. Without one, the fault comes when it comes."""
    rivals: tuple = ()
    """What others do to the same cell meanwhile."""
    crowd: int = 0
    """How many more requests there are, about the cells of earlier rounds."""
    head_start: float = 0.1
    """How many seconds the rivals get, before the action goes on even if they are still waiting for it."""


class Player:
    def __init__(self, world, chance):
        self.world, self.clients, self._chance = world, Clients(world), chance
        self._cells, self._began, self._changes = itertools.count(), [], {}

    async def play(self, round_):
        """Returns whether the action reached its gap."""
        self._began.append(format_time(datetime.now(UTC)))
        self._round, (self._victim, self._other) = round_, self._chance.sample(self.world.servers, 2)
        await self._recover()
        write = await self._prepare(round_)
        if round_.gap:
            self._victim.trap.arm(round_.gap)
        action = asyncio.create_task(self._act(self._victim, round_.action, write))
        while round_.gap and not (self._victim.trap.is_sprung or action.done()):
            await asyncio.sleep(0.002)
        is_held = self._victim.trap.is_sprung
        if not is_held:
            self._victim.trap.release()
        await self._disturb(action, write, is_held)
        await self._recover()
        self._changes = invariants.check(self.world, self.clients)
        return is_held

    async def finish(self):
        """With the faults over, every SQL result must become known, and every undo can be tried again."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while any(map(_will_be_settled, self.world.site.changes(limit=1000))):
                await asyncio.sleep(0.05)
        changes = invariants.check(self.world, self.clients)
        for write in self.clients.writes:
            if (change := changes.get(write.change_id)) and change["undo_unknown"]:
                await self.clients.decide(self._other, "redo" if change["undone_by"] else "undo", write)
        invariants.check(self.world, self.clients)

    async def _prepare(self, round_):
        cell = next(self._cells)
        if round_.target != "reviews" and self._chance.random() < 0.5:
            await self.clients.edit(self._other, round_.target, cell)
        write = self.clients.new_write(round_.target, cell, "watched" if round_.action == "approve" else "trusted")
        if round_.action != "call":
            # An approved call to an upstream runs in the server that took the call.
            runs_where_called = (round_.target, round_.action) == ("upstream", "approve")
            await self.clients.call(self._victim if runs_where_called else self._other, write)
            if write.told == YES:  # An upstream's answer doesn't name the change.
                write.change_id = self.world.site.changes(limit=1)[0]["id"]
        if round_.action == "redo":
            await self.clients.decide(self._other, "undo", write)
        return write

    async def _disturb(self, action, write, is_held):
        round_ = self._round
        # Between a comparison and its write, only a target that does both in one step can keep an outsider's edit.
        is_clear = is_held and round_.action not in ("call", "approve") and round_.gap not in ("compared", "mid call")
        if is_clear and "edit" in round_.rivals and write.target in COMPARED_BEFOREHAND:
            await self.clients.edit(self._other, write.target, write.cell)
        crowd = [asyncio.create_task(self._bystander(write)) for _ in range(round_.crowd)]
        rivals = [self._rival(rival, write, is_held) for rival in round_.rivals]
        if not is_held:
            rivals = [asyncio.create_task(rival) for rival in rivals]
            await asyncio.sleep(self._chance.uniform(0, 0.1))
        with ExitStack() as fault:
            await asyncio.to_thread(fault.enter_context, FAULTS[round_.fault](self.world, self._victim))
            if round_.fault == "drop client":
                action.cancel()
            rivals = [asyncio.ensure_future(rival) for rival in rivals]
            if rivals:
                await asyncio.wait(rivals, timeout=round_.head_start)
            self._victim.trap.release()
            if round_.fault != "freeze server":
                await asyncio.wait([action, *rivals, *crowd], timeout=1)
        await asyncio.wait([action])
        await asyncio.gather(*rivals, *crowd, *[action] * (not action.cancelled()))

    async def _act(self, server, action, write):
        if action == "call":
            await self.clients.call(server, write)
        elif action == "rewind":
            await self.clients.rewind(server, write.agent, self._began[-2:][0])
        elif write.change_id:
            await self.clients.decide(server, action, write)

    async def _rival(self, rival, write, is_held):
        server = self._other if is_held else self._server_for(write.target)
        rival = self._round.action if rival == "same" else rival
        if rival == "rewind" and (self._round.crowd or not is_held):  # It reaches other cells, of any target.
            server = self._server_for("upstream")
        if rival == "switch":
            await self._switch_off_and_try(server, write)
        elif rival == "edit":
            if write.target not in COMPARED_BEFOREHAND:
                await self.clients.edit(server, write.target, write.cell)
        elif rival == "call":
            await self._call_anew(server, write.target, write.cell, "trusted")
        else:
            await self._act(server, rival, write)

    async def _bystander(self, contested):
        chance = self._chance
        earlier = [write for write in self.clients.writes[-20:] if write.cell != contested.cell and write.change_id]
        write = chance.choice(earlier) if earlier and chance.random() < 0.8 else None
        target = write.target if write else chance.choice(TARGETS)
        server, change = self._server_for(target), write and self._changes.get(write.change_id)
        if not change or chance.random() < 0.3:
            await self._call_anew(server, target, write.cell if write else next(self._cells), chance.choice(AGENTS))
        elif target not in COMPARED_BEFOREHAND and chance.random() < 0.2:
            await self.clients.edit(server, target, write.cell)
        else:
            verb = "approve" if change["result"] == "held" else "redo" if change["undone_by"] else "undo"
            await self.clients.decide(server, verb, write)

    async def _call_anew(self, server, target, cell, agent):
        await self.clients.call(
            server, self.clients.new_write(target, next(self._cells) if target == "reviews" else cell, agent)
        )

    async def _switch_off_and_try(self, server, contested):
        if await self.clients.switch(server, enabled=False):
            [agent] = set(AGENTS) - {contested.agent}  # Its own agent's calls queue behind it.
            write = self.clients.new_write(contested.target, next(self._cells), agent)
            write.after_switching_off = True
            await self.clients.call(server, write)

    def _server_for(self, target):
        """A write that is on its way when its lock is lost can't be called back, so it has no rival elsewhere."""
        if target in COMPARED_BEFOREHAND and self._round.fault not in _KEEP_LOCKS:
            return self._victim
        return self._chance.choice(self.world.servers)

    async def _recover(self):
        """Until both servers are idle and answer again, with their upstreams, and the switch is on."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            for server in self.world.servers:
                server.trap.wait_until_idle()
                while not await self._reads_a_note(server):
                    await asyncio.sleep(0.02)
            while not self.world.site.app.switch.state()["enabled"]:
                await self.clients.switch(self._other, enabled=True)

    async def _reads_a_note(self, server):
        result = await self.clients.call_tool(server, "trusted", "notes_get", {"name": "none"})
        return result is not None and "No such note" in result.content[0].text


def _will_be_settled(change):
    is_restoring = change["result"] == "done" and "right now" in (change["no_undo_reason"] or "")
    return is_restoring or change["result"] == "running" or (change["result"], change["kind"]) == ("unknown", "row")
