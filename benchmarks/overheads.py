"""What a sweep costs besides learning."""

import resource
import sys
import tempfile

from benchmarks.commands import timed
from benchmarks.table import heading, row
from sweep.config.plan import make_plan
from sweep.config.request import parse


def whole_trial(tiles: int) -> None:
    """Print a trial's µs a step and this process's peak MB."""
    from sweep.trials.running import run_trials
    from sweep.trials.worlds import world_of

    plan = make_plan(parse([f"features.tiles={tiles}", "seeds=1"]))
    (result,) = run_trials(plan.trials, world_of(plan.trials[0], plan.kit).truth(), plan.kit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(result.metrics["update_us"][-1][1], peak)


def main() -> None:
    heading("Overheads")
    row("--help, seconds", "", min(timed("sweep", "--help").seconds for _ in range(3)), most=0.5)
    for word in ("rnak=8", "rank=1001"):
        quickest = min(timed("sweep", "+grid", word, status=2).seconds for _ in range(3))
        row(f"refusing {word}, seconds", "", quickest, most=1)

    with tempfile.TemporaryDirectory() as cache:
        cold = timed("sweep", "+grid=smoke", SR_CACHE_DIR=cache).seconds
    smoke = min(timed("sweep", "+grid=smoke").seconds for _ in range(2))
    start = min(timed("benchmarks.peers", "start", 0).seconds for _ in range(2))
    figures = f"{smoke:.1f} s, {start:.1f} s"
    row("smoke / importing MLflow and starting Ray", figures, smoke / start, most=2)
    row("first compilation, seconds", f"smoke {cold:.1f} s cold", cold - smoke, most=20)

    small, large = (timed("benchmarks.overheads", tiles) for tiles in (10, 100))
    (small_us, _), (large_us, peak) = (map(float, [*t.marks][-1].split()) for t in (small, large))
    row("n=100,000, rank 32: a whole trial, GB", f"{large.seconds:.0f} s", peak / 1e3, most=1)
    figures = f"{large_us:.1f} µs, {small_us:.1f} µs"
    row("  time a step / that at n=1,000", figures, large_us / small_us, most=100)


if __name__ == "__main__":
    whole_trial(int(sys.argv[1]))
