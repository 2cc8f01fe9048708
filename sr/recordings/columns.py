"""Choosing a table's columns by name, without ever guessing between two."""

from collections.abc import Sequence
from typing import NamedTuple

_TIMES = ("t", "time", "seconds")
_LISTED = 40
FRAME = "frame"
"""The column of frame numbers. DeepLabCut's has no name, and is given this one."""


class Names(NamedTuple):
    """The columns that the user asked for."""

    state: Sequence[str] | None = None
    time: str | None = None
    episode: str | None = None
    reward: str | None = None
    terminated: str | None = None
    bodypart: str | None = None

    @property
    def axes(self) -> list[str]:
        if self.state is None:
            return ["x", "y"]
        return [self.state] if isinstance(self.state, str) else [str(name) for name in self.state]


class Choice(NamedTuple):
    """Positions among a table's columns."""

    state: list[int]
    others: dict[str, int]  # by role: time, episode, reward, terminated, likelihood

    @property
    def positions(self) -> list[int]:
        return sorted({*self.state, *self.others.values()})


def fold(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def listing(names: Sequence[str]) -> str:
    shown = [name[:60] for name in names if name]
    more = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return (", ".join(shown[:_LISTED]) or "none") + more


def choose(columns: list[str], names: Names, tracked: bool, has_rate: bool) -> Choice:
    """A `tracked` table is DeepLabCut's, with columns such as nose/x or mouse1/nose/x."""
    if not names.axes:
        raise ValueError("`state` names no column")
    if names.bodypart is not None and not tracked:
        raise ValueError("`bodypart` needs DeepLabCut's header rows, bodyparts and coords")
    part = f"{_bodypart(columns, names.bodypart)}/" if tracked else ""
    state = [_find(columns, part + name, "state", names.state is not None) for name in names.axes]
    if len(set(state)) < len(state):
        raise ValueError("`state` names a column twice")
    others = {
        role: _find(columns, str(name), role)
        for role in ("time", "episode", "reward", "terminated")
        if (name := getattr(names, role)) is not None
    }
    if tracked and f"{part}likelihood" in columns:
        others["likelihood"] = columns.index(f"{part}likelihood")
    if "time" not in others:
        times = [i for i, name in enumerate(columns) if fold(name) in _TIMES and i not in state]
        if len(times) > 1:
            raise ValueError("several columns could be the time: name one with `time`")
        if not times and not has_rate:
            raise ValueError(
                "it has no column t, time or seconds. Name the time with `time`, or give the "
                "frames a second with `rate` (1 counts steps)"
            )
        # Frame numbers show rows that were deleted, and animals that take turns.
        times += [i for i, name in enumerate(columns) if fold(name) == FRAME and i not in state]
        if times:
            others["time"] = times[0]
    return Choice(state, others)


def _find(columns: list[str], name: str, role: str, given: bool = True) -> int:
    found = [i for i, column in enumerate(columns) if fold(column) == fold(name)]
    if given and columns.count(name) == 1:
        return columns.index(name)
    if not found:
        raise ValueError(f"it has no column {name!r}: name the right one with `{role}`")
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are called {name!r}: give each its own name")
    return found[0]


def _bodypart(columns: list[str], wanted: str | None) -> str:
    parts = list(dict.fromkeys(name.rpartition("/")[0] for name in columns if "/" in name))
    found = [p for p in parts if wanted is None or f"/{fold(p)}".endswith(f"/{fold(wanted)}")]
    if len(found) == 1:
        return found[0]
    cause = "it tracks several body parts or animals" if found else f"it tracks no {wanted!r}"
    raise ValueError(f"{cause}. Set `bodypart` to one of {listing(found or parts)}")
