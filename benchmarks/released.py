"""Whole commands against version 0.1.0, which git's history holds."""

import subprocess
import tempfile

from benchmarks.commands import ROOT, timed
from benchmarks.table import heading, row

REVISION = "24dcbef"
GRIDS = (
    "+grid",
    "+grid env=four_rooms gamma=0.95 alpha=0.03,0.1,0.3 seeds=3",
    "features=rbf learner=deferred,dense rank=8,24 alpha=0.003,0.01,0.03,0.06 seeds=4",
)
TRUTH = (
    "import sr; e = sr.MountainCar(); sr.ground_truth(e, sr.RandomPolicy(e), sr.TileCoding(e), .99)"
)


def main() -> None:
    heading(f"The seconds of commit {REVISION} over today's")
    with tempfile.TemporaryDirectory() as old:
        subprocess.run(
            f"git archive {REVISION} | tar -x -C {old}", shell=True, cwd=ROOT, check=True
        )
        versions = {"PYTHONPATH": old}, {}
        for version in versions:  # so that neither pays for compilation
            timed("sweep", "+grid=smoke", **version)
        for grid in GRIDS:
            # Old, new, new, old: a shared machine's speed drifts over minutes.
            a, b, c, d = (
                timed("sweep", *grid.split(), **version).seconds
                for version in (*versions, *versions[::-1])
            )
            then, now = (a + d) / 2, (b + c) / 2
            row(grid[:44], f"{then:.1f} s, {now:.1f} s", then / now, 1.5)
        once = "timeit", "-n1", "-r1", TRUTH
        then, now = (timed(*once, **version).seconds for version in versions)
        row("ground truth for policy=random", f"{then:.1f} s, {now:.1f} s", then / now, 5)
