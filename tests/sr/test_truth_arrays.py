"""What a sweep needs of a truth: its scale, its arrays and its progress."""

import dataclasses

import numpy as np
import pytest

import sr
from tests.sr.helpers import CAR, FEATURES, dense, learn, stream


@pytest.mark.parametrize("features", ["tiles", "rbf"])
def test_a_truth_survives_a_file_and_read_only_arrays(features, tmp_path):
    truth = sr.ground_truth(CAR, sr.Pumping(CAR), FEATURES[features], 0.9, states=50)
    truth = dataclasses.replace(truth, baselines={"sr_error_stay": 0.25})
    np.savez(tmp_path / "truth.npz", allow_pickle=False, **truth.to_arrays())
    arrays = dict(np.load(tmp_path / "truth.npz"))
    for array in arrays.values():
        array.flags.writeable = False
    copy = sr.Truth.from_arrays(arrays)

    for name in ("feature_floor", "value_scale", "baselines", "standard_error"):
        assert getattr(copy, name) == getattr(truth, name)
    np.testing.assert_array_equal(dense(copy.returns.successors), dense(truth.returns.successors))
    np.testing.assert_array_equal(
        copy.other_rewards(copy.states), truth.other_rewards(truth.states)
    )
    n = FEATURES[features].n_features
    for learner in (sr.DeferredSR(n, 9, 0.9), sr.DenseSR(n, 0.9), sr.LeastSquaresSR(n, 0.9)):
        learn(learner, stream(features))
        assert copy.errors(learner) == truth.errors(learner)


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12, 0.0])
def test_the_value_scale_follows_rewards_that_cancel(unit):
    env = sr.Tabular(np.full((2, 2, 2), 0.5), unit * np.array([[1, 1], [-1, -1]]))
    truth = sr.ground_truth(env, sr.RandomPolicy(env), sr.OneHot(env), 0.9, states=5)
    assert not truth.returns.values[:, 0].any()
    assert truth.value_scale == pytest.approx(10 * unit or 1.0, rel=1e-9, abs=0)


def test_the_value_scale_does_not_depend_on_the_features():
    truths = [sr.ground_truth(CAR, sr.Pumping(CAR), f, 0.9, states=20) for f in FEATURES.values()]
    assert len({truth.value_scale for truth in truths}) == 1
    assert truths[0].value_scale == pytest.approx(abs(truths[0].returns.values[:, 0]).max())


def test_progress_rises_to_one():
    shares = []
    sr.ground_truth(CAR, sr.Pumping(CAR, 0.2), FEATURES["rbf"], 0.9, 20, progress=shares.append)
    assert len(shares) > 2 and shares == sorted(shares) and shares[0] >= 0 and shares[-1] == 1
