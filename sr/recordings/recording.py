"""A recorded trajectory, as runs of frames that are one step apart."""

import hashlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sr import checks
from sr.arrays import Array, Flags
from sr.recordings import gaps
from sr.recordings.refusals import RowError, check_size

if TYPE_CHECKING:
    import pandas as pd

_FASTEST = 5_000  # Hz


class Recording:
    """`states` is (frames, d) or (frames,); the other arrays have one entry a frame.

    `time` is in seconds, or NumPy's datetimes or durations. `rate`, in Hz, sets the length of a
    step in its place; with neither, a step takes 1 s. A frame's `reward` is paid on leaving it, and
    `terminated` says that the episode ended then. A frame with NaN in any array is lost. A move
    longer than `jump` is a gap; by default the recording's own moves set that length.

    Only frames that are part of a step are kept, in `states`, `rewards`, `terminated` and
    `continues`, which says whether the next kept frame is one step later.
    """

    def __init__(
        self,
        states: ArrayLike,
        time: ArrayLike | None = None,
        rate: float | None = None,
        episode: ArrayLike | None = None,
        reward: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        jump: float | None = None,
        axis_names: Sequence[str] | None = None,
    ) -> None:
        points = _points(states)
        self.frames: int = len(points)
        self.axis_names = _axis_names(axis_names, points.shape[1])
        self.has_reward = reward is not None
        if jump is not None and not jump > 0:
            raise checks.ParameterError("jump", jump, "a length above 0, or inf")
        seconds = _seconds(_column("time", time, self.frames))
        labels = _column("episode", episode, self.frames)
        rewards = _column("reward", reward, self.frames).astype(np.float64, copy=False)
        ends = _ends(_column("terminated", terminated, self.frames))
        found = np.isfinite(points).all(axis=1) & np.isfinite(rewards) & ~np.isnan(ends)
        found &= labels == labels

        # A row without a time is passed over: its neighbours' times show if a frame is missing.
        rows = np.flatnonzero(np.isfinite(seconds))
        if len(rows) < self.frames:
            columns: tuple[Any, ...] = points, seconds, labels, rewards, ends, found
            points, seconds, labels, rewards, ends, found = (column[rows] for column in columns)
        ended = (ends == 1) & found
        together = (labels[1:] == labels[:-1]) & (ends[:-1] != 1)
        intervals = np.diff(seconds)
        late = np.zeros_like(together) if time is None else gaps.late(intervals, together, rows)
        linked = together & ~late & found[1:] & found[:-1]
        if not linked.any():
            cause = "no two complete frames follow each other in one episode"
            if not found.any():
                cause = "every frame lacks a value, or a high enough likelihood"
            raise ValueError(f"it holds no step: {cause}")
        if rate is None:
            self.dt = 1.0 if time is None else gaps.step_seconds(intervals[linked])
            if self.dt < 1 / _FASTEST:
                raise ValueError(
                    f"the time gives {1 / self.dt:,.0f} frames a second. If it is not in seconds, "
                    "as a spreadsheet's day numbers are not, or if that is right, set `rate`"
                )
        else:
            self.dt = gaps.step_seconds(np.array([1 / checks.positive("rate", rate)]))
        del intervals, seconds, rows

        with np.errstate(invalid="ignore"):  # lost frames may be infinite
            lengths = np.sqrt(sum(np.diff(axis) ** 2 for axis in points.T))
        self.jump = gaps.longest_step(lengths[linked], points[found]) if jump is None else jump
        jumped = linked & (lengths > self.jump)
        linked &= ~jumped
        if not linked.any():
            raise ValueError(f"it holds no step: every move is longer than `jump`, {self.jump:g}")

        continues = np.append(linked, False)
        kept = continues | np.append(False, linked) | ended
        self.states: Array = points[kept] + 0.0  # −0.0 becomes 0.0, for the digest
        self.rewards: Array = rewards[kept] + 0.0
        self.terminated: Flags = ended[kept]
        self.continues: Flags = continues[kept]
        self.low: Array = self.states.min(axis=0)
        self.high: Array = self.states.max(axis=0)
        known = (labels[1:] == labels[1:]) & (labels[:-1] == labels[:-1])
        self.gaps = _count_gaps(kept, continues, ~together & known, ~found[1:], late, jumped)
        self.episodes = self.gaps.pop("episode") + 1
        self.digest = self._digest()

    def __len__(self) -> int:
        return len(self.states)

    @property
    def dropped(self) -> float:
        """The share of the frames given that are part of no step."""
        return 1 - len(self) / self.frames

    def describe(self) -> str:
        """What was read: frames, rate, extent, gaps and the share dropped."""
        bounds = zip(self.axis_names, self.low, self.high, strict=True)
        words = {
            "lost": "at lost frames",
            "time": "in time",
            "jump": f"at moves over {self.jump:.3g}",
        }
        causes = ", ".join(f"{n:,} {words[cause]}" for cause, n in self.gaps.items() if n)
        count = sum(self.gaps.values())
        parts = [
            f"{self.frames:,} frames at {1 / self.dt:.4g} Hz ({self.frames * self.dt:,.1f} s)"
            + (f" in {self.episodes:,} episodes" if self.episodes > 1 else ""),
            ", ".join(f"{name} from {low:.6g} to {high:.6g}" for name, low, high in bounds),
            f"{count:,} gap{'s' * (count != 1)}" + (f" ({causes})" if count else ""),
            f"{self.dropped:.1%} of frames dropped",
        ]
        return "; ".join(parts)

    def path(self, points: int = 50_000) -> Array:
        """At most `points` evenly spaced states, with a row of NaN wherever a gap parts two."""
        stride = -(-len(self) // checks.count("points", points))
        runs = np.cumsum(np.append(False, ~self.continues[:-1]))[::stride]
        return np.insert(self.states[::stride], np.flatnonzero(np.diff(runs)) + 1, np.nan, axis=0)

    def occupancy(self, bins: int = 40) -> tuple[Array, list[Array]]:
        """Seconds spent in each cell of the first two axes, indexed [x, y], and their edges."""
        counts, edges = np.histogramdd(self.states[:, :2], checks.count("bins", bins))
        return counts * self.dt, list(edges)

    def _digest(self) -> str:
        """A hash of all that learning and scoring depend on, and of nothing else."""
        digest = hashlib.sha256(f"{self.states.shape} {self.dt:.6g} {self.has_reward}".encode())
        for array in self.states, self.rewards, self.terminated, self.continues:
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return digest.hexdigest()

    @staticmethod
    def read(
        path: str | os.PathLike[str],
        state: Sequence[str] | None = None,
        time: str | None = None,
        rate: float | None = None,
        episode: str | None = None,
        reward: str | None = None,
        terminated: str | None = None,
        bodypart: str | None = None,
        likelihood: float = 0.9,
        jump: float | None = None,
    ) -> Recording:
        """A CSV, TSV, Parquet or NPZ file. The keywords name its columns, in any letter case."""
        from sr.recordings import reading  # workers need no pandas

        names = reading.Names(state, time, episode, reward, terminated, bodypart)
        return reading.from_file(Recording, path, names, rate, likelihood, jump)

    @staticmethod
    def from_frame(
        frame: pd.DataFrame,
        state: Sequence[str] | None = None,
        time: str | None = None,
        rate: float | None = None,
        episode: str | None = None,
        reward: str | None = None,
        terminated: str | None = None,
        bodypart: str | None = None,
        likelihood: float = 0.9,
        jump: float | None = None,
    ) -> Recording:
        """As `read`, from a DataFrame. A named index counts as a column."""
        from sr.recordings import reading

        names = reading.Names(state, time, episode, reward, terminated, bodypart)
        return reading.from_table(Recording, reading.Frame(frame), names, rate, likelihood, jump)


def _points(states: ArrayLike) -> Array:
    points = np.asarray(states)
    if points.ndim not in (1, 2) or 0 in points.shape[1:] or points.dtype.kind not in "biuf":
        raise ValueError(
            f"states is {points.dtype} of shape {points.shape}; expected numbers, (frames, axes)"
        )
    check_size(*points.shape)
    return (points if points.ndim == 2 else points[:, None]).astype(np.float64, copy=False)


def _axis_names(names: Sequence[str] | None, d: int) -> tuple[str, ...]:
    if names is None:
        return tuple("xyz"[:d]) if d <= 3 else tuple(f"s{axis}" for axis in range(d))
    if len(names) != d:
        raise ValueError(f"axis_names has {len(names)} names for {d} axes")
    return tuple(names)


def _column(name: str, values: ArrayLike | None, frames: int) -> np.ndarray[Any, Any]:
    column = np.broadcast_to(0.0, frames) if values is None else np.asarray(values)
    if column.shape != (frames,):
        raise ValueError(f"{name} has shape {column.shape}; expected ({frames},), as the states")
    if name != "episode" and column.dtype.kind not in "biuf" + "mM" * (name == "time"):
        raise ValueError(f"{name} is {column.dtype}; expected numbers")
    return column


def _seconds(time: np.ndarray[Any, Any]) -> Array:
    if time.dtype.kind in "mM":  # from the first, since a float cannot hold a date's nanoseconds
        time = (time - time[np.isnat(time).argmin()]) / np.timedelta64(1, "s")
    return time.astype(np.float64, copy=False)


def _ends(flags: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if (wrong := (flags != 0) & (flags != 1) & ~np.isnan(flags)).any():
        row = int(wrong.argmax())
        raise RowError(row, f"`terminated` is {flags[row]:g}; expected 0 or 1, true or false")
    return flags


def _count_gaps(kept: Flags, continues: Flags, *causes: Flags) -> dict[str, int]:
    """Each break between two runs, under the first of the causes that lies within it."""
    frames = np.flatnonzero(kept)
    breaks = np.flatnonzero(~continues[frames[:-1]])
    left, counts = np.ones(len(breaks), dtype=bool), {}
    for name, cause in zip(("episode", "lost", "time", "jump"), causes, strict=True):
        pairs = np.flatnonzero(cause)
        within = pairs.searchsorted(frames[breaks + 1]) > pairs.searchsorted(frames[breaks])
        counts[name] = int((left & within).sum())
        left &= ~within
    return counts
