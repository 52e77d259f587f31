"""What a screen can ask of the app."""

from typing import Any

from textual.app import App
from textual.dom import DOMNode
from textual.screen import Screen

from cltui.runs.claim import Claim
from cltui.runs.folder import RunFolder
from cltui.runs.text import printable
from cltui.ui.trainers import Trainers


class Shell(App[None]):
    def __init__(self, device: str) -> None:
        super().__init__()
        self.trainers = Trainers(device)
        self.last_shown: RunFolder | None = None

    def train(self, claim: Claim) -> None:
        self.trainers.add(claim)
        self.launch_trainers()

    def launch_trainers(self) -> None:
        self.run_worker(self.trainers.launch_waiting, name="launch", thread=True)

    def shows(self, screen: Screen[Any]) -> bool:
        """Whether at most dialogs lie over it. Textual's `is_current` also holds for a screen hidden by the top one."""
        return screen is next((each for each in reversed(self.screen_stack) if not each.is_modal), None)

    def tell(self, message: object, *, error: bool = False, seconds: float | None = None) -> None:
        text = printable(message, keep_lines=True)
        self.notify(text, severity="error" if error else "information", timeout=seconds, markup=False)


def shell_of(node: DOMNode) -> Shell:
    assert isinstance(node.app, Shell)
    return node.app
