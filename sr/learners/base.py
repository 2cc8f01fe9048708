"""What the learners share: the public interface, and the queue that cuts a stream into blocks."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sr import checks
from sr.arrays import Array, Indices, Matrix
from sr.kernels.block import Blocks, Stream, Trace
from sr.kernels.cutting import cut_blocks
from sr.kernels.dense import write_out
from sr.kernels.rows import Rows
from sr.learners.inputs import as_matrix, as_stream, as_transitions, join, tail

_CHUNK = 1 << 16  # entries of a dense input compressed at a time, to stay in cache


class BlockLearner(ABC):
    """Learns Θ, with φ(s)ᵀΘ ≈ E[Σ γᵗφ(sₜ)ᵀ], from whole blocks of transitions.

    Steps that do not yet fill a block wait in a queue. Predictions take them into account
    without consuming them, so how a stream is cut into calls cannot change any result.
    """

    _needs_overlaps = False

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
        update_group([self], phi, phi_next, terminated, truncated)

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
    def _learn(self, blocks: Blocks, steps: range) -> None:
        """Learn from blocks that hold these steps, counted from the learner's first."""

    @abstractmethod
    def _apply(self, phi: Matrix, weights: Array | None) -> Array:
        """φᵀΘ, times `weights` if there are any."""

    def _cut(self, stream: Stream, first: int, size: int) -> tuple[Blocks, int, Trace]:
        return cut_blocks(stream, first, size, self._trace, self._local, self._needs_overlaps)

    def _waiting(self) -> Stream | None:
        """The steps in the queue."""
        if not self._queued:
            return None
        self._queue = [join(self._queue)]
        return self._queue[0]

    def _waiting_block(self) -> tuple[Blocks, range] | None:
        """The steps in the queue as one short block, in the form that `_learn` takes."""
        if (stream := self._waiting()) is None:
            return None
        blocks, _, _ = self._cut(stream, 0, self._queued)
        return blocks, range(self.steps - self._queued, self.steps)

    def _waiting_update(
        self, alphas: Callable[[range], Array], times_theta: Callable[[Indices, Array], Array]
    ) -> tuple[Array, Array]:
        """What the queued steps add to Θ₀, as ABᵀ with B = (Φ + DΘ₀)ᵀ.

        `times_theta(rows, x)` is x @ Θ₀[rows].
        """
        if (waiting := self._waiting_block()) is None:
            return np.zeros((self.n_features, 0)), np.zeros((self.n_features, 0))
        blocks, steps = waiting
        a, near, phi, diff = write_out(blocks, alphas(steps), self.n_features)
        errors = times_theta(near, diff)
        errors[:, near] += phi
        return a, errors.T


def update_group(
    learners: Sequence[BlockLearner],
    phi: Matrix,
    phi_next: Matrix,
    terminated: ArrayLike,
    truncated: ArrayLike | None,
) -> list[float]:
    """Update learners that share their past. Returns the CPU seconds that were each one's own."""
    leader, seconds = learners[0], [0.0] * len(learners)
    parts = as_transitions(leader, phi, phi_next, terminated, truncated)
    for stream in _pieces(parts, leader._block):
        leader._queue.append(stream)
        leader._queued += len(stream.decay)
        leader.steps += len(stream.decay)
        for blocks, steps in _whole_blocks(leader):
            for i, learner in enumerate(learners):
                started = time.thread_time()
                learner._learn(blocks, steps)
                seconds[i] += time.thread_time() - started
    leader._memo = None
    for other in learners[1:]:  # streams and traces are never written to, so they can be shared
        other._queue, other._queued, other.steps = [*leader._queue], leader._queued, leader.steps
        other._trace, other._memo = leader._trace, None
    return seconds


def _pieces(parts: tuple[Matrix, Matrix, Array, Array], block: int) -> Iterator[Stream]:
    """The transitions as streams. If any is to be refused, none is given."""
    phi, phi_next = parts[:2]
    steps, n = phi.shape
    size = (_CHUNK // (n * block) + 1) * block
    if steps <= size or not (isinstance(phi, np.ndarray) and isinstance(phi_next, np.ndarray)):
        yield as_stream(*parts)
        return
    if not np.isfinite(phi @ np.ones(n) + phi_next @ np.ones(n)).all():
        raise ValueError("phi or phi_next holds NaN or infinity")
    for first in range(0, steps, size):
        yield as_stream(*(part[first : first + size] for part in parts))


def _whole_blocks(learner: BlockLearner) -> Iterator[tuple[Blocks, range]]:
    """Take the whole blocks out of a learner's queue, a batch at a time."""
    size, count = learner._block, learner._queued
    if count < size:
        return
    stream, before, first = join(learner._queue), learner.steps - count, 0
    while first + size <= count:
        blocks, last, trace = learner._cut(stream, first, size)
        yield blocks, range(before + first, before + last)
        first, learner._trace = last, trace
    learner._queue, learner._queued = [tail(stream, first)] if first < count else [], count - first
