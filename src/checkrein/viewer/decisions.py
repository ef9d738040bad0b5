"""What the viewer does with the selected item: open it, undo it, decide it or rewind it."""

import asyncio
from collections.abc import Callable
from functools import partial

from rich.console import RenderableType
from textual import work
from textual.app import App

from checkrein.app.installation import Installation
from checkrein.app.services import Services
from checkrein.auth.tokens import Principal
from checkrein.changes.compare import ChangedSince
from checkrein.changes.history.change_range import ChangeRange
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.terminal.records import records_view
from checkrein.terminal.text import one_line
from checkrein.terminal.views import change_view, refusal_view, rewind_view
from checkrein.times import parse_as_shown
from checkrein.viewer.dialogs import NextPage, Prompt, Sheet


class Decisions(App[None]):
    def __init__(self, checkrein: Installation, person: Principal) -> None:
        super().__init__()
        self._checkrein = checkrein
        self._person = person

    @property
    def _selected(self) -> Json:
        raise NotImplementedError

    async def reload(self, *, rearrange: bool = False) -> None:
        raise NotImplementedError

    @property
    def _services(self) -> Services:
        """Asked for after a question is answered, since the configuration may have changed while it waited."""
        return self._checkrein.current()

    @work
    async def on_data_table_row_selected(self) -> None:
        if "code" in self._selected:
            await self.push_screen_wait(Sheet(refusal_view(self._selected)))
        elif "summary" in self._selected and (change := await self._detail(self._selected)):
            await self.push_screen_wait(self._sheet(change))

    @work
    async def action_reverse(self, verb: str) -> None:
        change = await self._detail(self._selected)
        if not change:
            return
        question, options = f"{verb.capitalize()} this change?", {}
        try:
            await asyncio.to_thread(getattr(self._services.undo, verb), self._person, change["id"], dry_run=True)
        except CheckreinError as error:
            if not (isinstance(error, ChangedSince) and (error.can_merge or error.can_skip)):
                self._report(error)
                return
            way = f"Merge, and {verb} only this change's fields?" if error.can_merge else "Undo the other records?"
            question = f"{error.message.partition('. Nothing')[0]}. {way}"
            options = {"merge" if error.can_merge else "skip_conflicts": True}
        if await self.push_screen_wait(self._sheet(change, question)):
            await self._act(partial(getattr(self._services.undo, verb), self._person, change["id"], **options))

    @work
    async def action_approve(self) -> None:
        call = await self._detail(self._selected)
        if not call:
            return
        if await self.push_screen_wait(self._sheet(call, "Approve this call, and run it now?")):
            await self._act(partial(self._services.approvals.approve, self._person, call["id"]))

    @work
    async def action_deny(self) -> None:
        call = self._selected
        reason = await self.push_screen_wait(
            Prompt(f"Deny call {call['id']}: {call['summary']}", "A reason for the agent")
        )
        if reason is not None:
            await self._act(partial(self._services.approvals.deny, self._person, call["id"], reason))

    @work
    async def action_rewind(self, from_here: bool = False) -> None:
        change_range = ChangeRange(first=self._selected["id"]) if from_here else await self._range_of(self._selected)
        if change_range is None:
            return
        rewind = partial(self._services.rewind.rewind, self._person, change_range)
        plan = await self._ask(partial(rewind, dry_run=True, skip_conflicts=True))
        if not plan:
            return
        merged = plan["conflicts"] and await self._ask(partial(rewind, dry_run=True, skip_conflicts=True, merge=True))
        if merged and merged["conflicts"] < plan["conflicts"]:
            offer = "Merging with later edits would undo more. Plan it with merges?"
            if await self.push_screen_wait(Sheet(rewind_view(plan), offer)):
                plan, rewind = merged, partial(rewind, merge=True)
        what = f"the run {change_range.run}" if change_range.run else f"these changes by {plan['agent']}"
        question = f"Rewind {what}{', leaving the conflicts' if plan['conflicts'] else ''}?"
        if await self.push_screen_wait(
            Sheet(rewind_view(plan), question if len(plan["changes"]) > plan["conflicts"] else None)
        ):
            done = await self._ask(partial(rewind, skip_conflicts=plan["conflicts"] > 0, plan=plan["plan"]))
            await self.reload()
            if done:
                await self.push_screen_wait(Sheet(rewind_view(done)))

    async def _range_of(self, item: Json) -> ChangeRange | None:
        if "run" in item:
            return ChangeRange(item["run"], item["agent"])
        since = await self.push_screen_wait(
            Prompt(f"Rewind {item['agent']}'s changes since when?", "A time in UTC, or 12h")
        )
        try:
            return None if since is None else ChangeRange(agent=item["agent"], since=parse_as_shown(since))
        except CheckreinError as error:
            self._report(error)
            return None

    async def _detail(self, change: Json, cursor: str | None = None) -> Json | None:
        return await self._ask(partial(self._services.details.show, self._person, change["id"], cursor=cursor))

    def _sheet(self, change: Json, question: str | None = None) -> Sheet:
        return Sheet(change_view(change), question, self._page_after(change))

    def _page_after(self, change: Json) -> NextPage | None:
        async def load() -> tuple[RenderableType, NextPage | None] | None:
            page = await self._detail(change, change["next_cursor"])
            return (records_view(page), self._page_after(page)) if page else None

        return load if change["next_cursor"] else None

    async def _ask(self, request: Callable[[], Json]) -> Json | None:
        try:
            return await asyncio.to_thread(request)
        except CheckreinError as error:
            self._report(error)
            return None

    async def _act(self, request: Callable[[], Json]) -> None:
        if answer := await self._ask(request):
            said = [f"{answer['status'].replace('_', ' ').capitalize()}: {answer['summary']}", answer.get("message")]
            is_still_held = answer["status"] == "held"  # Its message says how many approvals are missing.
            self.notify(one_line(". ".join(filter(None, said[is_still_held:]))), markup=False)
        await self.reload()

    def _report(self, error: CheckreinError) -> None:
        self.notify(one_line(error.message), severity="error", timeout=15, markup=False)
