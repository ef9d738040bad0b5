"""What the viewer lays over its lists."""

from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from checkrein.terminal.tables import plain


class Sheet(ModalScreen[bool]):
    """Something to read. With a question, it is answered by y or n."""

    DEFAULT_CSS = """
    Sheet { background: $background; }
    Sheet VerticalScroll { padding: 0 1; }
    Sheet #question { background: $warning-muted; padding: 0 1; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", "Yes"),
        Binding("escape,n,q", "dismiss(False)", "Back"),
    ]

    def __init__(self, view: RenderableType, question: str | None = None) -> None:
        super().__init__()
        self._view = view
        self._question = question

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._view)
        if self._question:
            yield Static(plain(self._question), id="question")
        yield Footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "agree" or self._question is not None

    def action_agree(self) -> None:
        self.dismiss(True)


class ReasonPrompt(ModalScreen[str | None]):
    DEFAULT_CSS = "ReasonPrompt { align: center middle; } ReasonPrompt > Static { background: $panel; padding: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Back")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        yield Static(plain(self._question))
        yield Input(placeholder="A reason for the agent, then Enter")
        yield Footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)
