import json
import signal
import subprocess
from pathlib import Path

import pytest
from support import command, outcome, tiny_run, wait_for

from cltui.runs import control
from cltui.runs.folder import RunFolder
from cltui.runs.watcher import read_state
from cltui.studies.local import share_out
from cltui.studies.plan import make_cells
from cltui.studies.sweep_files import builtin_sweeps, read_sweep_file


def planned(result):
    assert result.code == 0, result.err
    return [line for line in result.out.splitlines() if "seed" in line]


def test_a_failed_run_stops_no_other_and_finished_runs_are_never_trained_again(cli, tiny_sweep, study):
    result = cli(*tiny_sweep("--vary", "train.lr=1e30,0.01", "--jobs", 1))
    assert result.code == 1
    assert "1 of 2 finished, 1 failed" in result.out
    assert "lr1e+30_seed0: Training failed" in result.err
    good = RunFolder(Path("out/lr0.01_seed0"))
    assert outcome(good) == outcome(RunFolder(study / "core0"))

    events = good.events.read_bytes()
    again = cli(*tiny_sweep())  # the same run, though this grid would name it otherwise
    assert (again.code, again.out.splitlines()[0]) == (0, "out: 0 of 1 runs to train, 1 finished.")
    assert cli(*tiny_sweep("--set", "train.cuda_graph=false")).out == again.out  # which has no bearing on a result
    changed = cli(*tiny_sweep("--vary", "train.lr=0.01", "--set", "train.warmup=0.5"))
    assert changed.code == 2
    assert "train.warmup = 0.1, and this sweep asks for 0.5" in changed.err
    assert good.events.read_bytes() == events
    assert planned(cli(*tiny_sweep("--seeds", "0,1", "--dry-run"))) == ["seed1"]
    assert "1 of 2 finished, 1 failed" in cli("open", "out").out
    assert "Left out (failed, 0 of 3 tasks): out/lr1e+30_seed0" in cli("compare", "out").out


def test_a_terminated_sweep_checkpoints_and_the_same_command_resumes_it(cli, tiny_sweep, study):
    run = RunFolder(Path("out/seed0"))
    with subprocess.Popen(command(*tiny_sweep("--seeds", "0,1", "--jobs", 1)), stdout=subprocess.PIPE) as process:
        try:
            wait_for(run.holds_run)
            control.send(run, "pause")
            wait_for(lambda: read_state(run).status == "paused")
            assert "already running" in cli(*tiny_sweep()).err
            assert "0 of 2 finished, 1 paused, 1 queued" in cli("open", "out").out
        finally:
            process.send_signal(signal.SIGTERM)
        assert b"1 stopped, 1 not started" in process.communicate()[0]
    assert process.returncode == 143
    assert run.within_task_checkpoint.exists()

    assert cli(*tiny_sweep("--seeds", "0")).code == 0
    assert outcome(run) == outcome(RunFolder(study / "core0"))


def test_a_run_that_cannot_be_claimed_is_named_and_fails_the_sweep(cli, tiny_sweep):
    Path("out/seed0").mkdir(parents=True)
    Path("out/seed0/results.json").write_text("mine")
    result = cli(*tiny_sweep())
    assert (result.code, "seed0 cannot start" in result.err) == (1, True)
    assert Path("out/seed0/results.json").read_text() == "mine"


def test_the_grid_runs_seed_by_seed_and_makes_equal_runs_once(cli, tiny_sweep):
    options = ["--vary", "method.name=core,er,ER", "--vary", "model.hidden=[8,8],[4]", "--seeds", "3-4", "--dry-run"]
    rows = ["core_hidden-8-8", "core_hidden-4", "er_hidden-8-8", "er_hidden-4"]
    assert planned(cli(*tiny_sweep(*options))) == [f"{row}_seed{seed}" for seed in (3, 4) for row in rows]
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", "method.name=er,coer"], "1 of 2 runs cannot start, so none was started.\ncoer_seed0: method.name"),
        (["--vary", "data.tasks=3,7", "--seeds", "0,1"], "tasks7_seed0 and 1 more: data.tasks = 7"),
        (["--vary", "method.name=er,ce", "--set", "data.tasks=6"], "a task with one class"),
        (["--vary", "model.init=nowhere"], "there is no run in"),
        (["--vary", "buffer.size=10,-1"], "buffer.size = -1"),
        (["--vary", "buffer.sise=1,2"], "Did you mean buffer.size?"),
        (["--vary", "buffer.size"], "write it as KEY=A,B"),
        (["--vary", "train.lr=1", "--vary", "train.lr=2"], "names train.lr twice"),
        (["--vary", "train.warmup=0,0.5", "--set", "train.warmup=0"], "varies train.warmup"),
        (["--seeds", "0,1", "--set", "seed=2"], "varies seed"),
        (["--seeds", "one"], "whole numbers"),
        (["--seeds", "0-999999999999"], "the limit is 1,000"),
        (["--seeds", "1-600", "--vary", "train.lr=1,2"], "1,200 runs"),
        (["--device", "tpu"], "choose auto"),
        (["--partition", "gpu"], "need --slurm"),
        (["--slurm", "--executor", "local", "--time", "1:30"], "write minutes"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(cli, tiny_sweep, options, message):
    result = cli(*tiny_sweep(*options))
    assert result.code == 2
    assert message in result.err
    assert not Path("out").exists()


@pytest.mark.parametrize("place", ["out", "out/seed0"])
def test_a_sweep_leaves_alone_a_run_that_is_not_its_own(cli, tiny_sweep, blobs, place):
    run = tiny_run(blobs, Path(place), {"train.steps": 1})
    before = run.results.read_bytes()
    result = cli(*tiny_sweep())
    assert (result.code, run.results.read_bytes()) == (2, before)
    assert f"{place} holds a run" in result.err


def test_a_sweep_file_joins_grids_and_finds_presets_beside_it(cli, blobs):
    Path("mine").mkdir()
    Path("mine/base.toml").write_text(f"data.path = {json.dumps(str(blobs))}\ndata.tasks = 3\n")
    grids = ['vary.method.name = ["er", "core"]', 'set = { "method.name" = "finetune" }']
    Path("mine/table.toml").write_text(
        "seeds = [5]\n" + "".join(f'[[grid]]\npreset = "base.toml"\n{g}\n' for g in grids)
    )
    result = cli("sweep", "mine/table.toml", "--dry-run")
    assert planned(result) == ["er_seed5", "core_seed5", "finetune_seed5"]
    assert result.out.startswith("runs/table: 3 of 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[data]\ntasks = 3", "give it with --preset"),
        ('[[grid]]\npreset = "demo"\nvarry.seed = [1]', "Unknown setting grid.varry"),
        ('[[grid]]\npreset = "demo"\nvary.train.lr = 1', "valid list"),
        ('[[grid]]\npreset = "demo"\nvary.train.lr = []', "no values"),
        ('[[grid]]\npreset = "demo"\npublished = { source = "x", average = [1, 2] }', "has 2 figures"),
    ],
)
def test_a_bad_sweep_file_is_refused(cli, text, message):
    Path("bad.toml").write_text(text)
    result = cli("sweep", "bad.toml")
    assert result.code == 2
    assert message in result.err


@pytest.mark.parametrize("name", builtin_sweeps())
def test_every_run_of_a_papers_table_has_valid_settings_and_its_own_figure(cli, name):
    from cltui.engine.learner import resolve

    cells = make_cells(read_sweep_file(name).grid, [0], {}, {})
    assert all(resolve(cell.settings).published.source.endswith(f"Table {name[-1]}") for cell in cells)
    assert name in cli("sweep", "--list").out


def test_one_data_file_cannot_stand_for_several_data_sets(cli, blobs):
    assert "Choose one grid of the sweep with --preset" in cli("sweep", "core-table2", "--data", blobs).err
    options = ["--preset", "core-mnist-paper", "--data", blobs, "--seeds", "0", "--set", "data.tasks=3", "--dry-run"]
    assert planned(cli("sweep", "core-table2", *options)) == [f"lambda{value}_seed0" for value in range(1, 6)]


@pytest.mark.parametrize(
    ("devices", "jobs", "runs", "slots", "threads"),
    [
        (["cpu"], 2, 9, ["cpu", "cpu"], 4),
        (["cpu"], None, 1, ["cpu"], 8),
        (["cuda:0", "cuda:1"], None, 9, ["cuda:0", "cuda:1"], 4),
        (["cuda:0", "cuda:1"], 3, 9, ["cuda:0", "cuda:1", "cuda:0"], 2),
    ],
)
def test_runs_are_spread_over_the_devices_and_share_the_cores(monkeypatch, devices, jobs, runs, slots, threads):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr("cltui.studies.local.usable_cores", lambda: 8)
    shared = share_out(devices, jobs, runs)
    assert (shared.devices, shared.threads) == (slots, threads)
