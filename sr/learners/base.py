"""What the learners share: the public interface, and the queue that cuts a stream into blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr import checks
from sr.arrays import Array, Indices, Matrix
from sr.kernels.block import Stream, Trace, cut_block, traces
from sr.kernels.dense import error_weights
from sr.kernels.rows import Rows
from sr.learners.inputs import as_matrix, as_stream, as_transitions, join, tail

_CHUNK = 1 << 16  # entries of a dense input compressed at a time, to stay in cache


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
        self._queued = 0  # steps
        self._trace = Trace(np.zeros(0, np.int64), np.zeros(0))
        self._local = np.full(n_features, -1, np.int64)
        self._memo: tuple[Any, Array] | None = None  # what predictions share until the next update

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
        parts = as_transitions(self, phi, phi_next, terminated, truncated)
        phi, phi_next = parts[:2]
        steps, size = phi.shape[0], (_CHUNK // (self.n_features * self._block) + 1) * self._block
        if steps <= size or sparse.issparse(phi) or sparse.issparse(phi_next):
            self._feed(as_stream(*parts))
            return
        ones = np.ones(self.n_features)
        if not np.isfinite(phi @ ones + phi_next @ ones).all():  # before any chunk is learned
            raise ValueError("phi or phi_next holds NaN or infinity")
        for first in range(0, steps, size):
            self._feed(as_stream(*(part[first : first + size] for part in parts)))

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

    def get_state(self) -> dict[str, Any]:
        """All that has been learned, as arrays that do not depend on the kernels' layout."""
        state = {"steps": self.steps, **self._trace._asdict()}
        if (stream := self._waiting()) is not None:
            for name, rows in (("phi", stream.phi), ("phi_next", stream.phi_next)):
                state |= {f"{name}_{field}": array for field, array in rows._asdict().items()}
            state |= {"discount": stream.discount, "decay": stream.decay}
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        """Put what `get_state` gave into a new learner with the same parameters."""
        self.steps = int(state["steps"])
        self._trace = Trace(state["features"], state["weights"])
        if "decay" in state:
            phi, phi_next = (
                Rows(*(state[f"{name}_{field}"] for field in Rows._fields))
                for name in ("phi", "phi_next")
            )
            self._queue = [Stream(phi, phi_next, state["discount"], state["decay"])]
            self._queued = len(state["decay"])

    @abstractmethod
    def diagnostics(self) -> dict[str, float]:
        """Measurements of the learner itself, by metric name."""

    @abstractmethod
    def _learn(self, stream: Stream) -> None:
        """Consume the stream's whole blocks, and update `_trace`."""

    @abstractmethod
    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        """φᵀΘ, times `weights` if there are any."""

    def _feed(self, arrived: Stream) -> None:
        self._queue.append(arrived)
        self._queued += len(arrived.decay)
        self.steps += len(arrived.decay)
        self._memo = None
        if self._queued >= self._block:
            stream = join(self._queue)
            self._learn(stream)
            self._queued %= self._block
            self._queue = [tail(stream, len(stream.decay) - self._queued)] if self._queued else []

    def _waiting(self) -> Stream | None:
        """The steps in the queue."""
        if not self._queued:
            return None
        self._queue = [join(self._queue)]
        return self._queue[0]

    def _waiting_update(
        self, alphas: Array, times_theta: Callable[[Indices, Array], Array]
    ) -> tuple[Array, Array]:
        """What the queued steps add to Θ₀, as ABᵀ with A = Eᵀ and B = αΔᵀ.

        `times_theta(rows, x)` is x @ Θ₀[rows].
        """
        stream = self._waiting()
        if stream is None:
            return np.zeros((self.n_features, 0)), np.zeros((self.n_features, 0))
        block = cut_block(stream, 0, len(stream.decay), self._trace, self._local)
        a = np.zeros((self.n_features, len(block.decay)))
        a[block.features] = traces(block.decay, block.sources).T
        errors = times_theta(block.features, block.diff)
        errors[:, block.features] += block.sources[:-1]
        return a, errors.T @ error_weights(block, alphas).T
