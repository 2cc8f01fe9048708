"""Monte Carlo returns, and their standard errors."""

import numpy as np
import pytest

import sr
from sr import rollouts
from tests.sr.helpers import CAR, FEATURES, Conveyor, dense, gap

ROOM = sr.GridWorld("....\n.#..\n...G")
WANDER = sr.RandomPolicy(ROOM)


class Lottery:
    """One step, which pays 1 with a small chance."""

    n_actions, n_states = 1, 1

    def __init__(self, chance, own=None):
        self.chance, self.own = chance, own

    def step(self, states, actions, rng):
        wins = (self.own or rng).random(len(states)) < self.chance
        return states, 1.0 * wins, np.ones(len(states), bool)


@pytest.mark.parametrize("gamma", [0.5, 0.9])  # at 0.5 most of a return comes after thinning
def test_returns_are_unbiased_and_the_standard_error_is_their_real_error(gamma):
    states = np.repeat(np.flatnonzero(~ROOM.terminal), 150)
    transitions, rewards = ROOM.chain(WANDER)
    theta = sr.exact_sr(transitions, gamma)
    returns = sr.monte_carlo(ROOM, WANDER, states, gamma, rollouts=50, features=sr.OneHot(ROOM))
    errors = returns.values[:, 0] - (theta @ rewards)[states]
    noise = np.linalg.norm(returns.standard_error)
    assert np.linalg.norm(errors) / noise == pytest.approx(1, abs=0.1)
    assert abs(errors.sum()) < 3 * noise
    assert gap(dense(returns.successors).reshape(10, 150, 11).mean(axis=1), theta[:10]) < 0.02


def test_thinned_rollouts_keep_the_whole_weight():
    env = sr.GridWorld("RR")
    returns = sr.monte_carlo(env, sr.RandomPolicy(env), np.array([0]), 0.99)
    assert returns.values[0, 0] == pytest.approx(100, rel=2e-6)


@pytest.mark.parametrize("own", [None, np.random.default_rng(0)])
def test_a_rare_event_is_not_taken_for_determinism(own):
    env, start = Lottery(0.01, own), np.zeros(1, int)
    returns = sr.monte_carlo(env, sr.RandomPolicy(env), start, 1.0, rollouts=10_000)
    assert returns.values[0, 0] == pytest.approx(0.01, abs=0.003)
    assert returns.standard_error[0, 0] == pytest.approx(0.001, rel=0.2)


def test_an_event_that_was_never_seen_leaves_a_standard_error():
    env = Lottery(1e-9)
    returns = sr.monte_carlo(env, sr.RandomPolicy(env), np.zeros(4, int), 0.9)
    assert not returns.values.any() and returns.standard_error.all()
    states = CAR.reset(4, np.random.default_rng(0))
    assert sr.monte_carlo(CAR, sr.Pumping(CAR, 1e-9), states, 0.9).standard_error.all()


def test_sparse_sums_equal_dense_ones(monkeypatch):
    def successors():
        states = CAR.reset(20, np.random.default_rng(0))
        return sr.monte_carlo(
            CAR, sr.Pumping(CAR, 0.5), states, 0.9, features=FEATURES["tiles"]
        ).successors

    through_an_array = successors()
    monkeypatch.setattr(rollouts, "_MOST_DENSE", 0)
    np.testing.assert_allclose(dense(successors()), dense(through_an_array))


def test_an_environment_that_cannot_go_on_after_truncation_is_refused():
    class Tape(Conveyor):
        def step(self, states, actions, rng):
            return super().step(np.arange(3)[states], actions, rng)

    with pytest.raises(ValueError, match="report it as terminated"):
        sr.monte_carlo(Tape(), sr.RandomPolicy(Tape()), np.zeros(1, int), 0.9)
