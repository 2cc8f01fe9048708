from functools import cache

import numpy as np
from scipy import sparse

import sr

CAR = sr.MountainCar()
FEATURES = {
    "tiles": sr.TileCoding(CAR, tilings=5, tiles=6),
    "rbf": sr.RadialBasis(CAR, centers=10),
    "fourier": sr.FourierBasis(CAR, order=5),
}
ALPHA = {"tiles": 0.02, "rbf": 0.01, "fourier": 0.002}
LEARNERS = {
    "dense": lambda n, **rates: sr.DenseSR(n, **rates),
    "deferred": lambda n, **rates: sr.DeferredSR(n, rank=7, **rates),
    "incremental": lambda n, **rates: sr.IncrementalSR(n, rank=7, **rates),
    "lstd": lambda n, **rates: sr.LeastSquaresSR(n, **rates),
}


@cache
def stream(features="tiles", steps=400, seed=0):
    """φ, φ′, terminated and truncated, with both kinds of episode end."""
    data = sr.sample(CAR, sr.Pumping(CAR, 0.2), steps, seed, time_limit=60)
    phi = FEATURES[features]
    return phi(data.states), phi(data.next_states), data.terminated, data.truncated


def dense(x):
    return x.toarray() if sparse.issparse(x) else x


def gap(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def learn(learner, data, cuts=()):
    edges = [0, *sorted(cuts), len(data[2])]
    for i in range(len(edges) - 1):
        learner.update(*(part[edges[i] : edges[i + 1]] for part in data))
    return learner


def tabular_stream(env, policy, steps):
    data, features = sr.sample(env, policy, steps), sr.OneHot(env)
    return features(data.states), features(data.next_states), data.terminated, data.truncated


class Conveyor:
    """Moves through cells 0 to 9, paying `pay` a step. It truncates at 3, and terminates at 9."""

    n_actions, n_states = 1, 10

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, count, rng):
        return np.zeros(count, int)

    def step(self, states, actions, rng):
        return states + 1, np.full(len(states), self.pay), states == 8, states == 2
