"""Discounted sums along a recording, in one pass and a chunk of frames at a time."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from sr.arrays import Array, Flags, Indices, Matrix
from sr.rewards import CHUNK

_TAIL = 1e-6  # smaller discounts count as 0

Signal = Callable[[Indices], list[Matrix]]
"""What is summed: for some frames, matrices with a row for each."""


def realised(signal: Signal, starts: Indices, stops: Indices, gamma: float) -> list[Matrix]:
    """Σ γᵗ x[start + t] up to each stop. `starts` ascend; those in one run share their stop.

    Each frame is summed once, into the latest start before it. With those sums B, the returns are
    G = B + AG, where A discounts from a start to the next. So G = (I + A)(I + A²)(I + A⁴)… B.
    """
    reach = math.ceil(math.log(_TAIL, max(gamma, _TAIL)))
    lengths = np.minimum(np.minimum(stops, np.append(starts[1:], stops[-1])) - starts, reach)
    owners = np.repeat(np.arange(len(starts)), lengths)
    delays = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    sums: list[Matrix] = []
    for first in range(0, len(owners), CHUNK):
        owner, delay = owners[first : first + CHUNK], delays[first : first + CHUNK]
        layout = gamma**delay, owner, np.arange(len(owner) + 1)
        discounts = sparse.csc_array(layout, shape=(len(starts), len(owner))).tocsr()
        parts = [discounts @ x for x in signal(starts[owner] + delay)]
        sums = [a + b for a, b in zip(sums, parts, strict=True)] if sums else parts

    onward, shift = gamma ** np.diff(starts) * (starts[1:] < stops[:-1]), 1
    while (onward := onward * (onward > _TAIL)).any():
        step = sparse.diags_array(onward, offsets=shift, format="csr")
        sums = [total + step @ total for total in sums]
        onward, shift = onward[:-shift] * onward[shift:], 2 * shift
    return sums


def mean_return(signal: Signal, frames: Indices, terminated: Flags, gamma: float) -> list[Array]:
    """The mean return from `frames`, which ascend, with the mean itself for what a gap hides.

    That is TD(1)'s fixed point for a constant: m = Σ e x / Σ e (1 − γ′), where e is the trace of
    ones and γ′ is 0 on termination. Unlike a mean of whole returns, it exists whatever the gaps.
    """
    heads = np.flatnonzero(np.append(True, (np.diff(frames) > 1) | terminated[:-1]))
    sums: list[Array] = []
    weight = 0.0
    for first in range(0, len(frames), CHUNK):
        at = np.arange(first, min(first + CHUNK, len(frames)))
        trace = 1 - gamma ** (at - heads[heads.searchsorted(at, "right") - 1] + 1)
        parts = [np.asarray(x.T @ trace) for x in signal(frames[at])]
        sums = [a + b for a, b in zip(sums, parts, strict=True)] if sums else parts
        weight += float(trace @ np.where(terminated[at], 1.0, 1 - gamma))
    return [total / weight for total in sums]
