"""The processor time that this process may really use."""

import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that it may run on, capped by a container's quota, which neither Python nor PyTorch looks at."""
    cores = os.process_cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2 and v1
        if (CGROUP / files[0]).exists():
            quota, period = " ".join((CGROUP / name).read_text() for name in files).split()
            if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
