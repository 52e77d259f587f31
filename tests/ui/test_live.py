"""The app with a real trainer behind it."""

import json
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

import numpy as np
from support import command, tiny_arguments, tiny_settings, wait_for
from ui.driving import using

from cltui.config.loading import load_settings
from cltui.runs import control
from cltui.runs.claim import new_run
from cltui.runs.export import export_buffer
from cltui.runs.folder import RunFolder, find_runs
from cltui.runs.liveness import is_alive
from cltui.runs.snapshots import read_snapshot
from cltui.runs.watcher import read_state

ENDLESS = {"train.steps": 10**8}


def claim_of(blobs, changes=None):
    return new_run(load_settings("demo", tiny_settings(blobs, changes)), Path("run"))


async def test_a_run_is_paused_inspected_edited_and_finished(blobs):
    with np.load(blobs) as arrays:
        np.savez("unsplit.npz", x=arrays["x_train"], y=arrays["y_train"])
    claim = claim_of("unsplit.npz")
    folder = claim.folder
    async with using(claim, shows="A row appears for each task") as user:
        await user.sees("n next task")
        await user.press("n")
        await user.sees("data.test_fraction")
        user.app.clear_notifications()
        await user.sees("task 1/3 · done · the buffer can be edited")
        first = read_snapshot(folder, 0)
        pinned, dropped = np.sort(first.ids[first.labels == 0])[:2]
        await user.press("b")
        await user.sees(f"image {pinned}", "exemplar")
        await user.press("i")
        await user.sees("added · pinned", "exemplar")
        await user.press("right", "d", "d")
        await user.sees("added · dropped", "exemplar")
        assert export_buffer(folder, 0, Path("out")) == 23

        await user.press("n")
        await user.sees("task 2/3 · done · the buffer can be edited")
        await user.press("left_square_bracket", "i")
        await user.sees("Only the latest buffer can be edited")
        await user.press("l", "escape", "space")
        await user.sees("FINISHED")
        assert "edited" in user.words()
    assert pinned in read_snapshot(folder, 2).ids and dropped not in read_snapshot(folder, 1).ids
    assert json.loads(folder.results.read_text())["protocol"]["edited"]


async def test_a_run_streams_pauses_is_seen_to_die_resumes_and_stops_on_quit(blobs):
    claim = claim_of(blobs, ENDLESS)
    async with using(claim, shows="img/s") as user:
        await user.sees("last row: probe set, in training")
        await user.sees("RAM")
        await user.press("space")
        await user.sees("PAUSED")
        step = read_state(claim.folder).run_step
        await user.press("space")
        await user.until(lambda: read_state(claim.folder).run_step > step)

        user.app.trainers.processes[0].kill()
        await user.sees("KILLED")
        await user.sees("killed from outside")
        await user.press("r")
        await user.sees("RUNNING")
        assert "killed from outside" not in user.words()

        await user.press("q", "escape", "q")
        await user.sees("run is still running")
        trainer = user.app.trainers.processes[-1]
        trainer.send_signal(signal.SIGSTOP)  # so that the user has time to ask for the inspector while it stops
        await user.press("s", "b")
        trainer.send_signal(signal.SIGCONT)
        await user.until(lambda: user.app.return_code == 0)
        assert read_state(claim.folder).status == "stopped"


async def test_a_fork_from_a_past_boundary_trains_with_the_typed_settings(expander_run):
    async with using(expander_run) as user:
        await user.press("left", "left", "f")
        await user.sees("Fork after task 1")
        await user.type("model.width=8")
        await user.press("enter")
        await user.sees("A fork cannot change model.width")
        await user.type("train.lr=0.02 method.head_steps=3")
        await user.press("enter")
        await user.until(lambda: user.app.last_shown != expander_run and "FINISHED" in user.words())
        fork = user.app.last_shown
        assert (fork.settings().train.lr, fork.settings().fork.after_task) == (0.02, 1)
        assert read_state(fork).matrix()[0] == read_state(expander_run).matrix()[0]
        await user.press("escape")
        await user.sees("after task 1 of 3")


async def test_the_launcher_returns_refused_settings_to_the_form_and_starts_good_ones(blobs):
    async with using(None, shows="Settings · demo") as user:
        await user.click("a .npz file")
        await user.type(str(blobs))
        await user.press("tab")
        await user.type("data.tasks=7")
        await user.press("enter")
        await user.sees("data.tasks = 7")
        await user.sees("Start training")
        assert not find_runs() and user.app.last_shown is None

        await user.type("data.tasks=3 train.steps=5 model.width=4")
        await user.click("pause between tasks")
        await user.click("Start training")
        await user.sees("task 1/3 · done · the buffer can be edited")
        await user.press("q")
        await user.sees("Leave it paused")
        user.app.simulate_key("l")
        await user.until(lambda: user.app.return_code == 0)
        assert find_runs() == [user.app.last_shown] and is_alive(user.app.last_shown)


def in_terminal(arguments):
    terminal, child = pty.openpty()
    termios.tcsetwinsize(child, (24, 80))
    os.set_blocking(terminal, False)
    process = subprocess.Popen(command(*arguments), stdin=child, stdout=child, stderr=child)
    output = bytearray()

    def read():
        try:
            output.extend(os.read(terminal, 1 << 20))
        except BlockingIOError:
            return output
        return read()

    return process, read


def test_training_goes_on_when_the_terminal_is_lost(blobs):
    folder = RunFolder(Path("run"))
    process, read = in_terminal(tiny_arguments(blobs, folder.path, ENDLESS))
    try:
        wait_for(lambda: b"img/s" in read())
        process.send_signal(signal.SIGHUP)
        process.wait()
        step = read_state(folder).run_step
        assert wait_for(lambda: read_state(folder).run_step > step)
    finally:
        process.kill()
        control.send(folder, "stop")
        wait_for(lambda: not is_alive(folder))


def test_refused_data_closes_the_app_and_leaves_one_message():
    process, read = in_terminal(["--preset", "demo", "--data", "missing.npz", "--run-dir", "run"])
    wait_for(lambda: read() and process.poll() is not None)
    after_the_app = read().rpartition(b"\x1b[?1049l")[2]
    assert process.returncode == 2 and after_the_app.count(b"missing.npz") == 1
    assert not Path("run").exists()
