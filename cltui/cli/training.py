"""The commands that train or watch a run."""

from typing import Annotated
lazy from importlib import metadata

import typer

from cltui.cli import options as o
from cltui.config.errors import UsageError
lazy from cltui.cli.following import Manner, conclude, follow, watch
lazy from cltui.config.loading import load_settings
lazy from cltui.config.parts import trust_files
lazy from cltui.runs.claim import new_run, reopen_run
lazy from cltui.runs.folder import RunFolder
lazy from cltui.runs.fork import fork_run
lazy from cltui.runs.watcher import read_state


def train(
    context: typer.Context,
    preset: Annotated[str | None, typer.Option(metavar="NAME_OR_TOML", help="What to train. See `presets`.")] = None,
    data: o.Data = None,
    assignments: o.Set = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Drives everything that is random.")] = None,
    device: o.Device = "auto",
    run_dir: o.RunDir = None,
    headless: o.Headless = False,
    json: o.Json = False,
    pause: o.Pause = False,
    min_accuracy: o.MinAccuracy = None,
    max_forgetting: o.MaxForgetting = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Continual learning that you can watch. With --preset it trains; with nothing it opens the launcher."""
    if version:
        print(f"cltui {metadata.version('cltui')}")
        raise typer.Exit
    given = any(value not in (None, False, (), [], "auto") for value in context.params.values()) or seed is not None
    if context.invoked_subcommand:
        if given:
            raise UsageError(f"Options go after the command, as in: cltui {context.invoked_subcommand} --help")
        return

    manner = Manner(device, headless, json, pause, min_accuracy, max_forgetting)
    if preset:
        follow(new_run(load_settings(preset, o.overrides_of(assignments, data, seed)), run_dir), manner)
    if manner != Manner(device) or not manner.interactive or data or assignments or run_dir or seed is not None:
        raise UsageError("Say what to train, as in: cltui --preset demo. `cltui presets` lists the choices.")
    watch(None, manner)


def open_run(run: o.Run, device: o.Device = "auto") -> None:
    """Open a live or finished run. Without a terminal, print its summary."""
    watch(RunFolder.open(run), Manner(device))


def resume(
    run: o.Run,
    data: o.MovedData = None,
    device: o.Device = "auto",
    headless: o.Headless = False,
    json: o.Json = False,
    pause: o.Pause = False,
    min_accuracy: o.MinAccuracy = None,
    max_forgetting: o.MaxForgetting = None,
    trust: o.Trust = False,
) -> None:
    """Continue a stopped, failed or killed run from its last checkpoint."""
    folder, manner = RunFolder.open(run), Manner(device, headless, json, pause, min_accuracy, max_forgetting)
    if (state := read_state(folder)).status == "finished":
        raise typer.Exit(conclude(folder, state, manner))
    if trust:
        trust_files(folder.settings().flat())
    follow(reopen_run(folder, data), manner)


def fork(
    run: o.Run,
    after_task: Annotated[int, typer.Option(metavar="N", help="The last task to keep, counted from 1.")],
    assignments: o.Set = None,
    data: o.MovedData = None,
    run_dir: o.RunDir = None,
    device: o.Device = "auto",
    headless: o.Headless = False,
    json: o.Json = False,
    pause: o.Pause = False,
    trust: o.Trust = False,
) -> None:
    """Branch from a past boundary with other settings, without training again what came before."""
    parent = RunFolder.open(run)
    if trust:
        trust_files(parent.settings().flat())
    follow(
        fork_run(parent, after_task, o.overrides_of(assignments, data), run_dir), Manner(device, headless, json, pause)
    )
