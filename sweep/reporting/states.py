"""Figures over the states: true and learned values, and where a recording went."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sweep.reporting import charts
from sweep.reporting.figures import Figure


def portraits(text: str, label: str, problem: int) -> Iterator[Figure]:
    """From a trial's values.csv."""
    table = pd.read_csv(io.StringIO(text))
    names = list(table.columns[:-2])
    table = table.set_axis([*"uv"[: len(names)], "truth", "learned"], axis=1)
    table["gap"] = table.learned - table.truth
    widest = float(table.gap.abs().max())
    caption = f"At the held-out states, for {label}, seed 0."
    for name, column, title, scale in (
        ("true-values", "truth", "true value", {"scheme": "viridis"}),
        ("value-errors", "gap", "learned − true value",
         {"scheme": "purpleorange", "domain": [-widest, widest]}),
    ):  # fmt: skip
        spec = charts.values(names, column, title, scale)
        states = table[[*"uv"[: len(names)], column]]
        yield Figure(name, title.capitalize(), caption, spec, [problem], states=states)


def tracks(track: dict[str, Any], problems: list[int]) -> Iterator[Figure]:
    """From what `service.tracks` keeps of a recording."""
    names = track["names"]
    points = pd.DataFrame(track["path"], columns=[*"uv"[: len(names)]], dtype=float)
    points = points.assign(frame=points.index, run=points.u.isna().cumsum()).dropna()
    caption = f"{len(points):,} of {track['frames']:,} frames, evenly spaced. Gaps break the line."
    yield Figure("path", "The path", caption, charts.path(names), problems, states=points)

    seconds = np.array(track["occupancy"])
    cells = pd.DataFrame({"seconds": seconds[seconds > 0]})
    for name, edges, at in zip("uv", track["edges"], np.nonzero(seconds), strict=False):
        cells[name], cells[f"{name}2"] = np.take(edges, at), np.take(edges, at + 1)
    caption = "Time spent in each cell. Blank cells were never visited."
    yield Figure("occupancy", "Occupancy", caption, charts.occupancy(names), problems, states=cells)
