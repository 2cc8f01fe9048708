"""Which neighbouring frames are not one step apart. Flags are for pairs: (frames − 1,)."""

import math

import numpy as np

from sr.arrays import Array, Flags, Indices
from sr.recordings.refusals import RowError

_LATE = 1.6  # median intervals: above what rounded times give, below one missed frame
_JUMP_STEPS, _JUMP_EXTENT = 10.0, 0.1
_CELLS = 100


def late(intervals: Array, together: Flags, rows: Indices) -> Flags:
    """Pairs with frames missing between them. Time must advance where a pair is `together`."""
    if (wrong := together & (intervals <= 0)).any():
        first = wrong.argmax()
        back = -intervals[first]
        cause = f"runs backwards by {back:.6g}" if back else "stands still"
        advice = "Keep one animal's frames in order, or name the column of trials with `episode`"
        raise RowError(rows[first + 1], f"time {cause}. {advice}")
    return intervals > _LATE * (np.median(intervals[together]) if together.any() else math.inf)


def step_seconds(intervals: Array) -> float:
    """The mean, as times are often rounded, to six digits of itself or of the rate.

    The digits beyond depend on how the times were written, and must not reach a trial's id.
    """
    mean = float(intervals.mean())
    return min(float(f"{mean:.6g}"), 1 / float(f"{1 / mean:.6g}"), key=lambda dt: abs(dt - mean))


def longest_step(lengths: Array, states: Array) -> float:
    """The length past which a move is a tracker's slip: far beyond both habit and the arena's
    scale. Labels and grid cells have no such length, since a chain may go anywhere."""
    moves, extent = lengths[lengths > 0], np.ptp(states, axis=0)
    discrete = (len(extent) == 1 or extent.max() < _CELLS) and (states == states.round()).all()
    if discrete or not len(moves):
        return math.inf
    return float(max(_JUMP_STEPS * np.quantile(moves, 0.9), _JUMP_EXTENT * np.linalg.norm(extent)))
