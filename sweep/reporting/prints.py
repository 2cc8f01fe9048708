"""The figures as files, each as the page first shows it."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sweep.model.settings import SYMBOLS, digest
from sweep.reporting import rendering
from sweep.reporting.figures import Figure, Gallery, naturally
from sweep.reporting.sheet import Sheet, leaders

PRINTED = 6  # problems whose figures are also files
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
    gallery: Gallery, figures: Sequence[Figure], curves: pd.DataFrame, folder: Path
) -> Iterator[tuple[int, int, str]]:
    """Yields a figure's number, a problem's, and the name of the files without their suffix."""
    sheet, taken = gallery.sheet, set[str]()
    logs = log_scales(sheet, curves)
    by_id = {measure.id: measure for measure in sheet.measures.values()}
    for index, figure in enumerate(figures):
        shared = figure.across or (figure.states is not None and len(figure.problems) > 1)
        for problem in [p for p in figure.problems if p < PRINTED][: 1 if shared else None]:
            measure = by_id[figure.metric or "m0"]
            rows = gallery.rows if figure.across else gallery.rows[gallery.rows.problem == problem]
            if figure.states is not None:
                data = {"states": figure.states}
            elif figure.spec["data"]["name"] == "curves":
                measure = sheet.curve_of(measure.key) or measure
                data = {"curves": _overlaid(curves[curves.metric == measure.id], rows)}
            else:
                data = {"rows": _measured(rows, measure.id, figure)}
            if any(table.empty for table in data.values()):
                continue
            data["levels"] = pd.DataFrame(sheet.levels(problem).get(measure.id, []))
            whose = "across" if figure.across else sheet.problems[problem].title
            stem = _stem(f"{whose} {figure.name}", taken)
            log = logs[measure.id]
            slots = {"metric": measure.title, "log": log, "scale": "log" if log else "linear"}
            slots["overlaid"] = sorted(leaders(rows).label, key=naturally)
            rendering.save(figure.spec, data, slots | _legend(figure, data), folder / stem)
            yield from ((index, p, stem) for p in (figure.problems if shared else [problem]))


def _legend(figure: Figure, data: dict[str, pd.DataFrame]) -> dict[str, Any]:
    shown = data[figure.spec["data"]["name"]].get(figure.spec["usermeta"]["series"], [""])
    series = sorted(set(shown), key=naturally)
    return {"series": series, "columns": max(1, 66 // (max(map(len, series)) + 4))}


def _measured(rows: pd.DataFrame, id: str, figure: Figure) -> pd.DataFrame:
    """Only the columns that the figure names, since rows may be many."""
    named = set(re.findall(r"\w+", json.dumps(figure.spec))) - {"label", "reason", "verdict"}
    shown = rows[[column for column in rows if column in named]]
    return shown.assign(y=rows[id].where(rows.lost == 0), half=rows.get(f"{id}_half"))


def _overlaid(curves: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    points = leaders(rows)[["label", "lost"]].join(curves.set_index("config"), how="inner")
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
