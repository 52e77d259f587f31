"""Seeing a run through, in the app or headless, and turning its end into an exit code."""

import sys
from dataclasses import dataclass
from typing import NoReturn

import typer

from cltui.cli.printing import ProgressLines, complain, print_event, say, summary
from cltui.runs import control
from cltui.runs.claim import Claim, discard_if_refused
from cltui.runs.folder import RunFolder
from cltui.runs.state import RunState
from cltui.runs.watcher import read_state
lazy from cltui.engine.process import exit_now, tune_memory
lazy from cltui.engine.session import train
lazy from cltui.ui.app import run_app


@dataclass(frozen=True)
class Manner:
    device: str = "auto"
    headless: bool = False
    json: bool = False
    pause_between_tasks: bool = False
    min_accuracy: float | None = None
    max_forgetting: float | None = None

    @property
    def interactive(self) -> bool:
        return not (self.headless or self.json) and sys.stdout.isatty() and sys.stdin.isatty()


def follow(claim: Claim, manner: Manner) -> NoReturn:
    if manner.pause_between_tasks:
        control.send(claim.folder, "pause_always")
    if manner.interactive:
        last = run_app(claim, manner.device) or claim.folder
        gated = manner if last == claim.folder else Manner()  # the gates were not set for a run opened later
        raise typer.Exit(conclude(last, read_state(last), gated))

    tune_memory()
    state = train(claim, manner.device, print_event if manner.json else ProgressLines(claim.folder))
    exit_now(conclude(claim.folder, state, manner))


def watch(folder: RunFolder | None, manner: Manner) -> None:
    if manner.interactive:
        folder = run_app(folder, manner.device)
    if folder and folder.holds_run():
        say(summary(folder, read_state(folder)))


def conclude(folder: RunFolder, state: RunState, manner: Manner) -> int:
    if state.exit_code == 2:
        complain(state.error or "")
        discard_if_refused(folder)
        return 2
    if not manner.json:
        say(summary(folder, state, with_error=False))
    if state.error:
        complain(state.error)
    missed = _missed_gates(state, manner)
    for gate in missed:
        complain(gate)
    return state.exit_code or (3 if missed else 0)


def _missed_gates(state: RunState, manner: Manner) -> list[str]:
    lowest, highest, metrics = manner.min_accuracy, manner.max_forgetting, state.metrics()
    if state.active and (lowest, highest) != (None, None):
        return ["The run has not finished, so it has not passed its gates."]
    if state.status != "finished" or metrics is None:
        return []
    missed = []
    if lowest is not None and not metrics.average >= lowest:
        missed.append(f"Gate missed: the Class-IL average is {metrics.average:.2f}, below --min-accuracy {lowest:g}.")
    if highest is not None and not metrics.forgetting <= highest:
        missed.append(f"Gate missed: forgetting is {metrics.forgetting:.2f}, above --max-forgetting {highest:g}.")
    return missed
