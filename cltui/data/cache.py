"""Where decoded data are kept. Any number of processes may ask for the same entry: one of them fills it."""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from cltui.config.errors import UsageError
from cltui.config.schema import DataSettings
from cltui.data.dataset import Dataset, Report
from cltui.data.entry import FORMAT, read_entry
from cltui.data.progress import TICK_SECONDS, in_background

SHELF = "cltui-decoded"


def data_roots() -> list[Path]:
    """CLTUI_DATA_DIR, then the user's cache, which is written to only when the first is read-only."""
    chosen = os.environ.get("CLTUI_DATA_DIR")
    return [*([Path(chosen).expanduser()] if chosen else []), user_cache_path("cltui")]


def writable_root() -> Path:
    refusals = []
    for root in data_roots():
        try:
            (root / SHELF).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root / SHELF).close()
        except OSError as error:
            refusals.append(f"{root} ({error.strerror})")
        else:
            return root
    raise UsageError(f"Cannot write the data cache to {' or '.join(refusals)}. Set CLTUI_DATA_DIR to another folder.")


def short_hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]


def entry_key(content: str, settings: DataSettings, *more: object) -> str:
    sizes = settings.image_size, settings.photo_size
    return f"{content}-{short_hash(FORMAT, sizes, settings.test_fraction, settings.split_seed, more)}"


def cached(
    key: str, name: str, fill: Callable[[Path, Path], None], report: Report, source: Path | None = None
) -> Dataset:
    """The entry of that key. If there is none, `fill` gets a folder for it and one for scratch files."""
    for root in dict.fromkeys([data_roots()[0], writable_root()]):
        if dataset := _read(root / SHELF / key, name, source):
            return dataset
    folder = root / SHELF / key
    try:
        with locked(folder, report):
            if not _read(folder, name, source):
                _fill(folder, fill, report)
            return read_entry(folder, name, source)
    except OSError as error:
        raise UsageError(
            f"Cannot prepare {name} in {folder.parent}: {error}. Free some space there, or set CLTUI_DATA_DIR."
        ) from None


def discard(content: str) -> None:
    """Remove the entries made from content that is gone, so that a folder which often changes cannot fill the disk."""
    for folder in (writable_root() / SHELF).glob(f"{content}-*"):
        if not folder.suffix:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(path: Path, report: Report) -> Iterator[None]:
    """The system frees the lock if its holder dies."""
    with path.with_name(f".{path.name}.lock").open("ab") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            report("Waiting for another run that is preparing the same data", 0, 0)
            time.sleep(TICK_SECONDS)
        yield


def _read(folder: Path, name: str, source: Path | None) -> Dataset | None:
    try:
        return read_entry(folder, name, source)
    except OSError, ValueError, EOFError:  # absent, or damaged by something that cleans caches
        return None


def _fill(folder: Path, fill: Callable[[Path, Path], None], report: Report) -> None:
    partial = folder.with_suffix(".partial")
    for leftover in (folder, partial):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        entry, scratch = partial / "entry", partial / "scratch"
        entry.mkdir(parents=True)
        scratch.mkdir()
        fill(entry, scratch)
        in_background(lambda: _flush(entry, scratch), "Writing the cache", report)
        entry.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _flush(entry: Path, scratch: Path) -> None:
    """Without it, a power cut could leave a complete-looking entry of black images."""
    shutil.rmtree(scratch, ignore_errors=True)
    for path in entry.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
