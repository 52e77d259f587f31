"""The Textual app: its themes, its first screen, and what all screens share."""

import asyncio
import gc
import os
import signal
from collections.abc import Iterable
from functools import partial

from textual.app import SystemCommand
from textual.binding import Binding
from textual.screen import ModalScreen, Screen

from cltui.config.errors import UsageError, suggest
from cltui.runs.claim import Claim
from cltui.runs.folder import RunFolder
from cltui.ui.dashboard.screen import Dashboard
from cltui.ui.kit.help import Help, explained_bindings
from cltui.ui.kit.themes import DARK, LIGHT
from cltui.ui.shell import Shell
lazy from cltui.ui.launcher.screen import Launcher  # its widgets would delay the dashboard's first frame


def run_app(target: Claim | RunFolder | None, device: str = "auto") -> RunFolder | None:
    """Train a claimed run, attach to a run, or open the launcher. Returns the run last shown."""
    app = Cltui(target, device)
    run_to_end(app)
    return app.last_shown


def run_to_end(app: Shell) -> None:
    gc.set_threshold(50_000)  # a screen of images is many small objects, and collecting as they are made is slow
    try:
        app.run()
    finally:
        app.trainers.launch_waiting()
    if app.return_code:
        raise SystemExit(app.return_code)  # Textual has printed why


class Cltui(Shell):
    TITLE = "cltui"
    CSS_PATH = "app.tcss"
    BINDINGS = [
        Binding("question_mark", "help", "help", tooltip="Explain the focused panel"),
        Binding("q", "quit", "quit", tooltip="Quit"),
        Binding("ctrl+c", "quit", show=False),
        Binding("ctrl+q", "quit", show=False, priority=True),
        Binding(
            "ctrl+p", "command_palette", "commands", show=False, priority=True, tooltip="Search commands and themes"
        ),
    ]

    def __init__(self, target: Claim | RunFolder | None = None, device: str = "auto") -> None:
        super().__init__(device)
        self._target = target
        self.animation_level = "none"
        for name, theme in self.available_themes.items():
            if theme.ansi:  # heat maps blend colours, which a terminal's own sixteen do not allow
                self.unregister_theme(name)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        name = os.environ.get("CLTUI_THEME") or DARK.name
        if name not in self.available_themes:
            raise UsageError(f"CLTUI_THEME={name} is no theme. {suggest(name, self.available_themes)}")
        self.theme = name
        if isinstance(target, Claim):
            self.trainers.add(target)

    def on_mount(self) -> None:
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, partial(self.exit, return_code=143))
        self.show_first_screen()

    def show_first_screen(self) -> None:
        if self._target is None:
            self.push_screen(Launcher())
        else:
            fresh = isinstance(self._target, Claim)
            folder = self._target.folder if isinstance(self._target, Claim) else self._target
            self.push_screen(Dashboard(folder, fresh=fresh, root=True), lambda _: self.exit())

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        for node, binding, _, tooltip in explained_bindings(screen):
            if binding.action != "command_palette":
                key = f"Key: {self.get_key_display(binding)}"
                yield SystemCommand(tooltip, key, partial(self.run_action, binding.action, node))
        yield SystemCommand("Change the theme", "CLTUI_THEME sets it for every start", self.action_change_theme)

    def action_help(self) -> None:
        self.push_screen(Help(self.screen))

    async def action_quit(self) -> None:
        training = [screen for screen in self.screen_stack if isinstance(screen, Dashboard) and screen.holds_up_quit()]
        if not training or isinstance(self.screen, ModalScreen):
            self.exit()
        else:
            training[-1].ask_to_quit()
