"""A run as plain lines, with no control codes."""

import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

lazy from rich.cells import cell_len

from cltui.runs import events
from cltui.runs.folder import RunFolder
from cltui.runs.state import RunState
from cltui.runs.text import duration, printable, protocol_notes

SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    with suppress(OSError):  # a lost terminal or a closed pipe is no reason to stop training
        print(printable(text, keep_lines=True), flush=True)


def complain(text: str) -> None:
    with suppress(OSError):
        print(f"cltui: {printable(text, keep_lines=True)}", file=sys.stderr, flush=True)


def print_event(event: events.Event, state: RunState) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(event.model_dump_json().encode() + b"\n")
        sys.stdout.flush()


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ((cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)


class ProgressLines:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._last_line = time.monotonic()

    def __call__(self, event: events.Event, state: RunState) -> None:
        routine = isinstance(event, events.Progress | events.Preparing)
        if routine and time.monotonic() - self._last_line < SECONDS_BETWEEN_LINES:
            return
        if line := self._line(event, state):
            self._last_line = time.monotonic()
            say(printable(line))
        if isinstance(event, events.Started):
            for note in event.data_notes:
                say(printable(note))

    def _line(self, event: events.Event, state: RunState) -> str | None:
        match event:
            case events.Preparing():
                return event.message + (f": {100 * event.done // event.total}%" if event.total else "")
            case events.Started():
                return (
                    f"{event.method} on {event.data}: {len(event.tasks)} tasks, {event.model}, buffer "
                    f"{event.buffer_size}, seed {event.seed}, {event.device} {event.precision}, in {self._folder.path}"
                )
            case events.Progress() if stage := state.stage:
                losses = "  ".join(f"{name} {value:.3f}" for name, value in event.losses.items())
                return (
                    f"{_task(stage.task, state)}  {stage.stages[stage.stage]} {event.step}/{stage.steps}  "
                    f"{losses}  {event.images_per_second:,.0f} images/s  {duration(event.seconds_left)} left"
                )
            case events.StageEvaluated():
                return f"{_task(event.task, state)}  after {event.stage}: Class-IL {fmean(event.class_il):.1f}"
            case events.TaskFinished():
                return (
                    f"{_task(event.task, state)} done  Class-IL {fmean(event.class_il):.1f} "
                    f"(worst {min(event.class_il):.1f})  Task-IL {fmean(event.task_il):.1f}  "
                    f"{duration(event.seconds_total)}"
                )
            case events.Paused():
                return f"Paused. Look inside, or go on, with: cltui open {shlex.quote(str(self._folder.path))}"
        return None


def _task(task: int, state: RunState) -> str:
    return f"task {task + 1}/{len(state.tasks)}"


def summary(folder: RunFolder, state: RunState, *, with_error: bool = True) -> str:
    lines = []
    if state.boundaries:
        lines += ["", "Class-IL accuracy (%), by task across and after each task down"]
        lines.append("    " + "".join(f"{task + 1:>6}" for task in range(len(state.boundaries))))
        lines += [f"{task + 1:>4}" + "".join(f"{x:6.1f}" for x in row) for task, row in enumerate(state.matrix())]
        lines.append("")
    for name, metrics in (("Class-IL", state.metrics("class_il")), ("Task-IL ", state.metrics("task_il"))):
        if metrics and state.status != "failed":
            lines.append(
                f"{name}  average {metrics.average:.2f}  minimum {metrics.minimum:.2f}  "
                f"forgetting {metrics.forgetting:.2f}  backward transfer {metrics.backward_transfer:.2f}  "
                f"average incremental {metrics.average_incremental:.2f}"
            )
    if notes := protocol_notes(state):
        lines.append(f"Protocol: {'; '.join(notes)}")
    path, tasks = shlex.quote(printable(folder.path)), f"{len(state.boundaries)} of {len(state.tasks)} tasks"
    if state.status == "finished":
        lines.append(f"Finished in {duration(state.seconds_total)}. Results: {printable(folder.results)}")
    elif state.active:
        lines.append(f"Still {state.status}, with {tasks} done. Watch it with: cltui open {path}")
    else:
        advice = "" if state.status == "failed" else f" Continue with: cltui resume {path}"
        lines.append(f"{state.status.capitalize()} {f'after {tasks}' if state.tasks else 'before it began'}.{advice}")
    if state.error and with_error:
        lines.append(state.error)
    return "\n".join(lines)
