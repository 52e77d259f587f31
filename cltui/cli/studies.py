"""The commands that work on many runs: sweep, compare, report and tensorboard."""

from pathlib import Path
from typing import Annotated, Literal
lazy from shlex import quote

import typer
from typer import Argument, Option

from cltui.cli import options as o
from cltui.cli import runs, training
from cltui.config.errors import UsageError
lazy from cltui.cli.following import Manner
lazy from cltui.cli.printing import complain, say, table
lazy from cltui.engine.preflight import check_runs, find_devices
lazy from cltui.runs.folder import DEFAULT_ROOT
lazy from cltui.runs.state import Scenario
lazy from cltui.runs.text import printable
lazy from cltui.studies import formats, local, plan, running
lazy from cltui.studies.collecting import collect
lazy from cltui.studies.comparison import Comparison
lazy from cltui.studies.extras import require
lazy from cltui.studies.notes import notes_on
lazy from cltui.studies.outputs import make_empty_folder, writing_to
lazy from cltui.studies.paper_figures import save_figures
lazy from cltui.studies.progress import SweepWatcher
lazy from cltui.studies.report import Report
lazy from cltui.studies.running import follow
lazy from cltui.studies.slurm import Cluster, parse_minutes, parse_sbatch, submit
lazy from cltui.studies.sweep import Sweep
lazy from cltui.studies.sweep_files import SweepFile, builtin_sweeps, read_sweep_file
lazy from cltui.studies.tables import tables_of
lazy from cltui.studies.tensorboard_export import export_runs
lazy from cltui.ui.studies.app import run_study

Runs = Annotated[list[Path], Argument(metavar="RUN_OR_SWEEP...", help="Runs, sweeps, or folders of runs.")]
RunOrSweep = Annotated[Path, Argument(metavar="RUN_OR_SWEEP", help="Its folder, or its name under ./runs.")]
Baseline = Annotated[
    list[str] | None, Option(metavar="WHICH", help="A method, KEY=VALUE or a run's folder. Default: the first row.")
]
Metric = Literal["average", "minimum", "forgetting", "backward_transfer", "average_incremental"]


def sweep(
    file: Annotated[str | None, Argument(metavar="[NAME_OR_TOML]", help="A sweep file. See --list.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME_OR_TOML", help="What to vary, or a file's grid to run.")] = None,
    seeds: Annotated[str | None, Option(metavar="0,1,2", help="Numbers, or ranges such as 0-4.")] = None,
    vary: Annotated[list[str] | None, Option(metavar="KEY=A,B", help="An axis of the grid. Repeat it.")] = None,
    assignments: o.Set = None,
    data: o.Data = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The sweep's folder. Default: one under ./runs.")] = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Runs at once. Default: one a GPU or core.")] = None,
    device: Annotated[str, Option(metavar="NAMES", help="auto, cpu, mps, or GPUs such as cuda:0,cuda:2.")] = "auto",
    headless: o.Headless = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and list the runs, and start none.")] = False,
    list_files: Annotated[bool, Option("--list", help="List the sweep files that ship with cltui.")] = False,
    slurm: Annotated[bool, Option("--slurm", help="Submit a job array, and return.")] = False,
    partition: Annotated[str | None, Option(metavar="NAME", help="Slurm: the partition.")] = None,
    time: Annotated[str | None, Option(metavar="LIMIT", help="Slurm: minutes or H:MM:SS a job. Default: 240.")] = None,
    gpus: Annotated[int | None, Option(metavar="N", min=0, help="Slurm: GPUs a job. Default: 1; 0 for cpu.")] = None,
    cpus: Annotated[int | None, Option(metavar="N", min=1, help="Slurm: cores a job. Default: 4.")] = None,
    mem: Annotated[float | None, Option(metavar="GB", min=0.1, help="Slurm: memory a job.")] = None,
    sbatch: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Slurm: any other sbatch option.")] = None,
    executor: Annotated[Literal["slurm", "local"] | None, Option(help="Slurm: local needs no cluster.")] = None,
    wait: Annotated[bool, Option("--wait", help="Slurm: follow the jobs to their end.")] = False,
) -> None:
    """Train a grid of settings over seeds. The same command again skips finished runs and resumes the others."""
    if list_files:
        say(table([[name, read_sweep_file(name).description] for name in builtin_sweeps()]))
        return
    if not file and not preset:
        raise UsageError("Say what to sweep: a --preset with --seeds or --vary, or a sweep file. See --list.")
    cluster = None
    if slurm:
        gpus = int(device != "cpu") if gpus is None else gpus
        minutes, extra = parse_minutes(time or "240"), parse_sbatch(sbatch or [])
        cluster = Cluster(executor or "slurm", device, minutes, gpus, cpus or 4, mem, partition, jobs, extra)
    elif wait or sbatch or any(value is not None for value in (partition, time, gpus, cpus, mem, executor)):
        raise UsageError("--partition, --time, --gpus, --cpus, --mem, --sbatch, --executor and --wait need --slurm.")

    source = read_sweep_file(file) if file else SweepFile(grid=[plan.Grid(preset=preset or "")])
    chosen_seeds = source.seeds if seeds is None else plan.parse_seeds(seeds)
    overrides, axes = o.overrides_of(assignments, data), plan.parse_axes(vary or [])
    wanted = plan.make_cells(source.grids_of(preset), chosen_seeds, overrides, axes)
    folder = Sweep(out or DEFAULT_ROOT / (Path(file).stem if file else f"{wanted[0].settings.preset}-sweep"))
    order, devices = running.Order(folder, wanted), ["cpu"]
    say(order.describe())
    if order.to_train:
        devices = devices if cluster else find_devices(device)
        check_runs({cell.name: cell.settings for cell in order.to_train}, say)
    if dry_run:
        say("\n".join([*(cell.name for cell in order.to_train), "All of them can start."]))
        return

    watcher, interactive = SweepWatcher(folder, order.cells), Manner(headless=headless).interactive
    slots, exit_code = local.share_out(devices, jobs, len(order.cells)), None
    with order.queued() as lock:
        if cluster and order.to_train:
            ids = submit(folder, order.to_train, cluster)
            say(f"Submitted {len(ids)} jobs, from {ids[0]} on.")
        elif interactive and order.to_train:
            local.schedule_in_background(folder, slots, lock)
        elif order.to_train:
            exit_code = running.train_here(watcher, local.Scheduler(folder, slots, complain), say)
    if interactive and (wait or not cluster):
        run_study(watcher)
    elif wait:
        running.follow(watcher, say)
    _conclude(watcher)
    raise typer.Exit(watcher.exit_code if exit_code is None else exit_code)


def open_run_or_sweep(run: RunOrSweep, device: o.Device = "auto") -> None:
    """Open a live or finished run or sweep. Without a terminal, print its summary."""
    if not (found := Sweep.find(run)):
        training.open_run(run, device)
        return
    watcher = SweepWatcher(found)
    if Manner().interactive:
        run_study(watcher, device)
    _conclude(watcher)


def stop_run_or_sweep(run: RunOrSweep) -> None:
    """Stop a live run or a whole sweep, and wait until the checkpoints are saved."""
    if not (found := Sweep.find(run)):
        runs.stop(run)
        return
    watcher = SweepWatcher(found)
    watcher.queue.stop()
    follow(watcher, say)
    say(watcher.summary())


def compare(
    paths: Runs,
    form: Annotated[
        Literal["table", "markdown", "csv", "json", "latex"] | None,
        Option("--format", help="Default: the app in a terminal, and table elsewhere."),
    ] = None,
    baseline: Baseline = None,
    task_il: Annotated[bool, Option("--task-il", help="Show Task-IL in place of Class-IL.")] = False,
    metric: Annotated[Metric, Option(help="What to take the difference of.")] = "average",
) -> None:
    """Group runs by the settings that differ, with means over seeds and differences from a baseline."""
    comparison = Comparison(collect(paths), baseline or ())
    comparison.require_rows()
    scenario: Scenario = "task_il" if task_il else "class_il"
    if form is None and Manner().interactive:
        run_study(comparison, scenario=scenario)
    match form:
        case "json":
            say(formats.as_json(comparison))
        case "csv":
            say(formats.as_csv(comparison, scenario, metric))
            for note in notes_on(comparison):
                complain(note)
        case "markdown" | "latex":
            write = formats.as_markdown if form == "markdown" else formats.as_latex
            say(write(tables_of(comparison, scenario, metric), notes_on(comparison)))
        case _:
            _print_tables(comparison, scenario, metric)


def report(
    paths: Runs,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page. It replaces only an earlier report.")],
    baseline: Baseline = None,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also save each figure, in this new folder.")] = None,
    figure_format: Annotated[Literal["pdf", "png"], Option(help="Of those files.")] = "pdf",
) -> None:
    """Write one self-contained HTML page about runs or a sweep."""
    title = ", ".join(path.resolve().name for path in paths[:3]) + ", ..." * (len(paths) > 3)
    page = Report(Comparison(collect(paths), baseline or ()), title)
    if figures:
        require("matplotlib", "figures")
        make_empty_folder(figures)
    page.write(out)
    say(f"Wrote {out}.")
    if figures:
        with writing_to(figures):
            save_figures(drawn := page.figures(), figures, figure_format)
        say(f"Saved {len(drawn)} figures in {figures}.")


def tensorboard(paths: Runs, out: Annotated[Path, Option(metavar="DIR", help="A new folder.")]) -> None:
    """Export runs as TensorBoard's event files."""
    require("tensorboard", "tensorboard")
    collected = collect(paths)
    for path, why in collected.missing.items():
        complain(f"Left out ({why}): {path}.")
    if not collected.runs:
        raise UsageError("No run has begun to train, so there is nothing to export.")
    make_empty_folder(out)
    export_runs(collected.runs, out)
    say(f"Exported. See the curves with: tensorboard --logdir {quote(str(out))}")


def _conclude(watcher: SweepWatcher) -> None:
    finished = [standing.folder.path for standing in watcher.poll() if standing.status == "finished"]
    if finished:
        say("")
        _print_tables(Comparison(collect(finished)), "class_il", "average")
    for standing in watcher.standings:
        if standing.error:
            complain(f"{standing.folder.path.name}: {standing.error}")
    say(watcher.summary())


def _print_tables(comparison: Comparison, scenario: Scenario, metric: str) -> None:
    for each in tables_of(comparison, scenario, metric):
        say(f"{each.title}\n{table(each.aligned())}\n")
    for note in notes_on(comparison):
        say(printable(note))
