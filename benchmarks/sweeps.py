"""Whole sweeps, command to exit, against JAX and against Hydra's multirun."""

from benchmarks.commands import timed
from benchmarks.peers import ALPHAS, RANKS, STEPS
from benchmarks.table import heading, row
from sweep.support.shell import overrides

SEEDS = 4


def main() -> None:
    heading(f"{len(RANKS) * len(ALPHAS) * SEEDS} deferred trials: the peer's seconds over ours")
    axes = overrides({"rank": RANKS, "alpha": ALPHAS, "steps": [STEPS], "seeds": [SEEDS]})
    own = timed("sweep", *axes).seconds
    for peer, work in (("jax", "JAX, a process a core"), ("hydra", "Hydra, with joblib")):
        theirs = timed("benchmarks.peers", peer, SEEDS).seconds
        row(work, f"{theirs:.0f} s, {own:.1f} s", theirs / own, 10)
