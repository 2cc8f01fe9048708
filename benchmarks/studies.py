"""Each study at ten times its usual size."""

from benchmarks.commands import timed
from benchmarks.table import heading, row
from sweep.model.bundled import bundled
from sweep.studies import catalogue


def main() -> None:
    heading("Studies: the time at ten times the size over the usual time")
    for name in bundled("study"):
        key = "truth.states" if name == "spectrum" else "steps"
        larger = f"{key}={10 * catalogue.plan(name, []).axes[key][0]}"
        # One seed, because seeds only repeat the work.
        usual, large = (
            timed("sweep", "study", name, "seeds=1", *x).seconds for x in ([], [larger])
        )
        row(f"{name}, {larger}", f"{large:.1f} s, {usual:.1f} s", large / usual, most=11)
