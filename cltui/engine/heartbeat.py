"""A thread that says every second that the trainer lives, and what it uses."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from cltui.runs.files import write_atomically
from cltui.runs.folder import RunFolder
from cltui.runs.liveness import BEAT_SECONDS, Heartbeat


class Pulse:
    def __init__(self, folder: RunFolder) -> None:
        self.threads = 1
        self.gpu_memory: Callable[[], int | None] = lambda: None
        self._folder, self._done = folder, threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Pulse:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()
        self._folder.heartbeat.unlink(missing_ok=True)

    def _beat(self) -> None:
        process = psutil.Process()
        while not self._done.is_set():
            beat = Heartbeat(
                host=socket.gethostname(),
                time=time.time(),
                cpu_percent=min(100.0, process.cpu_percent() / self.threads),
                memory_bytes=process.memory_info().rss,
                gpu_memory_bytes=self.gpu_memory(),
            )
            with suppress(OSError):  # a full disk is reported where it matters, at the next event or checkpoint
                write_atomically(self._folder.heartbeat, beat.model_dump_json().encode(), durable=False)
            self._done.wait(BEAT_SECONDS)
