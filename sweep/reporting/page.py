"""report.html: one file, with the answer first, that needs no network."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from sweep.analysis.problem import Problem
from sweep.model.metrics import BASELINES
from sweep.model.settings import SYMBOLS, short
from sweep.reporting import prints, rendering, wording
from sweep.reporting.answer import Answer
from sweep.reporting.figures import Figure, Gallery
from sweep.reporting.sheet import MOST_SERIES, Sheet

_HERE = Path(__file__).parent
_MOST_ROWS, _MOST_CELLS = 10_000, 520_000  # with overlay.py's limit, these keep it under 10 MB
_DETAILED = 50  # problems whose answer is more than a headline


def render(
    answer: Answer,
    gallery: Gallery,
    figures: Sequence[Figure],
    curves: pd.DataFrame,
    stems: Sequence[dict[int, str]],
    about: Mapping[str, str],
) -> str:
    """`stems` is what `prints.write` returns, and `about` has the `experiment` and `software`."""
    sheet = gallery.sheet
    most = min(_MOST_ROWS, _MOST_CELLS // gallery.rows.shape[1])
    rows = gallery.rows.sort_values("order", kind="stable").head(most)
    data = {
        "name": answer.scope.name,
        "mostSeries": MOST_SERIES,
        "baselines": BASELINES,
        "problems": [
            {"title": problem.title, "size": len(problem.configs), "levels": sheet.levels(number)}
            for number, problem in enumerate(answer.problems)
        ],
        "axes": [axis._asdict() | {"values": None} for axis in sheet.axes],
        "metrics": _metrics(sheet, curves),
        "columns": _columns(rows, exact=[axis.id for axis in sheet.axes if not axis.searched]),
        **_curves(curves, rows.index),
        "figures": [
            figure._asdict()
            | {"files": own, "states": None if figure.states is None else _columns(figure.states)}
            for figure, own in zip(figures, stems, strict=True)
        ],
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True)
    templates.filters["number"] = "{:,}".format
    return templates.get_template("report.html").render(
        answer=answer,
        sections=[_section(p, number < _DETAILED) for number, p in enumerate(answer.problems)],
        settings=_settings(sheet),
        configurations=len(gallery.rows),
        printed=prints.PRINTED,
        data=_script(data),
        library=rendering.library().replace("</script", r"<\/script").replace("<!--", r"\x3C!--"),
        **{kind: (_HERE / f"report.{kind}").read_text("utf-8") for kind in ("css", "js")},
        **about,
    )


def _script(data: Any) -> str:
    """JSON that no text of a user's can break out of."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", r"\u003c")


def _section(problem: Problem, detailed: bool) -> dict[str, Any]:
    return {
        "title": problem.title,
        "headline": wording.headline(problem),
        "details": [*wording.warnings(problem), *(wording.details(problem, 8) if detailed else ())],
    }


def _settings(sheet: Sheet) -> dict[str, str]:
    """Every key, swept or not, with its values."""
    values: dict[str, dict[str, Any]] = {}
    for settings in sheet.settings:
        for key, value in settings.items():
            values.setdefault(key, {})[repr(value)] = value
    told = {}
    for key, found in values.items():
        numeric = all(type(value) in (int, float) for value in found.values())
        ordered = sorted(found.values(), key=None if numeric else str)
        text = wording.some([x if isinstance(x, str) else short(x) for x in ordered], 30, ", ")
        if ends := sheet.scope.searched.get(key):
            text = f"searched from {short(ends[0])} to {short(ends[1])}"
        told[f"{key} ({SYMBOLS[key]})" if key in SYMBOLS else key] = text
    return told


def _metrics(sheet: Sheet, curves: pd.DataFrame) -> list[dict[str, Any]]:
    logs = prints.log_scales(sheet, curves)
    return [
        measure._asdict() | {"log": logs[measure.id], "curve": curve and curve.id}
        for measure in sheet.measures.values()
        for curve in [sheet.curve_of(measure.key)]
    ]


def _rounded(values: Iterable[float], digits: int) -> list[float | None]:
    return [float(f"{x:.{digits}g}") if abs(x) < np.inf else None for x in values]


def _columns(table: pd.DataFrame, exact: Sequence[str] = ()) -> dict[str, Any]:
    """Lists; or, where cells repeat, their `values` and each cell's place `at` them."""
    found: dict[str, Any] = {}
    for name, column in table.items():
        if name not in exact and pd.api.types.infer_dtype(column) == "floating":
            found[name] = _rounded(column.astype(float), 5)
            continue
        at, values = pd.factorize(column)
        cells = [*values.tolist(), None]
        at %= len(cells)
        repeats = len(cells) < len(column) / 2
        found[name] = {"values": cells, "at": at.tolist()} if repeats else [cells[i] for i in at]
    return found


def _curves(curves: pd.DataFrame, configs: pd.Index) -> dict[str, Any]:
    """By metric and row: which of the lists of `steps`, the means, and the half-widths."""
    curves = curves.assign(row=configs.get_indexer(curves.config)).query("row >= 0")
    step, mean, half = curves.step.tolist(), _rounded(curves["mean"], 4), _rounded(curves.half, 2)
    steps: dict[tuple[int, ...], int] = {}
    found: dict[str, dict[int, Any]] = {}
    for (metric, row), places in curves.groupby(["metric", "row"]).indices.items():
        own = slice(places[0], places[-1] + 1)
        number = steps.setdefault(tuple(step[own]), len(steps))
        found.setdefault(metric, {})[int(row)] = number, mean[own], half[own]
    return {"curves": found, "steps": list(steps)}
