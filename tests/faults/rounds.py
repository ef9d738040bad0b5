"""Plays one round: an action, its rivals and a crowd, a fault in the midst of them, and then the checks."""

import asyncio
import itertools
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import NamedTuple

from checkrein.times import format_time
from tests.faults.clients import Clients
from tests.faults.faults import FAULTS
from tests.faults.files import litter
from tests.faults.gaps import RESTORES
from tests.faults.invariants import Checker
from tests.faults.targets import COMPARED_BEFOREHAND, TARGETS, WITH_TWINS
from tests.faults.waiters import Waiter
from tests.faults.world import AGENTS
from tests.faults.writes import GUARDED, PATIENCE_SECONDS, YES

RIVALS = ("same", "call", "edit", "switch", "undo", "deny", "trespass", "clean up")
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
    twin: bool = False
    """The contested write is of two cells."""
    stale: bool = False
    """Someone edits the cell between the write and the action."""

    @property
    def strikes_resident(self):
        return self.target == "workspace" and self.action in ("call", "approve")


class Player:
    def __init__(self, world, chance):
        self.world, self.clients, self._chance = world, Clients(world), chance
        self._cells, self._began, self._checker = itertools.count(), [], Checker(world, self.clients)
        self._spellings = itertools.count(chance.randrange(100))

    async def play(self, round_):
        """Returns whether the action reached its gap."""
        self._round, (self._victim, self._other) = round_, self._chance.sample(self.world.servers, 2)
        self._struck, self._waiter = self.world.resident if round_.strikes_resident else self._victim, None
        if not self._began:
            await self._recover()
        self._began.append(format_time(datetime.now(UTC)))
        write, trap = await self._prepare(round_), self._struck.trap
        if round_.gap:
            trap.arm(round_.gap)
        # An approval is handed to the server in which an upstream's call waits.
        is_handed_over = (round_.target, round_.action) == ("upstream", "wait")
        action = asyncio.create_task(self._act(self._other if is_handed_over else self._victim, round_.action, write))
        while round_.gap and not (trap.is_sprung or action.done()):
            await asyncio.sleep(0.005)
        if not (is_held := trap.is_sprung):
            trap.release()
        await self._disturb(action, write, is_held)
        await self._recover()
        if self._waiter:
            await self._waiter.end(self._other)
        self._checker.check()
        return is_held

    async def finish(self):
        """With the faults over, the result of SQL and of a call that wrote files must become known.

        Then every undo can be tried again.
        """
        made = self.clients.made_by_coding_agent
        async with asyncio.timeout(PATIENCE_SECONDS):
            while any(_will_be_settled(change, made) for change in self.world.changes()):
                await asyncio.sleep(0.05)
        self._checker.check()
        for write in self.clients.writes:
            if (change := self._checker.changes.get(write.change_id)) and change["undo_unknown"]:
                for verb in ("undo", "redo") if change["partly_undone"] else [_way_back(change)]:
                    await self.clients.decide(self._other, verb, write)
        self._checker.check(last=True)

    async def _prepare(self, round_):
        cell, target, action = next(self._cells), round_.target, round_.action
        if target != "reviews" and self._chance.random() < 0.5:
            await self.clients.edit(self._other, target, cell)
        agent = "watched" if action in ("approve", "wait") else "trusted"
        write = self.clients.new_write(target, cell, agent, has_twin=round_.twin or action == "undo in part")
        # An approved call to an upstream runs in the server that took the call.
        server = self._victim if (target, agent) == ("upstream", "watched") else self._other
        if action == "wait":
            self._waiter = Waiter(self.world, self.clients, server, write)
            await self._waiter.begin()
        elif action != "call":
            await self.clients.call(server, write)
            if write.told == YES and not write.change_id:  # Not every answer names the change.
                write.change_id = self.world.changes(limit=1)[0]["id"]
        if action == "undo in part" or (round_.stale and action != "call"):
            await self.clients.edit(self._other, target, self._chance.choice(list(write.values)))
        if action == "redo":
            await self._act(self._other, "undo in part", write)
        if "clean up" in (action, *round_.rivals):
            litter(self.world.site.app.content, range(write.value, self.clients.next_value + 4))
        return write

    async def _disturb(self, action, write, is_held):
        round_ = self._round
        # Between a comparison and its write, only a target that does both in one step can keep an outsider's edit.
        # A workspace looks at each file once more just before it replaces it.
        is_between = round_.gap in ("compared", "mid call") and write.target != "workspace"
        is_clear = is_held and round_.action in RESTORES and not is_between
        if is_clear and "edit" in round_.rivals and write.target in COMPARED_BEFOREHAND:
            await self.clients.edit(self._other, write.target, write.cell)
        crowd = [asyncio.create_task(self._bystander(write)) for _ in range(round_.crowd)]
        rivals = [self._rival(rival, write, is_held) for rival in round_.rivals]
        if not is_held:
            rivals = [asyncio.create_task(rival) for rival in rivals]
            await asyncio.sleep(self._chance.uniform(0, 0.1))
        with ExitStack() as fault:
            await asyncio.to_thread(fault.enter_context, FAULTS[round_.fault](self.world, self._struck))
            if round_.fault == "drop client":
                action.cancel()
            rivals = [asyncio.ensure_future(rival) for rival in rivals]
            if rivals:
                await asyncio.wait(rivals, timeout=round_.head_start)
            self._struck.trap.release()
            if round_.fault != "freeze server":
                # A coding agent goes on asking until the fault is over.
                await asyncio.wait([action, *rivals, *crowd], timeout=0.2 if round_.strikes_resident else 1)
        await asyncio.wait([action])
        await asyncio.gather(*rivals, *crowd, *[action] * (not action.cancelled()))

    async def _act(self, server, action, write):
        if action == "call":
            await self.clients.call(server, write)
        elif action == "rewind":
            await self.clients.rewind(server, write, self._began[-2:][0])
        elif action == "clean up":
            await self.clients.clean_up(server)
        elif write.change_id and action == "undo in part":
            await self.clients.decide(server, "undo", write, skip_conflicts=True)
        elif write.change_id:
            await self.clients.decide(server, "approve" if action == "wait" else action, write)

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
        elif rival == "trespass":
            trespass = self.clients.new_write(write.target, GUARDED, "trusted", spelling=next(self._spellings))
            await self.clients.call(server, trespass)
        elif rival == "call":
            await self._call_anew(server, write.target, write.cell, "trusted")
        else:
            await self._act(server, rival, write)

    async def _bystander(self, contested):
        chance = self._chance
        earlier = [write for write in self.clients.writes[-20:] if write.cell != contested.cell and write.change_id]
        write = chance.choice(earlier) if earlier and chance.random() < 0.8 else None
        target = write.target if write else chance.choice(TARGETS)
        server, change = self._server_for(target), write and self._checker.changes.get(write.change_id)
        if not change or chance.random() < 0.3:
            agent = "trusted" if self._waiter else chance.choice(AGENTS)  # Nobody would end another's wait.
            await self._call_anew(server, target, write.cell if write else next(self._cells), agent)
        elif target not in COMPARED_BEFOREHAND and chance.random() < 0.2:
            await self.clients.edit(server, target, write.cell)
        else:
            verb = "approve" if change["result"] == "held" else _way_back(change)
            if write.has_twin and verb == "undo":
                verb = chance.choice(("undo", "undo in part", "redo" if change["partly_undone"] else "undo in part"))
            await self._act(server, verb, write)

    async def _call_anew(self, server, target, cell, agent):
        cell = next(self._cells) if target == "reviews" else cell
        has_twin = target in WITH_TWINS and self._chance.random() < 0.3
        await self.clients.call(server, self.clients.new_write(target, cell, agent, has_twin=has_twin))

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


def _way_back(change):
    return "redo" if change["undone_by"] else "undo"


def _will_be_settled(change, made):
    is_restoring = change["result"] == "done" and "right now" in (change["no_undo_reason"] or "")
    can_be_known = change["kind"] == "row" or change["id"] in made
    return is_restoring or change["result"] == "running" or (change["result"] == "unknown" and can_be_known)
