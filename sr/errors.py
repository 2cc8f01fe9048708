"""How far a learner's predictions are from true successor features."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sr.arrays import Array, Indices, Matrix
from sr.protocols import Learner


def rms(x: Array) -> float:
    return math.sqrt(np.mean(np.square(x)))


@dataclass(frozen=True)
class Judge:
    """Compares ΦΘ with the true Ψ, both (states, n)."""

    phi: Matrix
    successors: Matrix

    @cached_property
    def squared_norm(self) -> float:
        successors = self.successors
        return float(
            np.square(successors.data if sparse.issparse(successors) else successors).sum()
        )

    @cached_property
    def _multipliers(self) -> list[Matrix]:
        from sr.learners.inputs import Multiplier  # computing the truth need not wait for numba

        return [Multiplier(self.phi), Multiplier(self.successors)]

    @cached_property
    def _pieces(self) -> list[tuple[Matrix, Indices, Array]]:
        """Φ, and Ψ's flat indices and values, for as many states at a time as stay in cache."""
        true, n = sparse.csr_array(self.successors), self.phi.shape[1]
        size, pieces = max(2**17 // n, 16), []
        for first in range(0, true.shape[0], size):
            part = true[first : first + size].tocoo()
            places = part.row.astype(np.int64) * n + part.col
            pieces.append((self.phi[first : first + size], places, part.data))
        return pieces

    def squared_distance(self, learner: Learner) -> float:
        """‖ΦΘ − Ψ‖², without a (states, n) array where the learner has factors."""
        if hasattr(learner, "factors"):
            (left, right), (phi, true) = learner.factors(), self._multipliers
            codes = phi @ left
            rest = codes @ (right.T @ right) - 2 * (true @ right)
            return float(np.vdot(codes, rest)) + self.squared_norm
        total = 0.0
        for phi, places, values in self._pieces:
            gap = np.array(learner.predict(phi), dtype=np.float64).ravel()
            gap[places] -= values
            total += float(gap @ gap)
        return total
