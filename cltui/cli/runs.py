"""The commands that list, stop and use runs."""

import time
from pathlib import Path
from typing import Annotated
lazy from json import dumps

import typer

from cltui.cli import options as o
from cltui.config.errors import UsageError
lazy from cltui.api import load_model
lazy from cltui.cli.printing import say, summary, table
lazy from cltui.data.images import find_images
lazy from cltui.engine.process import exit_now, tune_memory
lazy from cltui.runs import control
lazy from cltui.runs.export import export_buffer
lazy from cltui.runs.folder import RunFolder, find_runs
lazy from cltui.runs.liveness import is_alive
lazy from cltui.runs.text import protocol_notes
lazy from cltui.runs.watcher import read_state


def list_runs(root: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to look.")] = Path("runs")) -> None:
    """List runs, the most recent first. One whose trainer died without a word is shown as killed."""
    rows: list[list[object]] = []
    for folder in find_runs(root):
        try:
            state = read_state(folder)
        except UsageError as error:
            rows.append([folder.path, "unreadable", "", "", "", "", error])
            continue
        what = [state.started.method, state.started.data] if state.started else ["", ""]
        metrics = None if state.status == "failed" else state.metrics()
        progress = [f"{len(state.boundaries)}/{len(state.tasks)}", f"{metrics.average:.1f}" if metrics else ""]
        rows.append([folder.path, state.status, *what, *progress, "; ".join(protocol_notes(state))])
    header = ["run", "state", "method", "data", "tasks", "Class-IL", ""]
    say(table([header, *rows]) if rows else f"There are no runs in {root}. Start one with: cltui --preset demo")


def stop(run: o.Run) -> None:
    """Stop a live run, and wait until it has saved a checkpoint."""
    folder = RunFolder.open(run)
    if is_alive(folder):
        control.send(folder, "stop")
    while is_alive(folder):
        time.sleep(0.1)
    say(summary(folder, read_state(folder)).strip())


def predict(
    run: o.Run,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON, in place of a table.")] = False,
    device: o.Device = "auto",
    trust: o.Trust = False,
) -> None:
    """Classify images with a run's model."""
    if missing := [str(path) for path in images if not path.exists()]:
        raise UsageError(f"No such file or folder: {', '.join(missing)}")
    paths = [file for path in images for file in (find_images(path) if path.is_dir() else [path])]
    if not paths:
        raise UsageError(f"There are no images in {', '.join(map(str, images))}.")
    tune_memory()
    verdicts = list(zip(paths, load_model(run, device=device, trust=trust).classify(paths), strict=True))
    if json:
        say(dumps([{"image": str(path), "class": name, "confidence": p} for path, (name, p) in verdicts], indent=1))
    else:
        say(table([["image", "class", "confidence"], *([path, name, f"{p:.1%}"] for path, (name, p) in verdicts)]))
    exit_now(0)


def export(
    run: o.Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, which gets one folder a class.")],
    after_task: Annotated[int | None, typer.Option(metavar="N", min=1, help="The boundary. Default: the last.")] = None,
) -> None:
    """Save a run's buffer as PNG files."""
    count = export_buffer(RunFolder.open(run), None if after_task is None else after_task - 1, out)
    say(f"Saved {count} images in {out}.")
