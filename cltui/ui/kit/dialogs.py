"""Small windows over a screen."""

from collections.abc import Callable, Mapping

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Static

from cltui.config.errors import UsageError
from cltui.runs.text import printable


class Problem(Static):
    """An error message that takes no room while there is none."""

    def show(self, message: object) -> None:
        self.update(Content(printable(message or "", keep_lines=True)))
        self.display = bool(message)


class Dialog[Answer](ModalScreen[Answer | None]):
    """It is dismissed with None when cancelled."""

    BINDINGS = [Binding("escape", "dismiss", "Close")]
    HINT = "esc cancels"

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as frame:
            frame.border_title, frame.border_subtitle = Content(printable(self._heading)), self.HINT
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError


class Choice(Dialog[str]):
    """A question with a button for each answer. An answer's first letter chooses it too."""

    AUTO_FOCUS = "Button"
    BINDINGS = [Binding("left", "app.focus_previous", priority=True), Binding("right", "app.focus_next", priority=True)]

    def __init__(self, heading: str, question: str, answers: Mapping[str, str]) -> None:
        super().__init__(heading)
        self._question, self._answers = question, answers
        for answer, label in answers.items():
            self._bindings.bind(label[0].lower(), f"dismiss({answer!r})")

    def body(self) -> ComposeResult:
        yield Static(Content(printable(self._question, keep_lines=True)))
        with HorizontalGroup(classes="buttons"):
            for answer, label in self._answers.items():
                yield Button(Content.assemble((label[0], "underline"), label[1:]), name=answer, compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)


class Prompt[Answer](Dialog[Answer]):
    """Asks for a line of text, and stays open with the reason for as long as `accept` raises a UsageError."""

    AUTO_FOCUS = "Input"
    HINT = "enter accepts · esc cancels"

    def __init__(
        self, heading: str, question: str, accept: Callable[[str], Answer], *, example: str = "", value: str = ""
    ) -> None:
        super().__init__(heading)
        self._question, self._accept, self._example, self._value = question, accept, example, value

    def body(self) -> ComposeResult:
        yield Static(Content(printable(self._question, keep_lines=True)))
        yield Input(self._value, placeholder=self._example, compact=True)
        yield Problem()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.dismiss(self._accept(event.value))
        except UsageError as error:
            self.query_one(Problem).show(error)
