"""What one job of the array does on its node."""

import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

lazy from submitit import JobEnvironment
lazy from submitit.helpers import DelayedSubmission

from cltui.config.errors import TrainingError
from cltui.runs import control
from cltui.runs.claim import launch
from cltui.runs.folder import RunFolder
from cltui.runs.liveness import is_alive
from cltui.studies.queue import Queue
from cltui.studies.sweep import Sweep

POLL_SECONDS = 0.2


@dataclass
class TrainingJob:
    """Trains one cell from wherever it stands, so a requeued job is simply this one again."""

    sweep: Sweep
    name: str
    device: str
    threads: int
    warning_seconds: float
    _trainer: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _evicted: bool = field(default=False, init=False)

    def __call__(self) -> None:
        signal.signal(signal.SIGTERM, self._note_eviction)
        queue = Queue(self.sweep)
        try:
            self._train(queue)
        except Exception:  # not `finally`: a requeue leaves by SystemExit, and keeps its ticket
            queue.remove(self.name)
            raise
        queue.remove(self.name)

    def checkpoint(self) -> Any:
        """submitit calls this on Slurm's warning, and then requeues the job."""
        if self._trainer:
            control.send(self._folder, "stop")
            deadline = time.monotonic() + self.warning_seconds * 0.75  # the requeue must come before the limit
            _wait_while(lambda: is_alive(self._folder) and time.monotonic() < deadline)
        return DelayedSubmission(replace(self))

    @property
    def _folder(self) -> RunFolder:
        return RunFolder(self.sweep.path / self.name)

    def _train(self, queue: Queue) -> None:
        cell = next((cell for cell in self.sweep.cells() if cell.name == self.name), None)
        # The last trainer may still be saving, or have died on another node, whose heartbeat takes a while to go stale.
        _wait_while(lambda: is_alive(self._folder) and queue.holds(self.name))
        if not cell or not queue.holds(self.name) or self.sweep.is_finished(cell):
            return
        # Slurm warns every process of the job, and the warning would kill a trainer. It inherits this mask.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]])
        try:
            trainer = self._trainer = launch(self.sweep.claim(cell), self.device, self.threads)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _wait_while(lambda: trainer.poll() is None and queue.holds(self.name) and not self._evicted)
        if trainer.poll() is None:
            control.send(self._folder, "stop")
        if trainer.wait() == 0:
            return
        # To end now would tell Slurm that the job is complete. It follows SIGTERM with the warning or with SIGKILL.
        _wait_while(lambda: self._evicted)
        if trainer.returncode not in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            raise TrainingError(f"The trainer ended with {trainer.returncode}. See: cltui open {self._folder.path}")

    def _note_eviction(self, number: int, frame: FrameType | None) -> None:
        self._evicted = True


def _wait_while(condition: Callable[[], bool]) -> None:
    while condition():
        time.sleep(POLL_SECONDS)
