"""A learner's errors equal their definitions, by whichever way they are computed."""

from functools import cache

import numpy as np
import pytest

import sr
from tests.sr.helpers import CAR, FEATURES, LEARNERS, dense, gap, learn, stream


@cache
def truth_of(features, states=250):
    return sr.ground_truth(CAR, sr.Pumping(CAR, 0.2), FEATURES[features], 0.9, states, 3, 2)


def defined(truth, learner):
    values, true = learner.values(truth.phi, truth.weights), truth.returns.values
    return {
        "value_error": np.sqrt(np.mean((values[:, 0] - true[:, 0]) ** 2)),
        "transfer_error": gap(values[:, 1:], true[:, 1:]),
        "sr_error": gap(learner.predict(truth.phi), dense(truth.returns.successors)),
    }


@pytest.mark.parametrize("steps", [0, 83, 400])  # some of them wait in a queue
@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("features", "states"), [("tiles", 900), ("rbf", 250), ("rbf", 50)])
def test_errors_equal_their_definitions(features, states, name, steps):
    truth, learner = (
        truth_of(features, states),
        LEARNERS[name](FEATURES[features].n_features, gamma=0.9),
    )
    if steps:
        learn(learner, [part[:steps] for part in stream(features)])
    assert truth.errors(learner) == pytest.approx(defined(truth, learner), rel=1e-6)


@pytest.mark.parametrize("method", ["predict", "values"])
@pytest.mark.parametrize("kind", [sr.DenseSR, sr.DeferredSR, sr.LeastSquaresSR])
def test_a_learner_is_judged_by_the_methods_that_it_overrides(kind, method):
    def clipped(self, *arguments):
        return getattr(kind, method)(self, *arguments).clip(-0.1, 0.1)

    truth, own = truth_of("tiles"), type("Own", (kind,), {method: clipped})
    learner, plain = (learn(made(180, gamma=0.9), stream()) for made in (own, kind))
    assert truth.errors(learner) == pytest.approx(defined(truth, learner), rel=1e-6)
    assert truth.errors(learner) != pytest.approx(truth.errors(plain), rel=1e-3)


@pytest.mark.parametrize("name", ["dense", "deferred"])
def test_an_overflow_is_not_a_small_error(name):
    with np.errstate(all="ignore"):
        learner = learn(LEARNERS[name](180, alpha=1e6), stream())
    assert not any(error < 1e12 for error in truth_of("tiles").errors(learner).values())
