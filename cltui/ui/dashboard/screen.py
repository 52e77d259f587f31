"""The dashboard: its panels and its keys."""

from functools import partial

from textual.binding import Binding

from cltui.config.errors import UsageError
from cltui.runs.claim import Claim, discard_if_refused, reopen_run
from cltui.runs.folder import RunFolder
from cltui.runs.liveness import is_alive
from cltui.ui.dashboard.accuracy import AccuracyPanel
from cltui.ui.dashboard.attention import AttentionPanel
from cltui.ui.dashboard.composition import CompositionPanel
from cltui.ui.dashboard.confusion import ConfusionPanel
from cltui.ui.dashboard.forgetting import ForgettingPanel
from cltui.ui.dashboard.losses import LossPanel
from cltui.ui.dashboard.matrix import MatrixPanel
from cltui.ui.dashboard.pages import pages
from cltui.ui.dashboard.questions import fork_prompt, quit_choice
from cltui.ui.dashboard.stages import StagesPanel
from cltui.ui.kit.board import Board
from cltui.ui.run_screen import ZOOM, RunScreen
from cltui.ui.shell import shell_of
from cltui.ui.view import RunView
lazy from cltui.ui.inspector.screen import Inspector  # NumPy would delay the first frame


class Dashboard(RunScreen[str | None]):
    """Follows a run, live or finished. Escape dismisses it with None, unless it is the app's `root` screen.

    A `fresh` run is one that this app has just launched. If its trainer refuses the settings or the data, the
    screen is dismissed with the message.
    """

    LABEL = "Dashboard"
    EXPLANATION = """
        [b]Class-IL[/] asks the network to choose among all classes seen so far. [b]Task-IL[/] tells it the task, so
        it chooses among that task's classes only; with one class a task that is always 100%. The scores at the top
        are the average and the worst test accuracy over tasks, and the mean forgetting.

        Methods without replay (finetune, lwf, ewc, oewc) are expected to collapse on Class-IL: they end up
        answering with the newest classes only. Judge them on Task-IL.

        A note at the top right means that the run departs from the strict protocol, so its figures do not compare
        with other runs.
    """
    BINDINGS = [
        Binding("r", "restart", "resume run", tooltip="Resume this run from its last checkpoint"),
        Binding("b", "inspect", "buffer", tooltip="Look at the images in the buffer"),
        Binding("left", "step(-1)", "history", key_display="←→", tooltip="Step through past task boundaries"),
        Binding("right", "step(1)", show=False),
        Binding("down", "select(1)", "task", key_display="↑↓", tooltip="Select a task in every panel"),
        Binding("up", "select(-1)", show=False),
        Binding("t", "scenario", "Class/Task-IL", tooltip="Switch between Class-IL and Task-IL"),
        ZOOM,
        Binding("c", "confusion", "confusion", tooltip="Show the confusion matrix; again, by class or by task"),
        Binding("f", "fork", "fork", tooltip="Fork a new run from the boundary in view"),
        Binding("enter", "zoom", show=False),
        Binding("escape", "back", show=False, tooltip="Undo the zoom or the selection, or go back a screen"),
    ]

    def __init__(self, folder: RunFolder, *, fresh: bool = False, root: bool = False) -> None:
        view = RunView(folder)
        self._confusion = ConfusionPanel(view, "confusion")
        self._panels = [
            MatrixPanel(view, "matrix"),
            AccuracyPanel(view, "accuracy"),
            ForgettingPanel(view, "forgetting"),
            AttentionPanel(view, "tr-sr"),
            StagesPanel(view, "stages"),
            CompositionPanel(view, "buffer"),
            LossPanel(view, "loss"),
            self._confusion,
        ]
        super().__init__(view, Board(*self._panels, pages=pages))
        self._fresh, self._root = fresh, root
        self._quitting = self._told_of_data = False

    def sync(self) -> None:
        state = self.view.state
        if self._quitting and (not state.active or self.view.problem):
            self.app.exit()
        elif self._fresh and state.exit_code == 2 and self.is_active and not self.view.folder.results.exists():
            self._fresh = False
            self.dismiss(state.error)
        if state.started and not self._told_of_data:
            self._told_of_data = True
            if state.started.data_notes and (self._fresh or state.active):
                shell_of(self).tell("\n".join(state.started.data_notes), seconds=20)
        self.board.offer([str(panel.id) for panel in self._panels if panel.applies])
        super().sync()

    def holds_up_quit(self) -> bool:
        """Whether the user has yet to say what becomes of this run's trainer."""
        view = self.view
        return view.loaded and not view.problem and not self._quitting and view.state.active and is_alive(view.folder)

    def ask_to_quit(self) -> None:
        self.app.push_screen(quit_choice(self.view), self._quit)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self._quitting and action in ("inspect", "fork", "restart", "back"):
            return False  # only in sight can this screen see the trainer end, and close the app
        view = self.view
        allowed = {"restart": view.status in ("stopped", "failed", "killed"), "fork": view.boundary >= 0}
        return allowed.get(action, super().check_action(action, parameters))

    def action_inspect(self) -> None:
        if self.view.loaded:
            self.app.push_screen(Inspector(self.view))

    def action_step(self, direction: int) -> None:
        self.view.step(direction)
        self.sync()

    def action_select(self, direction: int) -> None:
        view = self.view
        if count := view.tasks_seen:
            view.selected = (min(direction, 0) if view.selected is None else view.selected + direction) % count
            self.sync()

    def on_mouse_scroll_down(self) -> None:
        self.action_select(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_select(-1)

    def action_scenario(self) -> None:
        self.view.scenario = "task_il" if self.view.scenario == "class_il" else "class_il"
        self.sync()

    def action_confusion(self) -> None:
        self._confusion.by_class ^= "confusion" in self.board.placed
        self.board.show("confusion")

    def action_fork(self) -> None:
        self.app.push_screen(fork_prompt(self.view), self._show_fork)

    def action_restart(self) -> None:
        try:
            shell_of(self).train(reopen_run(self.view.folder))
        except UsageError as error:
            shell_of(self).tell(error, error=True)
        self.view.poll()
        self.sync()

    def action_back(self) -> None:
        if self.board.fills_screen:
            self.board.restore()
        elif self.view.selected is not None:
            self.view.selected = None
            self.sync()
        elif not self._root:
            self.dismiss(None)

    def _show_fork(self, claim: Claim | None) -> None:
        if claim:
            shell_of(self).train(claim)
            self.app.push_screen(Dashboard(claim.folder, fresh=True), partial(self._fork_returned, claim.folder))

    def _fork_returned(self, folder: RunFolder, refusal: str | None) -> None:
        if refusal:
            discard_if_refused(folder)
            shell_of(self).tell(refusal, error=True)

    def _quit(self, answer: str | None) -> None:
        if answer == "leave":
            self.app.exit()
        elif answer == "stop":
            self._quitting = True
            for _ in self.app.screen_stack[self.app.screen_stack.index(self) + 1 :]:
                self.app.pop_screen()
            self.send("stop")
