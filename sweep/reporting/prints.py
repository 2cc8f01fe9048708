"""The figures as files, each as the page first shows it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sweep.model.settings import SYMBOLS, digest
from sweep.reporting import rendering
from sweep.reporting.charts import Spec
from sweep.reporting.figures import Figure, Gallery, naturally
from sweep.reporting.sheet import Sheet, leaders

PRINTED = 6  # problems whose figures are also files
_LEGEND = 66  # characters in a line of it
_SPELLED = str.maketrans({symbol: name for name, symbol in SYMBOLS.items()})


def log_scales(sheet: Sheet, curves: pd.DataFrame) -> dict[str, bool]:
    """By metric id, whether to start on a logarithmic scale."""
    means = dict(list(curves.groupby("metric")["mean"]))
    found = {}
    for id, key, _ in sheet.measures.values():
        values = pd.concat([sheet.rows[id].astype(float), means.get(id)]).dropna()
        positive = (values > 0).all() or (key.endswith("error") and (values > 0).any())
        found[id] = bool(positive and values.max() > 4 * values[values > 0].min())
    return found


def write(
    gallery: Gallery, figures: Sequence[Figure], curves: pd.DataFrame, folder: Path, cores: int = 1
) -> list[dict[int, str]]:
    """For each figure and problem, the name of its files without their suffix."""
    logs, taken = log_scales(gallery.sheet, curves), set[str]()
    stems, charts = [dict[int, str]() for _ in figures], dict[Path, Spec]()
    for figure, own in zip(figures, stems, strict=True):
        shared = figure.across or figure.states is not None  # one file serves all its problems
        for problem in [p for p in figure.problems if p < PRINTED][: 1 if shared else None]:
            whose = "across" if figure.across else gallery.sheet.problems[problem].title
            stem = _stem(f"{whose} {figure.name}", taken)
            if chart := _chart(figure, problem, gallery, curves, logs):
                charts[folder / stem] = chart
                own |= dict.fromkeys(figure.problems if shared else [problem], stem)
    rendering.save(charts, cores)
    return stems


def _chart(
    figure: Figure, problem: int, gallery: Gallery, curves: pd.DataFrame, logs: dict[str, bool]
) -> Spec | None:
    """As `draw` in report.js. None if there is nothing to show."""
    sheet, spec, source = gallery.sheet, figure.spec, figure.spec["data"]["name"]
    measure = next(x for x in sheet.measures.values() if x.id == (figure.metric or "m0"))
    rows = gallery.rows if figure.across else gallery.rows[gallery.rows.problem == problem]
    chosen = leaders(rows)
    if source == "curves":
        measure = sheet.curve_of(measure.key) or measure
        table = _overlaid(curves[curves.metric == measure.id], chosen)
        if (cells := rows.cell[rows.lost == 0].nunique()) > len(chosen):
            note = f"The {len(chosen)} best of {cells:,} learners, ranks and settings"
            spec = spec | {"title": {"text": note, "fontSize": 11, "fontWeight": "normal"}}
    else:
        table = _measured(rows, measure.id, figure) if figure.states is None else figure.states
    if table.empty:
        return None
    series = sorted(set(table.get(spec["usermeta"]["series"], [""])), key=naturally)
    slots = {
        "metric": measure.title,
        "log": logs[measure.id],
        "scale": "log" if logs[measure.id] else "linear",
        "overlaid": sorted(chosen.label, key=naturally),
        "series": series,
        "columns": max(1, _LEGEND // (max(map(len, series)) + 4)),
    }
    levels = pd.DataFrame(sheet.levels(problem).get(measure.id, []))
    return rendering.filled(spec, {source: table, "levels": levels}, slots)


def _measured(rows: pd.DataFrame, id: str, figure: Figure) -> pd.DataFrame:
    """Only the columns that the figure names, since rows may be many."""
    named = set(re.findall(r"\w+", json.dumps(figure.spec))) - {"label", "reason", "verdict"}
    shown = rows[[column for column in rows if column in named]]
    return shown.assign(y=rows[id].where(rows.lost == 0), half=rows.get(f"{id}_half"))


def _overlaid(curves: pd.DataFrame, chosen: pd.DataFrame) -> pd.DataFrame:
    points = chosen[["label", "lost"]].join(curves.set_index("config"), how="inner")
    last = ~points.index.duplicated(keep="last")
    return points.assign(lost=(points.lost > 0) & last).rename(columns={"mean": "y"})


def _stem(title: str, taken: set[str]) -> str:
    """As in `mountain_car-gamma0.99-rank`: safe in any file system, and in LaTeX."""
    words = re.findall(
        r"[a-z0-9_]+(?:\.[a-z0-9_]+)*", title.translate(_SPELLED).replace("=", "").lower()
    )
    stem = "-".join(words)
    if stem in taken or len(stem) > 120:
        stem = f"{stem[:60]}-{digest(title, len(taken))[:6]}-{stem[-40:]}"
    taken.add(stem)
    return stem
