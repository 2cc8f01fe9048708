"""The compiled learners against the plain ones, and against identities of the maths."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sr
from benchmarks import plain_learners
from tests.sr.helpers import (
    ALPHA,
    CAR,
    FEATURES,
    LEARNERS,
    dense,
    gap,
    learn,
    stream,
    tabular_stream,
)

CLASSES = {"dense": sr.DenseSR, "deferred": sr.DeferredSR, "incremental": sr.IncrementalSR}


def plain_predictions(name, data, **parameters):
    left, right = getattr(plain_learners, name)(*map(dense, data), **parameters)
    return data[0][::7] @ left @ right.T


def distance(name, data, cuts=(), **parameters):
    learner = learn(CLASSES[name](data[0].shape[1], **parameters), data, cuts)
    return gap(learner.predict(data[0][::7]), plain_predictions(name, data, **parameters))


def with_bias(data):
    """A constant feature couples every episode to the factors, so rounding decides nothing."""
    ones = np.ones((len(data[2]), 1))
    return *(sparse.hstack([phi, ones], format="csr") for phi in data[:2]), *data[2:]


def test_the_stream_has_both_kinds_of_episode_end():
    _, _, terminated, truncated = stream()
    assert terminated.any() and truncated.any()


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("name", CLASSES)
def test_matches_the_plain_learner(name, features):
    rng = np.random.default_rng(0)
    for case in range(24):
        rank, buffer = int(rng.integers(2, 37)), [None, 1, 3, int(rng.integers(4, 51))][case % 4]
        parameters = {
            "dense": {},
            "incremental": {"rank": rank},
            "deferred": {"rank": rank, "buffer": buffer},
        }[name] | {
            "gamma": rng.choice([0.5, 0.9, 0.99, 1.0]),
            "lambda_": rng.choice([0.0, 0.3, 0.9, 1.0]),
            "alpha": ALPHA[features] / 4,
            "half_life": 100 if case % 3 == 0 else None,
        }
        data, cuts = stream(features, seed=case % 5), rng.integers(0, 401, case % 6)
        if features == "tiles" and (name == "incremental" or parameters.get("buffer") == 1):
            data = with_bias(data)  # see "Precision" in docs/numerics.md
        assert distance(name, data, cuts, **parameters) < 1e-5, (case, parameters)


@pytest.mark.parametrize("name", CLASSES)
def test_matches_when_sparse_and_dense_blocks_alternate(name):
    rng = np.random.default_rng(0)
    share = np.repeat([0.1, 1.0, 0.1, 0.5], 60)[:, None]
    phi, after = rng.normal(size=(2, 240, 40)) * (rng.random((2, 240, 40)) < share)
    data = phi, after, rng.random(240) < 0.02, rng.random(240) < 0.02
    sizes = {} if name == "dense" else {"rank": 6}
    assert distance(name, data, gamma=0.9, lambda_=0.9, alpha=0.002, **sizes) < 1e-5


@pytest.mark.parametrize("name", ["deferred", "incremental"])
@pytest.mark.parametrize(("features", "rank"), [("rbf", 64), ("rbf", 100), ("tiles", 90)])
def test_matches_over_a_long_run_at_high_rank(name, features, rank):
    data = stream(features, steps=8000 if name == "deferred" else 1000)
    assert distance(name, data, rank=rank, gamma=0.99, lambda_=0.9, alpha=0.01) < 1e-5


def test_matches_when_most_rows_are_cold():
    steps, features = sr.sample(CAR, sr.Pumping(CAR), 1500), sr.TileCoding(CAR, 4, 25)
    data = features(steps.states), features(steps.next_states), steps.terminated, steps.truncated
    assert distance("deferred", data, rank=9, gamma=0.99, lambda_=0.9, alpha=0.03) < 1e-5


@pytest.mark.parametrize("name", LEARNERS)
@given(cuts=st.lists(st.integers(0, 400), min_size=1, max_size=8))
def test_cuts_and_predictions_between_them_change_no_bit(name, cuts):
    data = stream()
    whole = learn(LEARNERS[name](180), data)
    pieces, edges = LEARNERS[name](180), [0, *sorted(cuts), 400]
    for i in range(len(edges) - 1):
        pieces.update(*(part[edges[i] : edges[i + 1]] for part in data))
        pieces.predict(data[0][:3])
    np.testing.assert_array_equal(pieces.predict(data[0]), whole.predict(data[0]))


@pytest.mark.parametrize("name", LEARNERS)
def test_dense_vectors_one_at_a_time_equal_a_sparse_batch(name):
    data, single = stream(), LEARNERS[name](180)
    for step in zip(*map(dense, data), strict=True):
        single.update(*step)
    assert (
        gap(single.predict(dense(data[0])), learn(LEARNERS[name](180), data).predict(data[0]))
        < 1e-9
    )


@pytest.mark.parametrize("name", CLASSES)
def test_a_falling_step_size_matches_the_plain_learner(name):
    data = stream("rbf", steps=403)  # the last steps are still queued
    rates = {"gamma": 0.9, "lambda_": 0.8, "alpha": 0.02} | ({} if name == "dense" else {"rank": 7})
    assert distance(name, data, (5, 6, 200), half_life=30, **rates) < 1e-8
    falling, constant = (plain_predictions(name, data, half_life=h, **rates) for h in (30, None))
    assert gap(falling, constant) > 0.1


@pytest.mark.parametrize("half_life", [None, 50])
def test_values_equal_scalar_td_lambda(half_life):
    data, rewards = stream(), np.random.default_rng(0).normal(size=180)
    w, e = np.zeros(180), np.zeros(180)
    for t, (phi, after, ended, cut) in enumerate(zip(*map(dense, data), strict=True)):
        e, alpha = 0.9 * 0.8 * e + phi, 0.02 / (1 + t / (half_life or np.inf))
        w = w + alpha * e * (phi @ rewards + 0.9 * (not ended) * (after @ w) - phi @ w)
        e = e * (not (ended or cut))
    learner = learn(sr.DenseSR(180, 0.9, 0.8, 0.02, half_life), data)
    assert gap(learner.values(data[0], rewards), data[0] @ w) < 1e-10

    scalar = sr.ValueTD(180, 0.9, 0.8, 0.02, half_life)
    for piece in (slice(37), slice(37, None)):
        phi, *rest = (part[piece] for part in data)
        scalar.update(phi, phi @ rewards, *rest)
    assert gap(scalar.weights, w) < 1e-10


@pytest.mark.parametrize("kind", [sr.DeferredSR, sr.IncrementalSR])
@pytest.mark.parametrize("features", ["tiles", "rbf"])
def test_full_rank_equals_dense(kind, features):
    data, n = stream(features, steps=700), FEATURES[features].n_features
    expected = learn(sr.DenseSR(n), data).predict(data[0])
    assert gap(learn(kind(n, rank=n), data).predict(data[0]), expected) < 1e-7


@pytest.mark.parametrize(
    "make",
    [
        lambda: sr.DenseSR(6, 0.8, 0.5, 0.002),
        lambda: sr.DeferredSR(6, 6, 0.8, 0.5, 0.002),
        lambda: sr.IncrementalSR(6, 6, 0.8, 0.5, 0.002),
        lambda: sr.LeastSquaresSR(6, 0.8, 0.5),
    ],
)
def test_tabular_learners_approach_the_exact_sr(make):
    p = np.random.default_rng(1).dirichlet(np.ones(6), 6)
    env = sr.Tabular(p)
    learner = learn(make(), tabular_stream(env, sr.RandomPolicy(env), 200_000))
    assert gap(sr.matrix(learner), np.linalg.inv(np.eye(6) - 0.8 * p)) < 0.05


@pytest.mark.parametrize("lambda_", [0.0, 0.7])
def test_least_squares_is_where_td_updates_sum_to_zero(lambda_):
    data = stream(steps=3001)
    theta = sr.matrix(learn(sr.LeastSquaresSR(180, 0.9, lambda_), data))
    total, e = np.zeros((180, 180)), np.zeros(180)
    for phi, after, ended, cut in zip(*map(dense, data), strict=True):
        e = 0.9 * lambda_ * e + phi
        total += np.outer(e, phi + (0.9 * (not ended) * after - phi) @ theta)
        e = e * (not (ended or cut))
    assert np.abs(total).max() < 1e-6 < np.abs(theta).max()


def test_least_squares_at_lambda_zero_predicts_as_the_linear_model():
    data = stream("fourier", steps=3000)
    theta = sr.model_sr(sr.fit_linear_model(*data[:3]), 0.9)
    assert gap(learn(sr.LeastSquaresSR(36, 0.9), data).predict(data[0]), data[0] @ theta) < 1e-6
