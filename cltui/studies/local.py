"""Training a sweep's runs on this machine, a few at a time."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from cltui.config.cores import usable_cores
from cltui.config.errors import UsageError
from cltui.runs import control
from cltui.runs.claim import Claim, launch
from cltui.runs.events import Record
from cltui.runs.liveness import is_alive
from cltui.studies.plan import Cell
from cltui.studies.queue import Queue
from cltui.studies.sweep import Sweep

POLL_SECONDS = 0.2
BYTES_A_JOB = 2 * 10**9


class Slots(Record):
    """A device for each run that may train at once, and the threads that each gets."""

    devices: list[str]
    threads: int


def share_out(devices: Sequence[str], jobs: int | None, runs: int) -> Slots:
    """`runs` counts the finished ones too, so that the same command always gives the same threads, and results."""
    cores, asked = usable_cores(), os.environ.get("OMP_NUM_THREADS", "")
    threads = int(asked) if asked.isdecimal() else 0
    if jobs is None:
        on_cores = min(cores // max(threads, 1), psutil.virtual_memory().total // BYTES_A_JOB)
        jobs = on_cores if list(devices) == ["cpu"] else len(devices)
    jobs = max(1, min(jobs, runs))
    slots = [devices[job % len(devices)] for job in range(jobs)]
    return Slots(devices=slots, threads=threads or max(1, cores // jobs))


class Scheduler:
    """Gives each cell with a ticket one turn. Its owner holds the queue's lock."""

    def __init__(self, sweep: Sweep, slots: Slots, complain: Callable[[str], object]) -> None:
        self._sweep, self._queue, self._slots, self._complain = sweep, Queue(sweep), slots, complain
        with_jobs = self._queue.with_jobs()
        cells = [cell for cell in sweep.cells() if cell.name not in with_jobs]
        # Trainers that outlived an earlier scheduler come first, so that they count against the slots.
        self._waiting = sorted(cells, key=lambda cell: not is_alive(sweep.folder(cell)))
        self._training: dict[int, tuple[Cell, subprocess.Popen[bytes] | None]] = {}
        self.refused = False
        """Whether some run's folder could not be claimed."""

    def step(self) -> bool:
        """Fill the free slots, and say whether there is more to wait for."""
        for slot in range(len(self._slots.devices)):
            if slot in self._training:
                self._check(slot)
            while slot not in self._training and self._waiting:
                self._start(slot, self._waiting.pop(0))
        return bool(self._training)

    def _check(self, slot: int) -> None:
        cell, process = self._training[slot]
        folder = self._sweep.folder(cell)
        if process.poll() is None if process else is_alive(folder):
            if not self._queue.holds(cell.name):
                control.send(folder, "stop")  # the sweep may have been stopped just as this run was claimed
            return
        del self._training[slot]
        if process or self._sweep.is_finished(cell):
            self._queue.remove(cell.name)
        else:
            self._waiting.insert(0, cell)

    def _start(self, slot: int, cell: Cell) -> None:
        if not self._queue.holds(cell.name):
            return
        if is_alive(self._sweep.folder(cell)):
            self._training[slot] = (cell, None)
        elif self._sweep.is_finished(cell):
            self._queue.remove(cell.name)
        else:
            try:
                trainer = launch(self._sweep.claim(cell), self._slots.devices[slot], self._slots.threads)
                self._training[slot] = (cell, trainer)
            except (UsageError, OSError) as error:
                self.refused = True
                self._complain(f"{cell.name} cannot start: {error}")
                self._queue.remove(cell.name)


def schedule_in_background(sweep: Sweep, slots: Slots, lock: Claim) -> None:
    """Hand the lock to a scheduler in a session of its own, which outlives this process and its terminal."""
    with sweep.log.open("ab") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-m", "cltui.studies.local", str(sweep.path), slots.model_dump_json()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )


if __name__ == "__main__":
    scheduler = Scheduler(Sweep(Path(sys.argv[1])), Slots.model_validate_json(sys.argv[2]), print)
    while scheduler.step():
        time.sleep(POLL_SECONDS)
