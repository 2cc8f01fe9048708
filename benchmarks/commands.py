"""Timing whole commands, from start to exit."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the process itself, without its children
    cpu: float  # the seconds of the process itself, as of its last line
    marks: dict[str, float]  # when each line of output appeared

    def until(self, text: str) -> float:
        return next(at for line, at in self.marks.items() if text in line)


def timed(*words: object, folder: str | None = None, status: int = 0, **env: str) -> Timing:
    """Run `python -m WORDS` in `folder`, by default a new one."""
    with tempfile.TemporaryDirectory() as fresh:
        started, marks, peak, cpu = time.perf_counter(), {}, 0.0, 0.0
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, words)],
            cwd=folder or fresh,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for line in process.stdout or ():
            marks[line] = time.perf_counter() - started
            with suppress(OSError, StopIteration, psutil.Error):
                cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = int(next(x for x in lines if x.startswith("VmHWM")).split()[1]) / 1e3
        if process.wait() != status:
            raise RuntimeError("".join(marks))
        return Timing(time.perf_counter() - started, peak, cpu, marks)
