"""Learners that dawdle or misbehave, in workers only."""

import os
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import sr


def in_worker():
    return "default_worker" in sys.argv[0]


class Slow(sr.DeferredSR):
    def diagnostics(self):
        time.sleep(0.3 * (self.steps == 300 and in_worker()))
        return super().diagnostics()


class Faulty(sr.DeferredSR):
    """Raises or dies for as long as a file called `cured` is missing from the working folder."""

    def __init__(self, *args, fault: str = "none", **kwargs):
        super().__init__(*args, **kwargs)
        if in_worker() and not Path("cured").exists():
            if fault == "raises":
                raise RuntimeError("the sky fell \udcff")
            if fault == "dies":
                os._exit(1)


def most_threads():
    return max(pool["num_threads"] for pool in threadpool_info())


class Threads(sr.DenseSR):
    def diagnostics(self):
        return {"threads": most_threads()}


class NoPredict:
    def update(self, phi, phi_next, terminated, truncated): ...


class Buggy:
    n_features = 2

    def __call__(self, states):
        return statse  # noqa: F821


class Talkative(sr.DenseSR):
    def diagnostics(self):
        return {"effective_rank": 3.7, "rank": 3.0, "diverged": 0.0, "value_error": -1, "a b": "x"}


class Paid(sr.MountainCar):
    def __init__(self, bonus: dict | None = None, label="", inner=None, slippery=True):
        super().__init__()
        self.bonus, self.label, self.inner, self.slippery = bonus, label, inner, slippery


class Stuck(sr.DenseSR):
    def diagnostics(self):
        time.sleep(3600 * (self.alpha == 0.02))
        return {}


class Greedy(sr.DenseSR):
    def diagnostics(self):
        if self.alpha == 0.02:
            self.ballast = np.ones(int(3e9) // 8)
            time.sleep(30)
        return {}


class Unseeded(sr.DenseSR):
    def values(self, phi, rewards):
        return super().values(phi, rewards) + np.random.default_rng().random()


class RandomFeatures:
    n_features = 12

    def __init__(self, seed=None):
        self.mixing = np.random.default_rng(seed).normal(0, [[3], [30]], (2, self.n_features))

    def __call__(self, states):
        return np.cos(states @ self.mixing)


class FeaturesOfTheProcess(RandomFeatures):
    def __init__(self):
        super().__init__(os.getpid())


class Optimist(sr.DenseSR):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.set_state(self.get_state() | {"theta": 10 * np.eye(self.n_features)})


class OwnRate(sr.DenseSR):
    def __init__(self, n_features, gamma, rate: float = 0.1):
        super().__init__(n_features, gamma, 0.9, rate)


class Buffered(RandomFeatures):
    def __call__(self, states):
        self.out = (
            self.out
            if len(getattr(self, "out", ())) == len(states)
            else np.empty((len(states), 12))
        )
        return np.cos(states @ self.mixing, out=self.out)


class Tolled(sr.MountainCar):
    def __init__(self, path: str):
        super().__init__()
        self.toll = float(Path(path).read_text())

    def step(self, states, actions, rng=None):
        after, rewards, ended = super().step(states, actions, rng)
        return after, self.toll * rewards, ended


class SlowTiles(sr.TileCoding):
    def __call__(self, states):
        time.sleep(0.5 * (len(states) == 77))
        return super().__call__(states)


class Refusing(sr.DenseSR):
    def diagnostics(self):
        raise ValueError("never")
