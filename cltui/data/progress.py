"""Slow work that keeps reporting, so that it can be watched and stopped."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import IO

from cltui.config.cores import usable_cores
from cltui.data.dataset import Report

TICK_SECONDS = 0.2
BLOCK_BYTES = 4 << 20
WORKERS = min(8, usable_cores())


def silent(message: str, done: int, total: int) -> None:
    """The report for work that nobody watches."""


def await_result[T](future: Future[T], tick: Callable[[], None]) -> T:
    tick()
    while not wait([future], TICK_SECONDS).done:
        tick()
    return future.result()


def in_background[T](work: Callable[[], T], message: str, report: Report) -> T:
    """For one long call that has no progress of its own."""
    with ThreadPoolExecutor(1) as pool:
        return await_result(pool.submit(work), lambda: report(message, 0, 0))


def batches(count: int, bytes_each: int, most: int = 1 << 16) -> list[slice]:
    step = max(1, min(most, BLOCK_BYTES // max(1, bytes_each)))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def in_parallel[T](
    work: Callable[[slice], T], parts: Sequence[slice], message: str, report: Report, workers: int = WORKERS
) -> Iterator[T]:
    """Each part's result, in order. Only a few are ever waiting, so memory does not grow with the job."""
    pool = ThreadPoolExecutor(workers)
    running = deque(pool.submit(work, part) for part in parts[: workers + 1])
    done = 0
    try:
        for index, part in enumerate(parts):
            result = await_result(running.popleft(), lambda: report(message, done, parts[-1].stop))  # noqa: B023
            running.extend(pool.submit(work, later) for later in parts[index + workers + 1 : index + workers + 2])
            done = part.stop
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(file: IO[bytes], size: int, message: str, report: Report) -> Iterator[bytes]:
    """The file's next `size` bytes."""
    for start in range(0, size, BLOCK_BYTES):
        report(message, start, size)
        yield file.read(min(BLOCK_BYTES, size - start))
