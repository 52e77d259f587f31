"""The app's speed, measured on the real command in a pseudo-terminal.

    python benchmarks/dashboard.py [--preset NAME] [--data PATH] [--steps N] [--pairs N]

Run it on an otherwise idle machine. It takes about four minutes on two cores.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from cltui.runs import control, events
from cltui.runs.folder import RunFolder
from cltui.runs.watcher import read_state

COLUMNS, LINES = 160, 48
CLTUI = [sys.executable, "-m", "cltui"]


class Terminal:
    def __init__(self, *arguments):
        self.descriptor, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.opened = time.perf_counter()
        self.process = psutil.Popen(
            [*CLTUI, *map(str, arguments)], stdin=child, stdout=child, stderr=child, env=environment
        )
        os.close(child)

    def read(self, seconds):
        return os.read(self.descriptor, 1 << 20) if select.select([self.descriptor], [], [], seconds)[0] else b""

    def drain(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.read(left)

    def wait_for(self, text):
        """The moment at which the app writes this text."""
        seen = b""
        while text.encode() not in seen:
            chunk = self.read(120)
            assert chunk, f"the app never wrote {text!r}"
            seen = seen[-200:] + chunk
        return time.perf_counter()

    def answer_ms(self, keys, text):
        self.drain(0.25)
        pressed = time.perf_counter()
        os.write(self.descriptor, keys.encode())
        return 1000 * (self.wait_for(text) - pressed)

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    def cpu_percent(self, seconds):
        self.drain(1)
        before = self.cpu_seconds()
        self.drain(seconds)
        return 100 * (self.cpu_seconds() - before) / seconds


@contextmanager
def app(*arguments):
    terminal = Terminal(*arguments)
    try:
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.descriptor)


def report(name, figure, target=""):
    print(f"{name:<52}{figure:<34}{target}", flush=True)


def spread(values, unit, digits=0):
    return f"{statistics.median(values):.{digits}f} {unit} (worst {max(values):.{digits}f})"


def training_overhead(training, root, pairs):
    """The trainer's own clock, watched and headless in turn."""
    ratios, frames, loads = [], [], []
    for pair in range(pairs):
        headless, watched = RunFolder(root / f"headless-{pair}"), RunFolder(root / f"watched-{pair}")
        subprocess.run([*CLTUI, *training, "--headless", "--run-dir", headless.path], check=True, capture_output=True)
        with app(*training, "--run-dir", watched.path) as terminal:
            frames.append(terminal.wait_for("Accuracy matrix") - terminal.opened)
            began, cpu = terminal.wait_for("RUNNING"), terminal.cpu_seconds()
            ended = terminal.wait_for("FINISHED")
            loads.append(100 * (terminal.cpu_seconds() - cpu) / (ended - began))
            if pair == pairs - 1:
                report("App CPU, finished", f"{terminal.cpu_percent(5):.1f}% of a core", "near 0")
        ratios.append(read_state(watched).seconds_total / read_state(headless).seconds_total)
    report("First frame", spread(frames, "s", 2), "under 1 s")
    report("Training time, watched / headless", spread(ratios, "times", 3), "at most 1.10")
    report("App CPU, training", spread(loads, "% of a core", 1))
    return watched


def keys_while_training(training, root):
    folder = RunFolder(root / "keys")
    with app(*training, "--set=train.steps=100000", "--run-dir", folder.path) as terminal:
        try:
            terminal.wait_for("RUNNING")
            terminal.drain(3)
            # Switching the scenario redraws every panel but one.
            answers = [terminal.answer_ms("t", name) for name in ("Task-IL, probe", "Class-IL, probe") * 10]
            report("A key's answer while training", spread(answers, "ms"), "under 100 ms")
            terminal.answer_ms(" ", "PAUSED")
            report("App CPU, paused", f"{terminal.cpu_percent(5):.1f}% of a core", "near 0")
        finally:
            control.send(folder, "stop")
        terminal.wait_for("STOPPED")


def million_steps(model, root):
    """A real run's events, each stage stretched to report as a long run at 25 steps a second would."""
    folder, rng = RunFolder(root / "long"), np.random.default_rng(0)
    folder.path.mkdir()
    folder.config.write_bytes(model.config.read_bytes())
    real = [json.loads(line) for line in model.events.read_text().splitlines()]
    steps = 1_000_000 // sum(event["type"] == "stage_started" for event in real)
    state, run_step, stretched = read_state(model), 0, []
    for event in real:
        if event["type"] == "stage_started":
            stretched.append(event | {"steps": steps})
            for step in range(50, steps + 1, 50):
                run_step += 50
                losses = dict(zip(state.losses, rng.random(len(state.losses)).round(5).tolist(), strict=True))
                stretched.append(state.progress.model_dump() | {"step": step, "run_step": run_step, "losses": losses})
                if step % 100 == 0:
                    accuracies = rng.integers(0, 100, event["task"] + 1).tolist()
                    probed = events.Probed(run_step=run_step, class_il=accuracies, task_il=accuracies)
                    stretched.append(probed.model_dump())
        elif event["type"] not in ("progress", "probed"):
            stretched.append(event | ({"run_step": run_step} if "run_step" in event else {}))
    folder.events.write_text("".join(json.dumps(event) + "\n" for event in stretched))
    for name, run in (("a short run", model), (f"{run_step:,} steps ({len(stretched):,} events)", folder)):
        with app("open", run.path) as terminal:
            seconds = terminal.wait_for("FINISHED") - terminal.opened
            terminal.drain(0.5)
            memory = terminal.process.memory_info().rss / 1e6
            report(f"Opening {name}", f"{seconds:.2f} s, {memory:.0f} MB", "under 2 s")


def large_buffer(root):
    rng, data, folder = np.random.default_rng(0), root / "noise.npz", RunFolder(root / "large")
    images, labels = rng.integers(0, 256, (12_000, 32, 32, 3), np.uint8), np.arange(12_000) % 20
    np.savez(data, x_train=images, y_train=labels, x_test=images[:200], y_test=labels[:200])
    changes = ("data.tasks=2", "buffer.size=5120", "method.name=er", "train.steps=2", "model.width=4")
    arguments = ["--preset=demo", "--data", data, "--run-dir", folder.path, *(f"--set={each}" for each in changes)]
    subprocess.run([*CLTUI, *arguments, "--headless"], check=True, capture_output=True)
    with app("open", folder.path) as terminal:
        terminal.wait_for("FINISHED")
        report("Opening the inspector on 5,120 images", f"{terminal.answer_ms('b', ' of 5,120 '):.0f} ms")
        for name, key in (("the next image", "\x1b[C"), ("a page of new images", "\x1b[6~"), ("another order", "s")):
            report(f"Inspector, {name}", spread([terminal.answer_ms(key, "▀") for _ in range(5)], "ms"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--preset", default="demo")
    parser.add_argument("--data", help="as for cltui --data")
    parser.add_argument("--steps", type=int, default=150, help="steps a task")
    parser.add_argument("--pairs", type=int, default=15, help="how many watched and headless runs to compare")
    options = parser.parse_args()
    training = ["--preset", options.preset, f"--set=train.steps={options.steps}"]
    training += ["--data", options.data] if options.data else []
    print(f"{options.preset} in a {COLUMNS}x{LINES} terminal; medians")
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        finished = training_overhead(training, root, options.pairs)
        keys_while_training(training, root)
        million_steps(finished, root)
        large_buffer(root)


if __name__ == "__main__":
    main()
