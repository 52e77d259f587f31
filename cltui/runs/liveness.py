"""Whether a run has a living trainer. No process id is involved, so it works across a cluster's shared disk."""

import fcntl
import socket
import time

from pydantic import ValidationError

from cltui.runs.events import Record
from cltui.runs.folder import RunFolder

BEAT_SECONDS = 1.0
SILENCE_SECONDS = 90.0  # above the 60 s for which NFS may serve a stale file


class Heartbeat(Record):
    """What a trainer says of itself every second."""

    host: str
    time: float
    cpu_percent: float
    """Of the threads that it trains on."""
    memory_bytes: int
    gpu_memory_bytes: int | None = None


def read_heartbeat(folder: RunFolder) -> Heartbeat | None:
    try:
        return Heartbeat.model_validate_json(folder.heartbeat.read_bytes())
    except OSError, ValidationError:
        return None


def beats_elsewhere(folder: RunFolder) -> bool:
    """Some shared disks keep each host's locks to itself. A trainer on another host then shows only by its beat."""
    beat = read_heartbeat(folder)
    return beat is not None and beat.host != socket.gethostname() and time.time() - beat.time < SILENCE_SECONDS


def is_alive(folder: RunFolder) -> bool:
    try:
        with folder.lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return beats_elsewhere(folder)
