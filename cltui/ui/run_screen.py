"""What the dashboard and the inspector share: following a run, steering it, and a board of panels."""

import asyncio
import importlib

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from cltui.runs.control import Action
from cltui.ui.kit.board import Board
from cltui.ui.kit.dialogs import Problem
from cltui.ui.kit.key_bar import KeyBar
from cltui.ui.shell import shell_of
from cltui.ui.status import StatusBar
from cltui.ui.view import RunView

POLL_SECONDS = 0.25

ZOOM = Binding("z", "zoom", "zoom", tooltip="Fill the screen with the focused panel, or undo that")


class RunScreen[Result](Screen[Result]):
    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (48, "-tall")]
    BINDINGS = [
        Binding("space", "pause", "pause", tooltip="Pause training"),
        Binding("space", "resume", "resume", tooltip="Resume training"),
        Binding("n", "next", "next task", tooltip="Run to the end of the task, then pause"),
        Binding("p", "pause_always", show=False, tooltip="Pause at every task boundary, or stop doing so"),
        Binding("l", "live", "latest", tooltip="Return from a past boundary to the present"),
        Binding("tab", "panel(1)", show=False, tooltip="Go to the next panel; 1 to 8 go straight to one"),
        Binding("shift+tab", "panel(-1)", show=False),
        *(Binding(str(number), f"panel_number({number})", show=False) for number in range(1, 9)),
    ]

    def __init__(self, view: RunView, board: Board) -> None:
        super().__init__()
        self.view, self.board = view, board
        self._status, self._problem = StatusBar(view), Problem()
        self._offered: object = None

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._problem
        yield self.board
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_focus(self.board.panels[self.board.current])
        self.call_after_refresh(self.run_worker, self._open)

    def on_screen_resume(self) -> None:
        shell_of(self).last_shown = self.view.folder
        if self.view.loaded:
            self.view.poll()
        self.sync()

    def on_click(self) -> None:
        self.sync()  # the panel under the pointer has had the click first, and may have changed the view

    def sync(self) -> None:
        """Bring the screen up to date with the view. Each part redraws only if what it shows has changed."""
        view = self.view
        offered = (view.status, view.state.error, view.problem, self.offered_keys())
        if offered != self._offered:
            self._offered = offered
            self._problem.show(view.problem or view.state.error)
            self.refresh_bindings()
        self._status.sync()
        self.board.sync()

    def offered_keys(self) -> object:
        """What `check_action` depends on, beside the status."""
        return self.view.live, self.view.boundary, self.view.state.between_tasks

    def send(self, action: Action, exemplar: int | None = None) -> None:
        try:
            self.view.send(action, exemplar)
        except OSError as error:
            shell_of(self).tell(f"Cannot write to {self.view.folder.path}: {error.strerror}.", error=True)
        self.sync()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        status = self.view.status
        held, going = status in ("paused", "pausing"), status in ("starting", "running", "resuming")
        allowed = {"pause": going, "resume": held, "next": held or going, "pause_always": held or going}
        return (allowed | {"live": not self.view.live}).get(action, True)

    def action_pause(self) -> None:
        self.send("pause")

    def action_resume(self) -> None:
        self.send("resume")

    def action_next(self) -> None:
        self.send("next")

    def action_pause_always(self) -> None:
        self.send("pause_never" if self.view.state.pause_mode == "always" else "pause_always")

    def action_live(self) -> None:
        self.view.rewind(None)
        self.sync()

    def action_zoom(self) -> None:
        self.board.zoom(not self.board.zoomed)

    def action_panel(self, step: int) -> None:
        self.board.show_next(step)

    def action_panel_number(self, number: int) -> None:
        if number <= len(self.board.present):
            self.board.show(self.board.present[number - 1])

    async def _open(self) -> None:
        """Slow work waits for the first frame, and is done in threads so that keys are answered meanwhile."""
        shell_of(self).launch_trainers()
        if not self.view.loaded:
            await asyncio.to_thread(importlib.import_module, "plotext")
            await asyncio.to_thread(self.view.poll)
        self.sync()
        self.set_interval(POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        """Screens share a view, and its news goes to whoever asks first. So only the one in sight asks."""
        if shell_of(self).shows(self) and self.view.poll():
            self.sync()
