"""The learners against jax_peer.py and plain_learners.py. Times are µs of CPU a step."""

import importlib.util
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import linalg, sparse

import sr
from benchmarks import plain_learners, table
from benchmarks.table import heading, row
from sr.learners.together import learn_together

CAR = sr.MountainCar()
STEPS = 20_480
RANKS = (8, 16, 32, 64, 128)
ALPHAS = [0.001, 0.003, 0.01, 0.03]
CLASSES = {"dense": sr.DenseSR, "deferred": sr.DeferredSR, "incremental": sr.IncrementalSR}


def tiles(n: int) -> sr.TileCoding:
    tilings, side = {100: (4, 5), 1_000: (10, 10), 10_000: (16, 25), 100_000: (10, 100)}[n]
    return sr.TileCoding(CAR, tilings, side)


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The least CPU time of several runs, over all of the process's threads."""
    return table.seconds(work, repeats, time.process_time)


@contextmanager
def _one_core() -> Iterator[None]:
    """XLA starts a thread for each core that it may use. Only Linux can limit those."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if cores:
        os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        if cores:
            os.sched_setaffinity(0, cores)


def _transitions(features: Any, epsilon: float = 0.0) -> tuple[Any, Any, Any, Any]:
    steps = sr.sample(CAR, sr.Pumping(CAR, epsilon), STEPS)
    return features(steps.states), features(steps.next_states), steps.terminated, steps.truncated


def _distance(ours: Any, theirs: Any) -> float:
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def _dense(x: Any) -> Any:
    return x.toarray() if sparse.issparse(x) else x


def _floor(n: int, k: int) -> float:
    """A block's eigenproblem of size 2k and its two (n × k)(k × k) products, in µs a step."""
    rng = np.random.default_rng(0)
    square, factor, rotation = rng.random((2 * k, 2 * k)), rng.random((n, k)), rng.random((k, k))
    gram, out = square @ square.T, np.empty((n, k))
    eigen = seconds(lambda: linalg.lapack.dsyevd(gram), 20)
    return 1e6 * (eigen + 2 * seconds(lambda: np.matmul(factor, rotation, out=out), 20)) / k


def compare(
    work: str,
    name: str,
    features: Any,
    least: float = 0,
    epsilon: float = 0.0,
    singly: bool = False,
    **parameters: Any,
) -> float:
    parameters = {"gamma": 0.99, "lambda_": 0.9, "alpha": 0.01} | parameters
    data, n = _transitions(features, epsilon), features.n_features

    # The plain learners' cost a step is constant, so a whole number of buffers is enough.
    rank = parameters.get("rank", 64)
    count = rank * max((1024 if n <= 1000 else 256 if n <= 10_000 else 64) // rank, 2)
    head, factors = [_dense(part[:count]) for part in data], []
    plain = seconds(lambda: factors.append(getattr(plain_learners, name)(*head, **parameters)), 2)

    learner = CLASSES[name](n, **parameters)
    learner.update(*(part[:count] for part in data))
    expected = head[0][::16] @ factors[0][0] @ factors[0][1].T
    gap = _distance(learner.predict(head[0][::16]), expected)

    calls = [[part[t : t + 1] for part in data] for t in range(4096)] if singly else [data]

    def learn() -> None:
        fresh = CLASSES[name](n, **parameters)
        for call in calls:
            fresh.update(*call)

    plain, ours = 1e6 * plain / count, 1e6 * seconds(learn, 2) / (len(calls) if singly else STEPS)
    floor = f"{_floor(n, rank):.1f}" if name == "deferred" and not singly else "-"
    row(work, f"{plain:9.0f} {ours:9.1f} {floor:>9} {gap:10.0e}", plain / ours, least)
    return float(plain / ours)


def compare_with_jax(rank: int) -> None:
    """A learner's share of the time that four step sizes take together."""
    from benchmarks import jax_peer

    data, count = _transitions(tiles(1000)), 2048
    head = [part[:count] for part in data]
    rates: dict[str, Any] = {"rank": rank, "gamma": 0.99, "lambda_": 0.9}
    peer = jax_peer.deferred(*head, **rates, alphas=ALPHAS)
    left, right = (factors[-1] for factors in peer())
    w, v = plain_learners.deferred(*map(_dense, head), **rates, alpha=ALPHAS[-1])
    gap = _distance(head[0] @ left @ right.T, head[0] @ w @ v.T)
    if not gap < 1e-5:
        raise RuntimeError(f"the JAX peer is {gap:.0e} from the plain learner at rank {rank}")

    def learn() -> None:
        learn_together([sr.DeferredSR(1000, alpha=alpha, **rates) for alpha in ALPHAS], *data)

    theirs = 1e6 * seconds(peer, 2) / count / len(ALPHAS)
    ours = 1e6 * seconds(learn, 3) / STEPS / len(ALPHAS)
    figures = f"{theirs:9.1f} {ours:9.1f} {'':>9} {gap:10.0e}"
    row(f"deferred, tiles, n=1,000, rank {rank}", figures, theirs / ours, 10)


def main() -> None:
    heading(f"{'Four α together':<46} {'JAX':>9} {'ours':>9} {'':>9} {'distance':>10}{'ratio':>13}")
    if importlib.util.find_spec("jax"):
        with _one_core():
            for k in (4, 16, 64):
                compare_with_jax(k)
    else:
        print("  not run: pip install jax")

    heading(f"{'Learners':<46} {'plain':>9} {'ours':>9} {'floor':>9} {'distance':>10}{'ratio':>13}")
    ratios = [
        compare(f"deferred, tiles, n=1,000, rank {k}", "deferred", tiles(1000), 10, rank=k)
        for k in RANKS
    ]
    row("  geometric mean", "", statistics.geometric_mean(ratios), 15)
    for k in RANKS:
        compare(f"deferred, tiles, n=10,000, rank {k}", "deferred", tiles(10_000), 50, rank=k)
    for k in RANKS[:4]:
        compare(f"deferred, RBFs, n=401, rank {k}", "deferred", sr.RadialBasis(CAR, 20), 4, rank=k)
    compare("dense, tiles, n=1,000", "dense", tiles(1000), 400)
    for k in RANKS[:4]:
        compare(f"incremental, tiles, n=1,000, rank {k}", "incremental", tiles(1000), 3, rank=k)
    for k in (8, 32):
        compare(f"one step a call, deferred, rank {k}", "deferred", tiles(1000), 2, 0, True, rank=k)
    compare("one step a call, dense", "dense", tiles(1000), 2, singly=True)

    heading("Sizes with no target")
    for n, k in ((100, 5), (1000, 3), (1000, 47), (100_000, 21)):
        compare(f"deferred, tiles, n={n:,}, rank {k}", "deferred", tiles(n), rank=k)
    cases: list[tuple[str, Any, dict[str, Any]]] = [
        ("λ=0", tiles(1000), {"lambda_": 0.0}),
        ("λ=1", tiles(1000), {"lambda_": 1.0, "alpha": 0.001}),
        ("random policy", tiles(1000), {"epsilon": 1.0}),
        ("one-hot (tied singular values)", sr.OneHot(CAR, 30), {}),
        ("Fourier, n=256", sr.FourierBasis(CAR, 15), {"alpha": 0.0003}),
    ]
    for work, features, changes in cases:
        compare(f"rank 23, {work}", "deferred", features, rank=23, **changes)
        compare(f"dense, {work}", "dense", features, **changes)
