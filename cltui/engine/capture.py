"""A whole step as one CUDA graph: gathering the batch, augmentation, forward, backward and the optimiser."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

log = logging.getLogger("cltui")

WARMUP_STEPS = 3
QUEUED_STEPS = 4  # enough to keep the device busy. A pause, a stop or a report waits for all of them
EAGER = "Stage %s runs eagerly: it cannot be captured: %s"


@cache
def _side_stream(device: int) -> torch.cuda.Stream:
    """One for all stages: cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)


class CapturedStep:
    """The eager step's twin. Its warm-up is real steps and capturing runs nothing, so neither leaves a trace."""

    def __init__(self, step: Callable[[Tensor, float | Tensor], None], stage: str, trained: Sequence[Tensor]) -> None:
        self._step, self._stage, self._trained = step, stage, trained
        self._calls = 0
        self._waits_at: str | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._stream = _side_stream(torch.cuda.current_device())
        self._picks = torch.empty(0)
        self._lr = torch.zeros((), device="cuda")
        self._queued: deque[torch.cuda.Event] = deque()

    def __call__(self, picks: Tensor, lr: float) -> None:
        self._lr.fill_(lr)
        self._calls += 1
        if self._calls <= WARMUP_STEPS:
            self._warm_up(picks)
            return
        if self._calls == WARMUP_STEPS + 1:
            self._capture(picks)
        if self._graph is None:
            self._step(picks, self._lr)
        else:
            self._picks.copy_(picks)
            self._graph.replay()
            self._queued.append(torch.cuda.current_stream().record_event())
            if len(self._queued) > QUEUED_STEPS:
                self._queued.popleft().synchronize()

    def _warm_up(self, picks: Tensor) -> None:
        """On the stream that will be captured, so that the libraries set up their workspaces there.

        It also listens for the step waiting on the device. That would break a capture, which is hard to recover from.
        """
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self._step(picks, self._lr)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        torch.cuda.current_stream().wait_stream(self._stream)
        waits = [each for each in caught if "called a synchronizing" in str(each.message)]
        self._waits_at = f"{waits[0].filename}, line {waits[0].lineno}" if waits else None

    def _capture(self, picks: Tensor) -> None:
        if self._waits_at:
            log.info(EAGER, self._stage, f"it reads from the device at {self._waits_at}")
            return
        self._picks, graph, usual = picks.clone(), torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._step(self._picks, self._lr)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            log.info(EAGER, self._stage, error.__context__ or error)
            torch.cuda.set_stream(usual)  # a failed capture leaves its own stream current
            for parameter in self._trained:
                parameter.grad = None
        else:
            self._graph = graph
            log.info("Stage %s runs as a CUDA graph.", self._stage)
