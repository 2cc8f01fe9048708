"""The look of the studies' figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

# Okabe and Ito's colour-blind-safe palette, without its yellow. Markers tell series apart too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777")
MARKERS = "osD^vP<>X"
DENSE_STYLE = {"color": "black", "linestyle": "--"}
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "text.parse_math": False,  # users' labels may hold dollar signs
}


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def styled() -> Any:
    """A context in which to draw and save, which leaves a notebook's own style alone."""
    return matplotlib.rc_context(_SETTINGS)


def panels(
    columns: int, rows: int = 1, size: tuple[float, float] = (3.3, 2.8)
) -> tuple[Figure, Any]:
    """A figure and a flat array of its axes."""
    figure = Figure((max(size[0] * columns, 5.0), size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def logarithmic(axes: Any, which: str, ticks: Iterable[float] | None = None) -> None:
    """Call this after plotting. Ticks are plain numbers, at `ticks` if there are few of them."""
    axis = getattr(axes, f"{which}axis")
    if not 0 < axis.get_minpos() < np.inf:
        return
    getattr(axes, f"set_{which}scale")("log")
    low, high = axis.get_view_interval()
    chosen = sorted(set(ticks)) if ticks is not None else []
    if 0 < len(chosen) <= 8:
        axis.set_ticks(chosen)
    elif high / low < 4:
        axis.set_major_locator(matplotlib.ticker.MaxNLocator(5))
    else:
        axis.set_major_locator(LogLocator(subs=_steps(high / low), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def _steps(span: float) -> tuple[int, ...]:
    return (1, 2, 3, 5) if span < 20 else (1, 2, 5) if span < 200 else (1,)


def save(plot: Plot, folder: Path) -> Path:
    """Write a PNG and a PDF, and return the PNG's path."""
    picture = folder / f"{plot.name}.png"
    plot.figure.savefig(picture, dpi=150, pil_kwargs={"compress_level": 3})
    plot.figure.set_layout_engine("none")  # the layout is the slow part, and it is done
    plot.figure.savefig(picture.with_suffix(".pdf"))
    return picture
