"""The trainer as a process of its own, as `cltui.runs.claim.launch` starts it."""

import faulthandler
import sys
from pathlib import Path

from cltui.engine.process import exit_now, tune_memory
from cltui.engine.session import train
from cltui.runs.claim import Claim
from cltui.runs.folder import RunFolder

if __name__ == "__main__":
    faulthandler.enable()
    tune_memory()
    path, descriptor, device, *moved_data = sys.argv[1:]
    claim = Claim(RunFolder(Path(path)), int(descriptor), *map(Path, moved_data))
    exit_now(train(claim, device).exit_code or 0)
