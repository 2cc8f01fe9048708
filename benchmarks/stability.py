"""How often a trial's verdict disagrees with a run five times longer.

The longer run is judged without the rule under test. It is unstable if its SR error reaches 10, or
lies above that of predicting zero over most of its last fifth.
"""

import contextlib
import io
import tempfile

import pandas as pd

import sweep
from benchmarks.table import heading, row

GRID = {
    "learner": ["deferred", "dense"],
    "rank": [4, 16],
    "lambda": [0, 0.5, 0.9],
    "gamma": [0.9, 0.99],
}
CASES = {
    "tiles": {"alpha": [0.001, 0.01, 0.03, 0.05, 0.07, 0.1, 0.14, 0.3]},
    "RBFs": {"features": "rbf", "alpha": [0.001, 0.01, 0.03, 0.06, 0.1, 0.15, 0.25, 0.5]},
    "four rooms": {"env": "four_rooms", "alpha": [0.003, 0.03, 0.1, 0.2, 0.3, 0.5, 0.8, 1.2]},
}


def _curves(case: dict[str, object], steps: int) -> pd.core.groupby.DataFrameGroupBy:
    settings = {**GRID, "steps": steps, "truth.states": 200, "seed": 1, "confirm": 0}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        sweep.run(settings, points=[case], output=folder)
        return sweep.load(folder, curves=True).groupby([*GRID, "alpha"], dropna=False)


def main() -> None:
    heading("Stability: verdicts at 20,000 steps against runs of 100,000")
    for name, case in CASES.items():
        called = _curves(case, 20_000).outcome.first() == "diverged"
        long = _curves(case, 100_000)
        stopped = long.diverged_reason.first().fillna("").str.match("running away|overflow")
        unstable = stopped | long.sr_error.agg(lambda curve: curve.tail(4).median() > 1)
        for work, wrong, among in (
            ("false alarms", called, ~unstable),
            ("misses", ~called, unstable),
        ):
            row(f"{name}: {work}", f"{(wrong & among).sum()} of {among.sum()}", wrong[among].mean())
