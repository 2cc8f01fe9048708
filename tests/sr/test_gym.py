"""Gymnasium environments: their copies, their chance and their truncation."""

import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

import sr
from tests.sr.helpers import dense, gap

FLIPS = {
    "np_random": lambda env: env.np_random.integers(2),
    "space": lambda env: env.action_space.sample(),
    "unseeded space": lambda env: env.observation_space.sample() in (0, 1, 2),
    "generator": lambda env: env.nested["rng"].integers(2),
    "method": lambda env: env.draw() < 0.5,
    "legacy": lambda env: env.legacy.randint(2),
    "python": lambda env: env.python.randrange(2),
}


class Coin(gymnasium.Env):
    """A fair walk from cell 2, which pays 1 on ending in cell 4 and nothing in cell 0."""

    def __init__(self, flip):
        self.observation_space, self.action_space, self.flip = Discrete(6), Discrete(2), flip
        self.legacy, self.python = np.random.RandomState(0), random.Random(0)
        self.draw = np.random.default_rng(0).random

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.action_space.seed(seed)
        self.cell, self.nested = 2, {"rng": np.random.default_rng(seed)}
        return self.cell, {}

    def step(self, action):
        self.cell += 2 * int(FLIPS[self.flip](self)) - 1
        return self.cell, float(self.cell == 4), self.cell in (0, 4), False, {}


class Clock(gymnasium.Env):
    """Pays 1 a step for ever, and truncates after `cut` steps."""

    observation_space, action_space = Discrete(100), Discrete(1)

    def __init__(self, cut=50):
        self.cut = cut

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, 1.0, False, self.time >= self.cut, {}


def values_of_the_start(env, gamma, rollouts):
    starts = env.reset(1, np.random.default_rng(0)).repeat(2)
    returns = sr.monte_carlo(
        env, sr.TablePolicy(np.eye(env.n_actions)[[0] * 100]), starts, gamma, rollouts
    )
    return returns.values[:, 0], returns.standard_error[:, 0]


@pytest.mark.parametrize("flip", FLIPS)
def test_copies_do_not_share_their_luck(flip):
    env = sr.Gym(EnvSpec("Coin-v0", Coin), flip=flip)
    values, errors = values_of_the_start(env, 1.0, 200)
    np.testing.assert_allclose(values, 0.5, atol=0.12)
    np.testing.assert_allclose(errors, 0.5 / np.sqrt(200), rtol=0.05)
    assert values_of_the_start(env, 1.0, 200)[0].tolist() == values.tolist()


def test_a_world_that_cannot_be_made_again_is_refused():
    with pytest.raises(ValueError, match="each time it is made"):
        sr.Gym("FrozenLake-v1", map_name=None)


@pytest.mark.parametrize(
    ("registered", "options"), [(None, {"cut": 5}), (None, {"max_episode_steps": 5}), (5, {})]
)
def test_truncation_ends_the_episode_but_not_the_value(registered, options):
    env = sr.Gym(EnvSpec("Clock-v0", Clock, max_episode_steps=registered), **options)
    data = sr.sample(env, sr.RandomPolicy(env), 10)
    assert data.states.tolist() == [0, 1, 2, 3, 4] * 2
    assert np.flatnonzero(data.truncated).tolist() == [4, 9] and not data.terminated.any()
    held_out = sr.on_policy_states(env, sr.RandomPolicy(env), 50, 0)
    assert set(env.observe(held_out)) == {0, 1, 2, 3, 4}
    values, errors = values_of_the_start(env, 0.8, 2)
    np.testing.assert_allclose(values, 5, rtol=1e-5)
    assert not errors.any()


def test_the_time_limit_replaces_that_of_gymnasiums_own_environments():
    for options, length in [({}, 250), ({"max_episode_steps": 7}, 7)]:
        env = pickle.loads(pickle.dumps(sr.Gym("MountainCar-v0", **options)))
        data = sr.sample(env, sr.RandomPolicy(env), 250, time_limit=250)
        assert data.truncated.argmax() + 1 == length


def test_returns_agree_with_the_lakes_own_transition_table():
    env = sr.Gym("FrozenLake-v1")
    starts = env.reset(2, np.random.default_rng(0))
    p, r = np.zeros((16, 16)), np.zeros(16)
    for state, actions in starts[0].env.P.items():
        for chance, after, reward, ended in (x for outcomes in actions.values() for x in outcomes):
            p[state, after] += chance / 4 * (not ended)
            r[state] += chance / 4 * reward
    theta = sr.exact_sr(p, 0.99)
    returns = sr.monte_carlo(env, sr.RandomPolicy(env), starts, 0.99, 1000, features=sr.OneHot(env))
    assert gap(dense(returns.successors), theta[[0, 0]]) < 0.06
    assert (abs(returns.values - theta[0] @ r) < 3 * returns.standard_error).all()
    assert (returns.standard_error < 0.005).all()
