"""What people use today: Ray Tune and Hydra's multirun, on the plain learners.

    python -m benchmarks.peers tune|hydra TRIALS STEPS

The peers get this project's sampling and features, and evaluate once, where a sweep evaluates 20
times. With STEPS=0 a trial does no work. All store the same number of metric points.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import sr
from benchmarks import plain_learners
from sweep.model.result import CURVES

RANKS, ALPHAS = (8, 16, 32, 64), (0.01, 0.03)
STORE = "sqlite:///peer.db"


def trial(rank: int, alpha: float, seed: int, steps: int) -> list[dict[str, float]]:
    value = 1.0
    if steps:
        env = sr.MountainCar()
        features, data = sr.TileCoding(env), sr.sample(env, sr.Pumping(env), steps, seed)
        phi, after = features(data.states).toarray(), features(data.next_states).toarray()
        left, right = plain_learners.deferred(
            phi, after, data.terminated, data.truncated,
            rank=rank, gamma=0.99, lambda_=0.9, alpha=alpha,
        )  # fmt: skip
        value = float(np.mean(phi[:1000] @ left @ right.T))
    return [dict.fromkeys([*CURVES, "other"], value)] * 20


def log(
    client: Any, experiment: str, params: dict[str, Any], points: list[dict[str, float]]
) -> None:
    """MLflow's three calls."""
    from mlflow.entities import Metric, Param

    run, now = client.create_run(experiment).info.run_id, int(1e3 * time.time())
    metrics = [
        Metric(k, v, now, step) for step, point in enumerate(points) for k, v in point.items()
    ]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in params.items()])
    client.set_terminated(run)


def with_tune(seeds: int, steps: int) -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    def train(config: dict[str, Any]) -> None:
        for point in trial(**config, steps=steps):
            tune.report(point)

    axes = {"rank": RANKS, "alpha": ALPHAS, "seed": range(seeds)}
    space = {key: tune.grid_search(list(values)) for key, values in axes.items()}
    callback = MLflowLoggerCallback(STORE, experiment_name="peer")
    run = tune.RunConfig(storage_path=str(Path.cwd()), callbacks=[callback], verbose=0)
    results = tune.Tuner(train, param_space=space, run_config=run).fit()
    assert not results.errors


def with_hydra(seeds: int, steps: int) -> None:
    import hydra
    from mlflow import MlflowClient

    client = MlflowClient(STORE)
    experiment = client.create_experiment("peer")

    @hydra.main(version_base="1.3")
    def job(config: Any) -> None:
        log(client, experiment, config, trial(**config, steps=steps))

    axes = {"rank": RANKS, "alpha": ALPHAS, "seed": range(seeds)}
    sys.argv[1:] = ["-m", *(f"+{k}={','.join(map(str, values))}" for k, values in axes.items())]
    job()


def start_only(_seeds: int, _steps: int) -> None:
    import mlflow  # noqa: F401
    import ray

    ray.init(address="local", include_dashboard=False)


if __name__ == "__main__":
    from sweep.execution.local import private_environment, scratch_folder
    from sweep.tracking.location import QUIET_MLFLOW

    with scratch_folder() as home:
        os.environ.update(private_environment(Path(home)) | QUIET_MLFLOW, RAY_TMPDIR=home)
        peer = {"tune": with_tune, "hydra": with_hydra, "start": start_only}[sys.argv[1]]
        peer(int(sys.argv[2]) // (len(RANKS) * len(ALPHAS)), int(sys.argv[3]))
