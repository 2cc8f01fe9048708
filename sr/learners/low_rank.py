"""The learners that keep a rank-k SVD of Θ. Neither forms an n × n array."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sr import checks
from sr.arrays import Array, Matrix
from sr.kernels.block import Blocks
from sr.kernels.low_rank import learn_deferred, learn_incremental
from sr.kernels.vectors import aligned_zeros
from sr.learners import svd_state
from sr.learners.base import BlockLearner
from sr.learners.inputs import Multiplier
from sr.learners.step_sizes import checked_half_life, step_sizes

DRIFT_LIMIT = 1e-10


class LowRankSR(BlockLearner):
    """TD(λ) on Θ = UΣVᵀ, cut back to its best rank k as a subclass decides."""

    _needs_overlaps = True
    _kernel: Callable[[svd_state.State, Array, Blocks, int], int]

    def __init__(
        self,
        n_features: int,
        rank: int,
        gamma: float,
        lambda_: float,
        alpha: float,
        block: int,
        repair: bool,
        half_life: float | None,
    ) -> None:
        super().__init__(n_features, gamma, lambda_, int(block))
        self.rank = checks.count("rank", rank, most=n_features)
        self.alpha = checks.positive("alpha", alpha)
        self.half_life = checked_half_life(half_life)
        self.repair = bool(repair)
        self.repairs = 0
        self._state = svd_state.empty(n_features, rank)

    def factors(self) -> tuple[Array, Array]:
        """Read-only `left` and `right`, with Θ = left @ right.T. They have n rows."""
        if self._memo is None:
            self._memo = self._current_factors()
            for factor in self._memo:
                factor.flags.writeable = False
        return self._memo

    def settled(self) -> Self:
        """This learner with its queued steps absorbed and cut to rank k.

        It is a copy that can go on learning, or the learner itself if no step waits.
        """
        if (stream := self._waiting()) is None:
            return self
        blocks, count, trace = self._cut(stream, 0, self._queued)
        # deepcopy takes these as already copied, and copies whatever a subclass has added.
        state = svd_state.duplicate(self._state)
        ready = {id(self._state): state, id(self._trace): trace, id(self._queue): []}
        twin = copy.deepcopy(self, {**ready, id(self._memo): None})
        twin._queued = 0
        twin._learn(blocks, range(self.steps - count, self.steps))
        state.latencies[:] = self._state.latencies  # a short block's time is not typical
        return twin

    def diagnostics(self) -> dict[str, float]:
        return {
            "memory_mb": svd_state.size(self._state) / 1e6,
            "repairs": self.repairs,
            **svd_state.health(self._state),
            **svd_state.latency(self._state, self._updates_per_block()),
        }

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), **svd_state.export(self._state), "repairs": self.repairs}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.repairs = int(state["repairs"])
        svd_state.restore(self._state, state)

    @abstractmethod
    def _current_factors(self) -> tuple[Array, Array]:
        """The factors with the queued steps in them."""

    @abstractmethod
    def _updates_per_block(self) -> int:
        """How many times a block cuts Θ back to rank k."""

    def _alphas(self, steps: range) -> Array:
        return step_sizes(self.alpha, self.half_life, steps)

    def _learn(self, blocks: Blocks, steps: range) -> None:
        state, alphas, done = self._state, self._alphas(steps), 0
        while done < len(steps) and not svd_state.overflowed(state):
            done = self._kernel(state, alphas, blocks, done)
            if svd_state.take_check(state) and self.repair and svd_state.drift(state) > DRIFT_LIMIT:
                svd_state.orthogonalise(state)
                self.repairs += 1

    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        left, right = self.factors()
        return Multiplier(phi) @ left @ (right.T if weights is None else right.T @ weights)


def _side_by_side(a: Array, b: Array) -> Array:
    """[a, b], with zero columns added so that every row starts on a cache line."""
    width = a.shape[1] + b.shape[1]
    both = aligned_zeros(len(a), width + -width % 8)
    np.concatenate([a, b], axis=1, out=both[:, :width])
    return both


class DeferredSR(LowRankSR):
    """Θ = UΣVᵀ + ABᵀ. Each step fills a column of A and B, and the SVD is updated when all
    `buffer` columns are full: O(nk) a step, amortised, with the default buffer of `rank`.
    """

    _kernel = staticmethod(learn_deferred)

    def __init__(
        self,
        n_features: int,
        rank: int = 32,
        gamma: float = 0.99,
        lambda_: float = 0.9,
        alpha: float = 0.01,
        buffer: int | None = None,
        repair: bool = True,
        half_life: float | None = None,
    ) -> None:
        super().__init__(n_features, rank, gamma, lambda_, alpha, 1, repair, half_life)
        self.buffer = self._block = checks.count("buffer", rank if buffer is None else buffer)

    def diagnostics(self) -> dict[str, float]:
        measured = super().diagnostics()
        measured["memory_mb"] += 2 * 8 * self.n_features * self.buffer / 1e6  # A and B
        return measured

    def _updates_per_block(self) -> int:
        return 1

    def _current_factors(self) -> tuple[Array, Array]:
        w, v = svd_state.in_feature_order(self._state)
        if not self._queued:
            return w, v
        a, b = self._waiting_update(self._alphas, lambda rows, x: (x @ w[rows]) @ v.T)
        return _side_by_side(w, a), _side_by_side(v, b)


class IncrementalSR(LowRankSR):
    """Θ = UΣVᵀ, cut back to rank k after every step: O(k³ + nk) a step, amortised."""

    _kernel = staticmethod(learn_incremental)

    def __init__(
        self,
        n_features: int,
        rank: int = 32,
        gamma: float = 0.99,
        lambda_: float = 0.9,
        alpha: float = 0.01,
        repair: bool = True,
        half_life: float | None = None,
    ) -> None:
        super().__init__(n_features, rank, gamma, lambda_, alpha, max(rank, 16), repair, half_life)

    def _updates_per_block(self) -> int:
        return self._block

    def _current_factors(self) -> tuple[Array, Array]:
        return svd_state.in_feature_order(self.settled()._state)
