"""Updating several learners from the same transitions."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sr.arrays import Matrix
from sr.learners.base import BlockLearner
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
    seconds = []
    for learner in learners:
        started = time.thread_time()
        learner.update(phi, phi_next, terminated, truncated)
        seconds.append(time.thread_time() - started)
    return seconds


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
