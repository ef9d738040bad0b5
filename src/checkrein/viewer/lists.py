"""The viewer's lists, which keep their cursor on the same item as rows arrive."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.widgets import DataTable

from checkrein.journal.records import Json
from checkrein.terminal.tables import plain
from checkrein.terminal.views import describe_budgets, headline, state_of
from checkrein.times import parse_time

Cells = Callable[[Json], Sequence[Text]]

_NAME_WIDTH = 14


def _time(time: str) -> Text:
    return Text(time[5:19].replace("T", " "))


def _name(agent: str) -> Text:
    name = plain(agent)
    name.truncate(_NAME_WIDTH, overflow="ellipsis")
    return name


def _change(change: Json) -> Sequence[Text]:
    return (
        plain(change["id"]),
        _time(change["at"]),
        _name(change["agent"]),
        state_of(change),
        plain(headline(change)[:200]),
    )


def _held(call: Json) -> Sequence[Text]:
    undo = Text("no undo", "red") if call["cannot_undo"] else Text("undoable")
    return plain(call["id"]), _time(call["at"]), _name(call["agent"]), undo, plain(call["summary"][:200])


def _refusal(refusal: Json) -> Sequence[Text]:
    return _time(refusal["at"]), _name(refusal["agent"]), plain(refusal["code"], "red"), plain(refusal["tool"])


def _agent(agent: Json) -> Sequence[Text]:
    switch = Text("on", "green") if agent["enabled"] else Text("off", "red")
    return plain(agent["agent"]), switch, plain(describe_budgets(agent))


LISTS: dict[str, tuple[Sequence[str], Cells]] = {
    "changes": (("ID", "At (UTC)", "Agent", "Result", "Change"), _change),
    "held": (("ID", "At (UTC)", "Agent", "Undo", "Call"), _held),
    "refusals": (("At (UTC)", "Agent", "Code", "Tool"), _refusal),
    "agents": (("Agent", "Switch", "Limits"), _agent),
}


def key_of(item: Json) -> str:
    return str(item.get("id") or item["agent"])


class ItemList(DataTable[Text]):
    def __init__(self, name: str) -> None:
        super().__init__(id=f"{name}-list", cursor_type="row")
        self._headings, self._cells = LISTS[name]
        self.items: list[Json] = []
        self.has_new = False

    @property
    def keys_shown(self) -> set[str]:
        return set(map(key_of, self.items))

    @property
    def _is_in_use(self) -> bool:
        return self.cursor_row > 0 or self.scroll_y > 0 or (self.mouse_hover and bool(self.items))

    @property
    def selected(self) -> Json | None:
        return self.items[self.cursor_row] if 0 <= self.cursor_row < len(self.items) else None

    def show(self, items: list[Json], *, oldest_first: bool, rearrange: bool = False) -> None:
        """While someone is using the list, new rows are held back until they ask to `rearrange` it."""
        known = self.keys_shown
        if self._is_in_use and not rearrange:
            self.has_new = any(key_of(item) not in known for item in items)
            items = [item for item in items if key_of(item) in known]
        else:
            self.has_new = False
            items = [item for item in items if not item.get("pushed_out")]
        if items and "at" in items[0]:
            # As times, not as text: the year isn't shown, and a whole second is written without its fraction.
            items = sorted(items, key=lambda item: (parse_time(item["at"]), int(item["id"])), reverse=not oldest_first)
        if items == self.items and self.columns:
            return
        selected, scrolled = self.selected and key_of(self.selected), self.scroll_offset
        self.items = items
        self.clear(columns=True)
        rows = list(map(self._cells, items))
        for column, heading in enumerate(self._headings):
            # Textual measures columns only when idle, and keeps any cell that it drew too narrow before then.
            self.add_column(heading, width=max([len(heading), *(row[column].cell_len for row in rows)]))
        self.add_rows(rows)
        self.scroll_to(*scrolled, animate=False)
        self.move_cursor(row=next((row for row, item in enumerate(items) if key_of(item) == selected), 0))
