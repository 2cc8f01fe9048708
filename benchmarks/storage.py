"""What a trial costs the driver, against MLflow's three calls, and how busy it keeps a cluster.

Set SR_BENCH_POSTGRES to the URI of an empty database to measure that too.
"""

import os
import tempfile
import time
from pathlib import Path

import sr
from benchmarks import peers
from benchmarks.commands import timed
from benchmarks.table import heading, row, seconds
from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.support.environment import environment
from sweep.tracking.location import QUIET_MLFLOW

SHORT = [
    "rank=2,4", "lambda=0,0.5", "alpha=logspace(0.001,0.03,5)", "steps=200", "truth.states=50",
    "features.tilings=3", "confirm=0",
]  # fmt: skip
CONFIGS, WORKERS, NAP = 20, 32, 0.25


class Napper(sr.DenseSR):
    """Sleeps once a trial, and says when it woke."""

    def diagnostics(self) -> dict[str, float]:
        time.sleep(NAP)
        return {"woke": time.time()}


def _client(uri: str) -> object:
    with environment(QUIET_MLFLOW):
        from mlflow import MlflowClient

    return MlflowClient(uri)


def _added_trial(name: str, uri: str | None) -> None:
    """The difference between a small sweep and a large one."""
    with tempfile.TemporaryDirectory() as folder:
        uri = uri or f"sqlite:///{folder}/mlflow.db"
        _, few, many = (
            timed("sweep", *SHORT, f"seeds={count}", f"tracking_uri={uri}", f"experiment=e{count}")
            for count in (2, 10, 210)
        )
        added, client = CONFIGS * 200, _client(uri)
        wall, cpu = (many.seconds - few.seconds) / added, (many.cpu - few.cpu) / added
        params, before = make_plan(parse([])).configs[0].settings, time.process_time()
        calls = seconds(lambda: [peers.log(client, dict(params), 1.0) for _ in range(100)]) / 100
        calls_cpu = (time.process_time() - before) / 100
    row(
        f"{name}: wall time of an added trial",
        f"{1e3 * calls:.1f} ms, {1e3 * wall:.2f} ms",
        calls / wall,
        5,
    )
    row(
        f"{name}: the driver's CPU for it",
        f"{1e3 * calls_cpu:.1f} ms, {1e3 * cpu:.2f} ms",
        calls_cpu / cpu,
        10,
    )


def _busy_share() -> None:
    """From the first wake to the last, once the workers' processes have started."""
    import sweep
    from sweep.execution.cluster import Cluster
    from sweep.support import machine

    usual, machine.cores = machine.cores, lambda: WORKERS  # they only sleep
    cluster = Cluster()
    cluster.start()
    machine.cores = usual
    napping = [{"learner": "benchmarks.storage.Napper", "alpha": 0.001 * i} for i in range(1, 17)]
    words = "steps=20", "evaluations=1", "truth.states=5", "features.tilings=1", "features.tiles=3"
    for seeds in (60, 150):  # the first starts the workers
        with tempfile.TemporaryDirectory() as folder:
            woke = sweep.run(
                *words, points=napping, seeds=seeds, confirm=0, output=Path(folder)
            ).woke
    cluster.close()
    share = len(woke) * NAP / (WORKERS * (woke.max() - woke.min() + NAP))
    row(f"{WORKERS} workers whose trials sleep {NAP} s: busy", f"{len(woke):,} trials", share, 0.9)
    early, late = woke.quantile([0.25, 0.75])
    row("  over the middle half of the trials", "", len(woke) / 2 * NAP / WORKERS / (late - early))


def main() -> None:
    heading("Storage: MLflow's three calls over ours")
    _added_trial("SQLite", None)
    if uri := os.environ.get("SR_BENCH_POSTGRES"):
        _added_trial("PostgreSQL", uri)
    _busy_share()
