"""Settings for a process that does nothing but train or predict. A program that embeds cltui gets none of them."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from contextlib import suppress
from typing import NoReturn

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    gc.set_threshold(20_000)  # at the default, an eighth of PyTorch's import goes on looking for garbage
    # glibc hands a step's activations back to the system, and then pays a page fault for each page at the next.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)


def exit_now(code: int) -> NoReturn:
    """Exit handlers run, but PyTorch's modules are not taken apart one by one, which is slow and serves nothing."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
