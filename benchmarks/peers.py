"""What people put together today, on all cores and logging to MLflow.

    python -m benchmarks.peers jax|hydra|optuna COUNT

`jax` and `hydra` run COUNT seeds of a grid, on jax_peer.py and plain_learners.py. They get this
project's sampling and features, and evaluate once against no ground truth, where a sweep evaluates
20 times. `optuna` tries COUNT configurations on the `sr` learners. All store as many metric points.
"""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import sr
from benchmarks import plain_learners
from sweep.model.metrics import METRICS

RANKS, ALPHAS, STEPS = (8, 16, 32, 64), (0.005, 0.01, 0.02, 0.03), 20_480
STORE = "sqlite:///peer.db"
CAR = sr.MountainCar()
TILES = sr.TileCoding(CAR)


def experience(seed: int, steps: int = STEPS) -> tuple[Any, ...]:
    data = sr.sample(CAR, sr.Pumping(CAR), steps, seed)
    return TILES(data.states), TILES(data.next_states), data.terminated, data.truncated


def log(client: Any, params: dict[str, Any], value: float) -> None:
    """MLflow's three calls, for a trial with 20 evaluations."""
    from mlflow.entities import Metric, Param

    run, now = client.create_run("0").info.run_id, int(1e3 * time.time())
    points = [(name, step) for name, m in METRICS.items() if m.curve for step in range(20)]
    metrics = [Metric(name, value, now, step) for name, step in points]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in params.items()])
    client.set_terminated(run)


def _jax_job(rank: int, seed: int) -> list[tuple[dict[str, Any], float]]:
    cores = sorted(os.sched_getaffinity(os.getppid()))
    number = int(multiprocessing.current_process().name.rpartition("-")[2])
    os.sched_setaffinity(0, [cores[number % len(cores)]])  # before JAX counts its threads
    from benchmarks import jax_peer

    data = experience(seed)
    lefts, rights = jax_peer.deferred(*data, rank=rank, gamma=0.99, lambda_=0.9, alphas=[*ALPHAS])()
    return [
        ({"rank": rank, "alpha": alpha, "seed": seed}, float(np.mean(data[0][:1000] @ w @ v.T)))
        for alpha, w, v in zip(ALPHAS, lefts, rights, strict=True)
    ]


def with_jax(client: Any, seeds: int) -> None:
    """A process on each core."""
    jobs = (joblib.delayed(_jax_job)(rank, seed) for rank in RANKS[::-1] for seed in range(seeds))
    for results in joblib.Parallel(-1, return_as="generator_unordered")(jobs):
        for params, value in results:
            log(client, params, value)


def with_hydra(_client: Any, seeds: int) -> None:
    import hydra

    # Since Python 3.14, argparse refuses the lazy help text of Hydra 1.3's command line.
    argparse.ArgumentParser._check_help = lambda *_: None

    @hydra.main(version_base="1.3")
    def job(config: Any) -> None:
        from mlflow import MlflowClient

        phi, after, *ends = experience(config.seed)
        rates = {"rank": config.rank, "alpha": config.alpha, "gamma": 0.99, "lambda_": 0.9}
        left, right = plain_learners.deferred(phi.toarray(), after.toarray(), *ends, **rates)
        log(MlflowClient(STORE), config, float(np.mean(phi[:1000] @ left @ right.T)))

    axes = {"rank": RANKS[::-1], "alpha": ALPHAS, "seed": range(seeds)}
    sweeps = (f"+{key}={','.join(map(str, values))}" for key, values in axes.items())
    sys.argv[1:] = ["-m", "hydra/launcher=joblib", *sweeps]
    job()


def with_optuna(client: Any, budget: int) -> None:
    """Five seeds at rank 16, with Optuna's pruner. The kernels release the GIL, so threads do."""
    import optuna

    truth = sr.ground_truth(CAR, sr.Pumping(CAR), TILES, 0.99)
    seeds = [experience(seed, 20_000) for seed in range(5)]

    def objective(trial: optuna.Trial) -> float:
        alpha = trial.suggest_float("alpha", 1e-4, 1, log=True)
        lambda_, errors = trial.suggest_float("lambda", 0, 1), []
        for seed, data in enumerate(seeds):
            learner = sr.DeferredSR(TILES.n_features, 16, 0.99, lambda_, alpha)
            for first in range(0, 20_000, 1_000):
                learner.update(*(part[first : first + 1_000] for part in data))
                if not (error := truth.errors(learner)["value_error"]) < 1e3:
                    break
            errors.append(error if error < 1e3 else 1e3)
            log(client, {**trial.params, "seed": seed}, errors[-1])
            trial.report(float(np.mean(errors)), seed)
            if errors[-1] == 1e3 or trial.should_prune():
                raise optuna.TrialPruned
        return float(np.mean(errors))

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=1, multivariate=True))
    study.optimize(objective, budget, n_jobs=-1)
    print(study.best_value)


def start_only(_client: Any, _count: int) -> None:
    import ray

    ray.init(address="local", include_dashboard=False)


if __name__ == "__main__":
    from sweep.execution.local import private_environment, scratch_folder
    from sweep.tracking import schema
    from sweep.tracking.location import QUIET_MLFLOW, Location

    with scratch_folder() as home:
        schema.create(Location(STORE, Path("peer.db"), Path()))  # as quickly as a sweep does
        os.environ.update(private_environment(Path(home)) | QUIET_MLFLOW, RAY_TMPDIR=home)
        from mlflow import MlflowClient

        peers = {"jax": with_jax, "hydra": with_hydra, "optuna": with_optuna, "start": start_only}
        peers[sys.argv[1]](MlflowClient(STORE), int(sys.argv[2]))
