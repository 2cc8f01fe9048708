"""Reward weights, by each way of fitting them."""

import tracemalloc

import numpy as np
import pytest

import sr
from sr import regression
from tests.sr.helpers import CAR, gap

STATES = sr.sample(CAR, sr.Pumping(CAR), 20_000).states


@pytest.mark.parametrize("tiles", [6, 60])  # solved directly, and by iteration
def test_reward_weights_fit_rewards_that_the_features_can_express(tiles):
    features = sr.TileCoding(CAR, 4, tiles)
    rewards = features(STATES) @ np.random.default_rng(0).normal(size=(features.n_features, 2))
    assert gap(features(STATES) @ sr.fit_rewards(features, STATES, rewards), rewards) < 2e-3


@pytest.mark.parametrize(
    ("features", "method"),
    [(sr.RadialBasis(CAR, 80, 0.5), "thinned"), (sr.FourierBasis(CAR, 79), "passes")],
)
def test_many_dense_features_are_fitted_without_a_square_array(features, method):
    states = STATES[::20]
    rewards = 1e-12 * sr.SmoothRewards(CAR, 2)(states)
    assert regression.method_for(features(states[:32])) == method
    tracemalloc.start()
    weights = sr.fit_rewards(features, states, rewards)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * 8 * features.n_features**2
    assert gap(features(states) @ weights, rewards) < 0.02
    if method == "passes":  # and between the states, where mere interpolation gives almost 0
        between = STATES[10::20]
        misfit = features(between) @ weights - 1e-12 * sr.SmoothRewards(CAR, 2)(between)
        assert np.median(abs(misfit)) < 0.05e-12


def test_rewards_must_be_finite():
    with pytest.raises(ValueError, match="NaN"):
        sr.fit_rewards(sr.TileCoding(CAR), STATES[:2], np.array([0.0, np.nan]))
