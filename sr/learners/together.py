"""Updating several learners from the same transitions."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr.arrays import Matrix
from sr.learners.base import BlockLearner, update_group
from sr.learners.low_rank import LowRankSR


def learn_together(
    learners: Sequence[BlockLearner],
    phi: Matrix,
    phi_next: Matrix,
    terminated: ArrayLike,
    truncated: ArrayLike | None = None,
) -> list[float]:
    """`update` each learner, and return the CPU seconds that each would have taken alone.

    The learners are of one bundled class, differ only in `alpha` and `half_life`, and have seen
    the same steps. Each ends up exactly as its own `update` would leave it.
    """
    started = time.thread_time()
    if not learners:
        return []
    _check_group(learners)
    own = update_group(learners, phi, phi_next, terminated, truncated)
    shared = max(time.thread_time() - started - sum(own), 0.0)
    return [shared + seconds for seconds in own]


def _check_group(learners: Sequence[BlockLearner]) -> None:
    def shared(x: BlockLearner) -> tuple[object, ...]:
        trace = [part.tobytes() for part in x._trace]
        return type(x), x.n_features, x.gamma, x.lambda_, x._block, x.steps, x._queued, trace

    kind, common = type(learners[0]), shared(learners[0])
    if kind.update is not BlockLearner.update:
        raise TypeError(f"{kind.__name__} has an update of its own, so it must learn alone")
    if len({id(learner) for learner in learners}) < len(learners):
        raise ValueError("a learner is in the group twice")
    if any(shared(learner) != common for learner in learners[1:]):
        raise ValueError("a group must differ only in alpha and half_life, and share its past")


def warm_up(kind: type[BlockLearner]) -> None:
    """Load or compile every kernel that a bundled class needs, so that no timing includes it."""
    sizes: dict[str, Any] = {"rank": 2} if issubclass(kind, LowRankSR) else {}
    learner = kind(3, **sizes)
    steps = learner._block + 1  # a whole block, and a step that waits
    phi = np.eye(3)[np.arange(steps) % 3]
    rows = sparse.csr_array(phi)
    learner.update(phi, rows, np.zeros(steps, bool))
    learner.predict(rows)
    if isinstance(learner, LowRankSR):
        learner.settled()
