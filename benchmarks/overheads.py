"""What a sweep costs besides learning."""

import os
import resource
import sys
import tempfile

from benchmarks import peers
from benchmarks.commands import timed
from benchmarks.table import heading, row, seconds
from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.tracking.location import QUIET_MLFLOW
from sweep.trials import worker


def _three_calls() -> float:
    os.environ.update(QUIET_MLFLOW, MLFLOW_LOGGING_LEVEL="ERROR")
    from mlflow import MlflowClient

    with tempfile.TemporaryDirectory() as folder:
        client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
        params, points = make_plan(parse([])).configs[0].settings, peers.trial(0, 0, 0, 0)
        return seconds(lambda: [peers.log(client, "0", params, points) for _ in range(50)]) / 50


def _besides_the_learner(*words: str) -> float:
    trials = sorted(make_plan(parse(words)).trials, key=lambda trial: trial.seed)
    truth = worker.compute_truth(trials[0].config)
    worker.run_trial(trials[0]._replace(seed=99), truth)
    results = []
    total = seconds(lambda: results.extend(worker.run_trial(trial, truth) for trial in trials))
    learning = sum(step * us / 1e6 for r in results for step, us in r.metrics["update_us"][-1:])
    return (total - learning) / len(trials)


def _ray_task() -> float:
    from sweep.execution.cluster import Cluster

    plan = make_plan(parse(["seeds=300", "steps=1", "rank=1", "truth.states=1", "workers=1"]))
    cluster = Cluster(plan.options, print)
    cluster.start()
    through_ray = seconds(lambda: list(cluster.run(plan.trials[:1], {})), 2)
    through_ray = seconds(lambda: list(cluster.run(plan.trials, {}))) - through_ray
    cluster.close()
    truth = worker.compute_truth(plan.configs[0])
    direct = seconds(lambda: [worker.run_trial(trial, truth) for trial in plan.trials])
    return max(through_ray - direct, 0.0) / len(plan.trials)


def whole_trial(tiles: int) -> None:
    """Print a trial's µs a step and this process's peak MB."""
    (trial,) = make_plan(parse([f"features.tiles={tiles}", "seeds=1"])).trials
    result = worker.run_trial(trial, worker.compute_truth(trial.config))
    print(
        result.metrics["update_us"][-1][1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    )


def main() -> None:
    heading("Overheads")
    row("--help, seconds", "", min(timed("sweep", "--help").seconds for _ in range(3)), most=0.5)
    for word in ("rnak=8", "rank=1001"):
        quickest = min(timed("sweep", "+grid", word, status=2).seconds for _ in range(3))
        row(f"refusing {word}, seconds", "", quickest, most=1)

    with tempfile.TemporaryDirectory() as cache:
        cold = timed("sweep", "+grid=smoke", SR_CACHE_DIR=cache).seconds
    smoke = min(timed("sweep", "+grid=smoke").seconds for _ in range(2))
    start = min(timed("benchmarks.peers", "start", 0, 0).seconds for _ in range(2))
    row(
        "smoke / importing MLflow and starting Ray",
        f"{smoke:.1f} s, {start:.1f} s",
        smoke / start,
        most=2,
    )
    row("first compilation, seconds", f"smoke {cold:.1f} s cold", cold - smoke, most=20)

    ray, calls = _ray_task(), _three_calls()
    # As many trials a seed as a worker of the default grid has.
    shared = "alpha=logspace(0.003,0.03,24)"
    for work, words, most in (
        ("a trial besides its learner / three calls", [shared], 2),
        ("  if no other trial shares its seed", ["seeds=11"], 0),
        ("  for the dense learner", ["learner=dense", shared], 0),
    ):
        own = _besides_the_learner(*words)
        figures = f"{1e3 * own:.0f} ms + Ray {1e3 * ray:.1f} ms, {1e3 * calls:.0f} ms"
        row(work, figures, (own + ray) / calls, most=most)

    small, large = (timed("benchmarks.overheads", tiles) for tiles in (10, 100))
    (small_us, _), (large_us, peak) = (map(float, [*t.marks][-1].split()) for t in (small, large))
    row("n=100,000, rank 32: a whole trial, GB", f"{large.seconds:.0f} s", peak / 1e3, most=1)
    row(
        "  time a step / that at n=1,000",
        f"{large_us:.1f} µs, {small_us:.1f} µs",
        large_us / small_us,
        most=100,
    )


if __name__ == "__main__":
    whole_trial(int(sys.argv[1]))
