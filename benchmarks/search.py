"""Races against full grids, and TPE against a fine grid and against Optuna alone.

Set SR_BENCH_OUTPUT to a results folder, to keep the full grids for the next time.
"""

import contextlib
import io
import os
import tempfile
from dataclasses import replace

import numpy as np

from benchmarks.commands import timed
from benchmarks.table import heading, row
from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.reporting.answer import Answer
from sweep.search.race import race
from sweep.service.sweeping import run_sweep
from sweep.tracking.ledger import Ledger
from sweep.tracking.store import Store

SPACE = (
    "rank=16",
    "alpha=tag(log,interval(1e-4,1))",
    "lambda=interval(0,1)",
    "search=tpe",
    "budget=48",
)
FINE = "rank=16", "lambda=0,0.3,0.5,0.7,0.8,0.9,0.95", "alpha=logspace(0.003,0.15,10)"
_REPLAYS = 25


def _swept(folder: str, *words: str) -> Answer:
    with contextlib.redirect_stdout(io.StringIO()):
        return run_sweep(make_plan(parse([*words, "confirm=0", f"output={folder}"])), as_step=True)


def _race(folder: str, where: str, seeds: int, most: float) -> None:
    words = "+grid", where, f"seeds={seeds}"
    full, raced = _swept(folder, *words), _swept(folder, *words, "search=race")
    loss = max(
        (ours.best_of_cells().value_error.to_numpy() / best.best_of_cells().value_error).max()
        for ours, best in zip(raced.problems, full.problems, strict=True)
    )
    counts = f"{len(raced.trials):,} of {len(full.trials):,}"
    row(
        f"race, {where}, {seeds} seeds: share",
        counts,
        len(raced.trials) / len(full.trials),
        most=most,
    )
    row("  the worst cell's pick / its best", "", loss, most=1.02)


def _shuffled(folder: str, where: str, seeds: int) -> None:
    """The race again on stored trials, with other seeds of the 20 and in other orders."""
    plan, rng = make_plan(parse(["+grid", where, f"output={folder}"])), np.random.default_rng(0)
    with Store(plan.options) as store:
        results = Ledger.read(store).results
    orders = (rng.permutation(20)[:seeds].tolist() for _ in range(_REPLAYS))
    ran = sum(len(r.trials) for order in orders for r in race(replace(plan, seeds=order), results))
    row(f"  {seeds} seeds, shuffled: mean share", "", ran / _REPLAYS / seeds / len(plan.configs))


def main() -> None:
    heading("Search")
    own, peer = timed("sweep", *SPACE).seconds, timed("benchmarks.peers", "optuna", 48).seconds
    row("Optuna on the sr learners / search=tpe", f"{peer:.1f} s, {own:.1f} s", peer / own, 2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.environ.get("SR_BENCH_OUTPUT", scratch)
        for where in ("env=mountain_car", "env=four_rooms", "features=rbf"):
            _race(folder, where, 5, 0.45)
            _race(folder, where, 20, 0.2)
            for seeds in (5, 20):
                _shuffled(folder, where, seeds)
        best = _swept(folder, *FINE).problems[0].winner.value_error
        found = [_swept(folder, *SPACE, f"sampler_seed={seed}") for seed in range(1, 6)]
        ratios = [answer.problems[0].winner.value_error / best for answer in found]
        figures = f"{best:.2f}: " + ", ".join(f"{ratio:.3f}" for ratio in ratios)
        row("sampler seeds within 5% of a 7 × 10 grid", figures, sum(r <= 1.05 for r in ratios), 3)
