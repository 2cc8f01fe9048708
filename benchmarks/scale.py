"""How time grows: 10,000 short trials against 1,000."""

import tempfile
from pathlib import Path

from benchmarks.commands import Timing, timed
from benchmarks.table import heading, row, seconds

SHORT = [
    "rank=2,4,6,8", "lambda=range(0,1,0.2)", "steps=200", "evaluations=4", "truth.states=50",
    "features.tilings=3",
]  # fmt: skip


def _measure(trials: int) -> tuple[dict[str, float], Timing, Timing, float]:
    import sweep

    grid = [*SHORT, f"alpha=logspace(0.001,3,{trials // 200})", "seeds=10"]
    with tempfile.TemporaryDirectory() as folder:
        first, again = (timed("sweep", *grid, folder=folder) for _ in range(2))
        times = {"sweep": first.seconds, "rerun": again.seconds}
        for words in ("report", "export x.csv", "export x.csv --curves"):
            times[words] = timed("sweep", *words.split(), folder=folder).seconds
        times["sweep.load"] = seconds(lambda: sweep.load(f"{folder}/results"), 2)
        size = Path(folder, "results/report.html").stat().st_size
    return times, first, again, size / 1e6


def main() -> None:
    heading("Scale: the time for 10,000 trials over that for 1,000")
    (small, *_), (large, first, again, size) = _measure(1_000), _measure(10_000)
    for work in small:
        row(work, f"{large[work]:.1f} s, {small[work]:.1f} s", large[work] / small[work], most=11)
    row("driver memory, GB", "", first.megabytes / 1e3, most=1)
    row("finding nothing to do, seconds", "", again.until("0 to run"), most=30)
    row("report, seconds", "", large["report"], most=60)
    row("report, MB", "", size, most=10)
