"""What the learners share: the public interface, and the queue that cuts a stream into blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr import checks
from sr.arrays import Array, Matrix
from sr.kernels.block import Stream, Trace, cut_block, traces
from sr.kernels.dense import scaled_errors
from sr.learners.inputs import as_flags, as_matrix, as_rows, join, tail

_CHUNK = 1 << 18  # entries of a dense input compressed at a time, to stay in cache


class BlockLearner(ABC):
    """Learns Θ, with φ(s)ᵀΘ ≈ E[Σ γᵗφ(sₜ)ᵀ], from whole blocks of transitions.

    Steps that do not yet fill a block wait in a queue. Predictions take them into account
    without consuming them, so how a stream is cut into calls cannot change any result.
    """

    def __init__(self, n_features: int, gamma: float, lambda_: float, block: int) -> None:
        self.n_features = checks.count("n_features", n_features)
        self.gamma = checks.fraction("gamma", gamma)
        self.lambda_ = checks.fraction("lambda_", lambda_)
        self.steps = 0
        self._block = block
        self._queue: list[Stream] = []
        self._trace = Trace(np.zeros(0, np.int64), np.zeros(0))
        self._local = np.full(n_features, -1, np.int64)
        self._memo: tuple[Array, Array] | None = None

    def update(
        self,
        phi: Matrix,
        phi_next: Matrix,
        terminated: ArrayLike,
        truncated: ArrayLike | None = None,
    ) -> None:
        """Learn from consecutive transitions: (steps, n) features and (steps,) flags.

        Termination ends the sum of future features; truncation, as by a time limit, does not.
        Both clear the trace. Input that is refused leaves the learner as it was.
        """
        phi = as_matrix("phi", phi, self.n_features)
        phi_next = as_matrix("phi_next", phi_next, self.n_features)
        steps = phi.shape[0]
        if phi_next.shape[0] != steps:
            raise ValueError(f"phi has {steps} rows but phi_next has {phi_next.shape[0]}")
        discount = self.gamma * ~as_flags("terminated", terminated, steps)
        decay = self.lambda_ * discount * ~as_flags("truncated", truncated, steps)

        size = max(_CHUNK // self.n_features, 1)
        if steps <= size or not isinstance(phi, np.ndarray) or sparse.issparse(phi_next):
            self._feed(phi, phi_next, discount, decay)
            return
        if not np.isfinite(phi.sum() + phi_next.sum()):  # before any chunk is learned
            raise ValueError("phi or phi_next holds NaN or infinity")
        for first in range(0, steps, size):
            self._feed(*(x[first : first + size] for x in (phi, phi_next, discount, decay)))

    def predict(self, phi: Matrix) -> Array:
        """The successor features φᵀΘ, (states, n)."""
        return self._apply(as_matrix("phi", phi, self.n_features), None)

    def values(self, phi: Matrix, rewards: ArrayLike) -> Array:
        """φᵀΘR for reward weights R of shape (n,) or (n, r): (states,) or (states, r)."""
        weights = np.asarray(rewards, dtype=np.float64)
        if weights.ndim not in (1, 2) or len(weights) != self.n_features:
            n = self.n_features
            raise ValueError(f"rewards has shape {weights.shape}; expected ({n},) or ({n}, r)")
        phi = as_matrix("phi", phi, self.n_features)
        values = self._apply(phi, weights.reshape(self.n_features, -1))
        return values[:, 0] if weights.ndim == 1 else values

    @abstractmethod
    def diagnostics(self) -> dict[str, float]:
        """Measurements of the learner itself, by metric name."""

    @abstractmethod
    def _learn(self, stream: Stream) -> None:
        """Consume the stream's whole blocks, and update `_trace`."""

    @abstractmethod
    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        """φᵀΘ, times `weights` if there are any."""

    def _feed(self, phi: Matrix, phi_next: Matrix, discount: Array, decay: Array) -> None:
        arrived = Stream(as_rows("phi", phi), as_rows("phi_next", phi_next), discount, decay)
        self._queue.append(arrived)
        waiting = self.steps % self._block + len(decay)
        self.steps += len(decay)
        self._memo = None
        if waiting >= self._block:
            stream = join(self._queue)
            self._learn(stream)
            left_over = waiting % self._block
            self._queue = [tail(stream, waiting - left_over)] if left_over else []

    def _waiting(self) -> Stream | None:
        """The steps in the queue."""
        if self.steps % self._block == 0:
            return None
        self._queue = [join(self._queue)]
        return self._queue[0]

    def _waiting_update(self, alpha: float, times: Callable[[Matrix], Array]) -> tuple[Array, Array]:
        """What the queued steps add to Θ₀, as ABᵀ: A = Eᵀ and B = αΔᵀ. `times(x)` is xΘ₀."""
        stream = self._waiting()
        if stream is None:
            return np.zeros((self.n_features, 0)), np.zeros((self.n_features, 0))
        steps = len(stream.decay)
        block = cut_block(stream, 0, steps, self._trace, self._local)
        diff, a = np.zeros((steps, self.n_features)), np.zeros((self.n_features, steps))
        diff[:, block.features] = block.diff
        a[block.features] = traces(block.decay, block.sources).T
        return a, scaled_errors(block, times(diff), alpha).T
