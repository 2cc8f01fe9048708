"""Whole sweeps, command to exit, against Ray Tune and Hydra's multirun."""

from benchmarks.commands import timed
from benchmarks.peers import ALPHAS, RANKS
from benchmarks.table import heading, row
from sweep.support.shell import spell

TRIALS, STEPS = 200, 20_000
# A trial of one SVD update between evaluations: next to no work, with every metric still stored.
EMPTY = ["steps=20", "buffer=1", "truth.states=2", "features.tilings=1"]


def ours(trials: int, *words: str) -> float:
    axes = f"rank={spell(RANKS)}", f"alpha={spell(ALPHAS)}"
    return timed("sweep", *axes, f"seeds={trials // len(RANKS) // len(ALPHAS)}", *words).seconds


def main() -> None:
    heading("Sweeps: the peer's seconds over ours")
    added = {}
    for peer, counts in (("tune", (8, 24)), ("hydra", (8, 208))):
        few, many = (timed("benchmarks.peers", peer, count, 0).seconds for count in counts)
        added[peer] = (many - few) / (counts[1] - counts[0])
    own = (ours(808, *EMPTY, "confirm=0") - ours(8, *EMPTY, "confirm=0")) / 800
    figures = ", ".join(f"{name} {1e3 * t:.0f} ms" for name, t in (added | {"ours": own}).items())
    row("each added empty trial", figures, min(added.values()) / own, 3)

    own = ours(TRIALS)
    for peer, least in (("tune", 10), ("hydra", 8)):
        theirs = timed("benchmarks.peers", peer, TRIALS, STEPS).seconds
        row(
            f"{TRIALS} deferred trials, {peer}", f"{theirs:.0f} s, {own:.1f} s", theirs / own, least
        )
