"""Printing one measured row against its target."""

import time
from collections.abc import Callable


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def row(work: str, figures: str, value: float, least: float = 0, most: float = 0) -> None:
    target = f"≥ {least:g}" if least else f"≤ {most:g}" if most else ""
    met = value >= least if least else value <= most
    verdict = "" if not target else "met" if met else "MISSED"
    print(f"  {work:<44} {figures:<44} {value:>8.3g}  {target:<7}{verdict}", flush=True)


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)
