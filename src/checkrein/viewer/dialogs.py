"""What the viewer lays over its lists."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from checkrein.terminal.tables import plain

NextPage = Callable[[], Awaitable[tuple[RenderableType, "NextPage | None"] | None]]


class Sheet(ModalScreen[bool]):
    """Something to read, perhaps in pages. With a question, it is answered by y or n."""

    DEFAULT_CSS = """
    Sheet { background: $background; }
    Sheet VerticalScroll { padding: 0 1; }
    Sheet #question { background: $warning-muted; padding: 0 1; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", "Yes"),
        Binding("m", "more", "More"),
        Binding("s", "app.switch_off", "Switch off"),
        Binding("escape,n,q", "dismiss(False)", "Back"),
    ]

    def __init__(self, view: RenderableType, question: str | None = None, more: NextPage | None = None) -> None:
        super().__init__()
        self._view = view
        self._more = more
        self._question = question

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._view)
        if self._question:
            yield Static(plain(self._question), id="question")
        yield Footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"agree": self._question, "more": self._more}.get(action, True) is not None

    async def action_more(self) -> None:
        if self._more and (page := await self._more()):
            view, self._more = page
            scroll, added = self.query_one(VerticalScroll), Static(view)
            await scroll.mount(added)
            self.call_after_refresh(scroll.scroll_to_widget, added, top=True, animate=False)
            self.refresh_bindings()

    def action_agree(self) -> None:
        self.dismiss(True)


class Prompt(ModalScreen[str | None]):
    DEFAULT_CSS = "Prompt { align: center middle; } Prompt > Static { background: $panel; padding: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Back")]

    def __init__(self, question: str, hint: str) -> None:
        super().__init__()
        self._hint = hint
        self._question = question

    def compose(self) -> ComposeResult:
        yield Static(plain(self._question))
        yield Input(placeholder=f"{self._hint}, then Enter")
        yield Footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)
