"""How time grows: 100,000 short trials against 10,000."""

import tempfile
from pathlib import Path

from benchmarks.commands import Timing, timed
from benchmarks.table import heading, row, seconds
from sweep.support.environment import environment
from sweep.tracking.location import QUIET_MLFLOW

SHORT = [
    "rank=2,4,6,8", "lambda=range(0,1,0.2)", "steps=200", "evaluations=4", "truth.states=50",
    "features.tilings=3",
]  # fmt: skip


def _search_runs(folder: str) -> None:
    with environment(QUIET_MLFLOW):
        from mlflow import MlflowClient

    client, token = MlflowClient(f"sqlite:///{folder}/results/mlflow.db"), None
    while token := client.search_runs(["1"], "tags.kind = 'trial'", page_token=token).token:
        pass


def _reading(folder: str, grid: list[str]) -> None:
    """Each the better of two, one after the other."""
    import sweep

    theirs, load = (
        seconds(lambda: _search_runs(folder), 2),
        seconds(lambda: sweep.load(f"{folder}/results"), 2),
    )
    row("search_runs / sweep.load", f"{theirs:.1f} s, {load:.2f} s", theirs / load, 10)
    idle = min(timed("sweep", *grid, folder=folder).until("0 to run") for _ in range(2))
    row("search_runs / finding nothing to do", f"{theirs:.1f} s, {idle:.2f} s", theirs / idle, 10)


def _measure(trials: int) -> tuple[dict[str, Timing], float]:
    grid = [*SHORT, f"alpha=logspace(0.001,3,{trials // 200})", "seeds=10"]
    with tempfile.TemporaryDirectory() as folder:
        times = {name: timed("sweep", *grid, folder=folder) for name in ("sweep", "rerun")}
        for words in ("report", "export x.csv --curves"):
            times[words] = timed("sweep", *words.split(), folder=folder)
        if trials == 10_000:
            _reading(folder, grid)
        return times, Path(folder, "results/report.html").stat().st_size / 1e6


def main() -> None:
    heading("Scale: reading 10,000 trials, and the time for 100,000 over that for 10,000")
    (small, _), (large, size) = _measure(10_000), _measure(100_000)
    for work, (many, *_) in large.items():
        few = small[work].seconds
        row(work, f"{many:.1f} s, {few:.1f} s", many / few, most=11)
    row("driver memory, GB", "", max(t.megabytes for t in large.values()) / 1e3, most=1.5)
    row("report of 10,000 configurations, MB", "", size, most=10)
