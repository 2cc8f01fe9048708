"""Analyses of an SR, from a matrix, from factors and from any learner."""

import numpy as np
import pytest

import sr
from tests.sr.helpers import learn, stream

RING = sr.exact_sr(0.8 * np.roll(np.eye(5), 1, axis=1) + 0.2 * np.eye(5), 0.9)


class Bare:
    """No more than the protocol asks for."""

    def __init__(self):
        self._parts = {"buffer": np.zeros((9, 5)), "theta": RING}

    def update(self, phi, phi_next, terminated, truncated):
        raise NotImplementedError

    def predict(self, phi):
        return phi @ self._parts["theta"]

    def values(self, phi, rewards):
        return self.predict(phi) @ rewards


class DenseOnly(Bare):
    def predict(self, phi):
        return np.einsum("si,ij->sj", phi, self._parts["theta"])


class Factored(Bare):
    def factors(self):
        return RING, np.eye(5)


def test_spectra_from_the_factors_equal_those_of_the_matrix():
    data = stream(steps=403)
    learner = learn(sr.DeferredSR(180, 8), data)
    theta = sr.matrix(learner)
    np.testing.assert_allclose(sr.singular_values(learner)[:8], sr.singular_values(theta)[:8])
    for ours, theirs in zip(sr.eigenvectors(learner, 4), sr.eigenvectors(theta, 4), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-8)
    np.testing.assert_allclose(
        sr.place_fields(learner, data[0], [20, 21]), data[0] @ theta[:, 20:22], atol=1e-12
    )
    assert sr.rank_for_energy(np.array([3.0, 2.0, 1.0]), 0.9) == 2


@pytest.mark.parametrize("kind", [Bare, DenseOnly, Factored])
def test_any_learner_can_be_analysed(kind):
    np.testing.assert_allclose(sr.matrix(kind()), RING)
    np.testing.assert_allclose(sr.singular_values(kind()), np.linalg.svdvals(RING))
    np.testing.assert_allclose(sr.place_fields(kind(), np.eye(5), 2), RING[:, [2]])
    values, vectors = sr.eigenvectors(kind(), 3)
    turns = np.exp(2j * np.pi * np.array([0, 1, -1]) / 5)
    np.testing.assert_allclose(values, 1 / (1 - 0.9 * (0.8 * turns + 0.2)))
    np.testing.assert_allclose(RING @ vectors, vectors * values)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1)


def test_a_learner_that_hides_its_size_can_be_given_it():
    class Hidden:
        def predict(self, phi):
            return phi @ RING

    with pytest.raises(ValueError, match="give n_features"):
        sr.matrix(Hidden())
    np.testing.assert_allclose(sr.matrix(Hidden(), n_features=5), RING)


def test_arguments_that_cannot_be_meant_are_refused():
    pairs = sr.StateAction(sr.OneHot(sr.Tabular(np.eye(5))), 1)
    for call, complaint in [
        (lambda: sr.place_fields(RING, np.eye(5), [-1, 9]), "cell -1"),
        (lambda: sr.eigenvectors(RING, -1), "count=-1"),
        (lambda: sr.rank_for_energy(np.ones(5), 90), "share=90"),
        (lambda: sr.GPI(RING, pairs, np.ones(5)), "a list"),
        (lambda: sr.GPI(Bare(), pairs, np.ones(5)), "a list"),
        (lambda: pairs.expected(np.arange(1), [[5.0]]), "sum to 1"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            call()
