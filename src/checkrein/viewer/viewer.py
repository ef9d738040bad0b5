"""The terminal viewer."""

import asyncio
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static, TabbedContent, TabPane

from checkrein.app.installation import Installation
from checkrein.auth.permissions import Action, may
from checkrein.auth.tokens import Principal
from checkrein.changes.history.listing import Selection
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.presentation.switch import switch_failure
from checkrein.store.paging import MAX_LIMIT
from checkrein.terminal.tables import plain
from checkrein.terminal.text import one_line
from checkrein.terminal.views import describe_budgets
from checkrein.times import parse_as_shown
from checkrein.viewer.decisions import Decisions
from checkrein.viewer.dialogs import Prompt, Sheet
from checkrein.viewer.lists import LISTS, ItemList

POLL_SECONDS = 1.0
_ROWS_AT_FIRST = 200
_NEEDS: dict[str, Action] = {
    "reverse": "undo",
    "approve": "approve",
    "deny": "deny",
    "rewind": "rewind",
    "flip_switch": "switch_off",
    "switch_off": "switch_off",
}


class Viewer(Decisions):
    TITLE = "Checkrein"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #status { padding: 0 1; background: $panel; }
    #status.off { background: $error; text-style: bold; }
    TabbedContent, ContentSwitcher, TabPane, ItemList { height: 1fr; }
    #about { height: 4; padding: 0 1; border-top: solid $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("u", "reverse('undo')", "Undo"),
        Binding("r", "reverse('redo')", "Redo"),
        Binding("a", "approve", "Approve"),
        Binding("d", "deny", "Deny"),
        Binding("w", "rewind", "Rewind"),
        Binding("f", "rewind(True)", "From here"),
        Binding("slash", "narrow('search')", "Search"),
        Binding("b", "narrow('until')", "Before"),
        Binding("s", "flip_switch", "Switch"),
        Binding("t", "flip_order", "Order"),
        Binding("o", "older", "Older"),
        Binding("n", "show_new", "New"),
        Binding("q", "quit", "Quit"),
        *(Binding(str(number), f"go('{name}')", show=False) for number, name in enumerate(LISTS, 1)),
    ]

    def __init__(self, checkrein: Installation, person: Principal) -> None:
        super().__init__(checkrein, person)
        self._selection = Selection(limit=_ROWS_AT_FIRST)
        self._lists = {name: ItemList(name) for name in LISTS}
        self._tabs = TabbedContent()
        self._status, self._about = Static(id="status"), Static(id="about")
        self._overview: Json = {"enabled": True, "next_cursor": None}
        self._rows = _ROWS_AT_FIRST
        self._oldest_first = False
        self._switch_note: str | None = None
        self._loading = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield self._status
        with self._tabs:
            for number, (name, items) in enumerate(self._lists.items(), 1):
                yield TabPane(f"{number} {name.capitalize()}", items, id=name)
        yield self._about
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._lists["changes"].focus()
        self._poll()

    @work
    async def _poll(self) -> None:
        while True:
            await self.reload()
            await asyncio.sleep(POLL_SECONDS)

    async def reload(self, *, rearrange: bool = False) -> None:
        async with self._loading:
            try:
                self._overview, items = await asyncio.to_thread(self._load, self._lists["changes"].keys_shown)
            except CheckreinError as error:
                self._status.update(plain(f"Out of date. {error.message}"))
                self._status.set_class(True, "off")
                return
            for name, of_list in items.items():
                self._lists[name].show(of_list, oldest_first=self._oldest_first, rearrange=rearrange)
            self._show_status()
            self._show_selected()

    def _load(self, shown: set[str]) -> tuple[Json, dict[str, list[Json]]]:
        app, person = self._services, self._person
        page = overview = app.listing.overview(person, self._selection)
        changes = list(page["changes"])
        while page["next_cursor"] and len(changes) < self._rows:
            page = app.listing.overview(person, replace(self._selection, cursor=page["next_cursor"]))
            changes += page["changes"]
        held = (
            app.listing.overview(person, Selection(result="held", limit=MAX_LIMIT))["changes"]
            if overview["held"]
            else []
        )
        # Those that newer ones have pushed out of the first pages are still on the screen, and must stay true.
        pushed_out = [int(key) for key in shown - {change["id"] for change in changes}]
        changes += [change | {"pushed_out": True} for change in app.listing.several(person, pushed_out)]
        items = {"changes": changes, "held": held, "refusals": overview["refusals"]}
        return overview | {"next_cursor": page["next_cursor"]}, items | {"agents": app.agents.agents(person)["agents"]}

    def _show_status(self) -> None:
        overview = self._overview
        parts = ["Agent changes are on" if overview["enabled"] else "Agent changes are switched OFF"]
        parts += filter(None, [self._switch_note])
        parts += [f"searching for {search}"] if (search := self._selection.search) else []
        parts += [f"until {until:%Y-%m-%d %H:%M:%S} UTC"] if (until := self._selection.until) else []
        parts += ["new rows: press n"] if self._list.has_new else []
        parts += [f"{overview['held']:,} waiting for a person"] if overview["held"] else []
        parts += [] if overview["can_approve"] else ["list-only"]
        parts += filter(None, [self._checkrein.config_problem])
        self._status.update(plain(" · ".join(parts)))
        self._status.set_class(not overview["enabled"], "off")

    @property
    def _list(self) -> ItemList:
        return self._lists[self._tabs.active or "changes"]

    @property
    def _selected(self) -> Json:
        return self._list.selected or {}

    def _show_selected(self) -> None:
        item = self._selected
        about = describe_budgets(item) if "limits" in item else item.get("message") or ""
        if "summary" in item:
            about = f"{item['summary']}. Evidence: {item['evidence']}" if item["evidence"] else item["summary"]
        self._about.update(
            Text.assemble(("Enter opens it. " * ("summary" in item or "code" in item), "dim"), one_line(about[:1000]))
        )
        self.refresh_bindings()

    def on_data_table_row_highlighted(self) -> None:
        self._show_selected()

    def on_tabbed_content_tab_activated(self) -> None:
        self._lists[self._tabs.active].focus()
        self._show_selected()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key is offered only where it can work."""
        item = self._selected
        if action in _NEEDS and not may(self._person, _NEEDS[action]):
            return False
        offered = {
            "reverse": bool(parameters and item.get(f"can_{parameters[0]}")),
            "approve": item.get("result") == "held",
            "deny": item.get("result") == "held",
            "rewind": "summary" in item or ("limits" in item and not parameters),
            "show_new": self._list.has_new,
            "older": self._tabs.active == "changes" and self._overview["next_cursor"] is not None,
        }
        return offered.get(action, True)

    def action_go(self, name: str) -> None:
        self._lists[name].focus()

    async def action_flip_order(self) -> None:
        self._oldest_first = not self._oldest_first
        await self.reload(rearrange=True)

    async def action_show_new(self) -> None:
        await self.reload(rearrange=True)

    @work
    async def action_narrow(self, name: str) -> None:
        question = "Find changes and refusals with which words?" if name == "search" else "Show those before when?"
        hint = "Whole words" if name == "search" else "A time in UTC, or 12h"
        if (typed := await self.push_screen_wait(Prompt(question, f"{hint}, or nothing for all"))) is None:
            return
        try:
            if name == "search":
                self._selection = replace(self._selection, search=typed.strip() or None)
            else:
                until = parse_as_shown(typed, name) if typed.strip() else None
                self._selection = replace(self._selection, until=until)
        except CheckreinError as error:
            self._report(error)
        await self.reload(rearrange=True)

    async def action_older(self) -> None:
        self._rows += _ROWS_AT_FIRST
        await self.reload(rearrange=True)

    @work
    async def action_flip_switch(self) -> None:
        """On the list of agents, the selected agent's own switch."""
        state = self._selected if "limits" in self._selected else self._overview
        agent, enabled = state.get("agent"), not state["enabled"]
        whose = f"changes by {agent}" if agent else "agent changes"
        # Stopping takes one key. Starting again takes two.
        if not enabled or await self.push_screen_wait(Sheet("", f"Switch {whose} back on?")):
            await self._set_switch(enabled=enabled, agent=agent)

    @work
    async def action_switch_off(self) -> None:
        await self._set_switch(enabled=False, agent=None)

    async def _set_switch(self, *, enabled: bool, agent: str | None) -> None:
        self._switch_note = f"switching {'on' if enabled else 'off'}, which isn't done yet…"
        self._show_status()
        try:
            await asyncio.to_thread(self._checkrein.switch.set, self._person, enabled=enabled, agent=agent)
        except CheckreinError as error:
            failure = switch_failure(error, enabled=enabled, agent=agent)
            self.notify(one_line(failure), severity="error", timeout=60, markup=False)
        else:
            if isinstance(self.screen, Sheet):  # It covers the line that says so.
                self.notify(f"Switched {'on' if enabled else 'off'}.")
        self._switch_note = None
        await self.reload()
