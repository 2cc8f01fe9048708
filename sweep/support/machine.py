"""What this process may use."""

from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    import joblib  # slow to import

    return int(joblib.cpu_count())  # unlike Ray's count, this heeds taskset as well as cgroups


def memory(cgroups: Path = _CGROUPS, membership: Path = Path("/proc/self/cgroup")) -> int:
    """The machine's bytes, or the limit of the container or Slurm job that we are in."""
    limits = [psutil.virtual_memory().total]
    for line in membership.read_text().splitlines() if membership.exists() else ():
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group in (own, *own.parents):
            for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
                if (cgroups / file).exists() and (text := (cgroups / file).read_text().strip()):
                    limits += [int(text)] if text.isdigit() else []
    return min(limits)
