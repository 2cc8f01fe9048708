"""Acting on SRs of state-action pairs: Q(s, a) = φ(s, a)ᵀΘR."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr import checks
from sr.arrays import Array, Matrix, States
from sr.features import as_indices
from sr.protocols import Features
from sr.spectral import times

_TIE = 1e-10  # of a state's largest |Q|: a smaller gap is rounding


class StateAction:
    """φ(s, a): φ(s) in the block of action a, and 0 in the others. Sparse features stay sparse."""

    def __init__(self, features: Features, n_actions: int) -> None:
        self.features, self.n_actions = features, checks.count("n_actions", n_actions)
        self.n_features = self.n_actions * features.n_features

    def __call__(self, states: States, actions: ArrayLike) -> Matrix:
        taken, phi = as_indices("action", actions, self.n_actions), self.features(states)
        count, n = phi.shape
        if len(taken) != count:
            raise ValueError(f"there are {count} states but {len(taken)} actions")
        if sparse.issparse(phi):
            phi = phi.tocsr()
            columns = phi.indices + (n * taken).repeat(np.diff(phi.indptr))
            return sparse.csr_array((phi.data, columns, phi.indptr), shape=(count, self.n_features))
        blocks = np.zeros((count, self.n_actions, n))
        blocks[np.arange(count), taken] = phi
        return blocks.reshape(count, self.n_features)

    def expected(self, states: States, probabilities: Array) -> Matrix:
        """Σₐ π(a | s) φ(s, a). As φ′, it makes a learner's SR that of π, whatever acted."""
        chances, phi = np.asarray(probabilities, dtype=np.float64), self.features(states)
        if chances.shape != (shape := (phi.shape[0], self.n_actions)):
            raise ValueError(f"probabilities has shape {chances.shape}; expected {shape}")
        if not ((chances >= 0).all() and np.allclose(chances.sum(axis=1), 1)):
            raise ValueError("each row of probabilities must be non-negative and sum to 1")
        if sparse.issparse(phi):
            return sparse.hstack([sparse.diags_array(p) @ phi for p in chances.T], "csr")
        return (chances[:, :, None] * phi[:, None, :]).reshape(len(phi), self.n_features)


class GPI:
    """Generalised policy improvement: the action with the largest Q under any of the learners.

    Each learner, or matrix Θ, is an SR on `features`, and `rewards` is R, (n,). The policy is
    fixed when it is made. Tied actions are equally likely.
    """

    def __init__(self, learners: Sequence[Any], features: StateAction, rewards: ArrayLike) -> None:
        weights, self._features = np.asarray(rewards, dtype=np.float64), features.features
        if weights.shape != (features.n_features,):
            raise ValueError(
                f"rewards has shape {weights.shape}; expected ({features.n_features},)"
            )
        if not isinstance(learners, Sized) or not len(learners) or getattr(learners, "ndim", 3) < 3:
            raise ValueError("GPI needs a list of at least one learner or matrix")
        products = np.array([times(learner, weights) for learner in learners])
        if not np.isfinite(products).all():
            raise ValueError("the rewards, or a learner that has overflowed, give NaN or infinity")
        self._shape = len(learners), features.n_actions
        self._weights = products.reshape(-1, self._features.n_features).T.copy()

    def action_values(self, states: States) -> Array:
        """The largest Q(s, a) among the learners, (states, n_actions)."""
        values = np.asarray(self._features(states) @ self._weights)
        return np.asarray(values.reshape(len(values), *self._shape).max(axis=1))

    def probabilities(self, states: States) -> Array:
        q = self.action_values(states)
        best = q >= (q.max(axis=1) - _TIE * abs(q).max(axis=1))[:, None]
        return np.asarray(best / best.sum(axis=1, keepdims=True))
