"""Where a grid may have missed a cell's best α or λ, which would make a comparison unfair."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from sweep.analysis.problem import Problem
from sweep.model.settings import TUNED, root

EDGE, UNTUNED, UNSTABLE, GAP, BOUND = "edge", "untuned", "unstable", "gap", "bound"


class Hint(NamedTuple):
    why: str
    key: str
    cell: str
    values: list[float]  # to try


def hints(problem: Problem) -> Iterator[Hint]:
    best, cells = (
        problem.best_of_cells().set_index("cell"),
        problem.configs.groupby("cell", sort=False),
    )
    for cell, rows in cells:
        alphas = sorted(rows.alpha.dropna().unique())
        if cell not in best.index:
            if alphas:
                yield Hint(UNSTABLE, "alpha", cell, _beyond(alphas[0], 0.3))
            continue
        row = best.loc[cell]
        searched = {key: ends for name in rows.index for key, ends in problem.drawn(name).items()}
        yield from _about_search(cell, row, rows, searched)
        lives = rows.get("half_life", pd.Series())
        if lives.nunique() > 1 and "half_life" not in searched:
            if row.half_life == lives.min():
                yield Hint(EDGE, "half_life", cell, _beyond(row.half_life, 0.3))
            elif row.half_life == lives.max() and lives.notna().all():
                yield Hint(EDGE, "half_life", cell, _beyond(row.half_life, 3))
        if len(alphas) == 1 and len(cells) > 1 and "alpha" not in searched:
            yield Hint(UNTUNED, "alpha", cell, [_beyond(row.alpha, x)[0] for x in (1 / 3, 3)])
        elif len(alphas) > 1 and "alpha" not in searched:
            yield from _about_alpha(cell, row, alphas)
        lambdas = sorted(rows["lambda"].dropna().unique())
        if len(lambdas) > 1 and "lambda" not in searched:
            if row["lambda"] == lambdas[-1] < 1:
                yield Hint(EDGE, "lambda", cell, [round((1 + lambdas[-1]) / 2, 4), 1.0])
            elif row["lambda"] == lambdas[0] > 0:
                yield Hint(EDGE, "lambda", cell, [0.0, round(lambdas[0] / 2, 4)])


def _about_search(
    cell: str, best: Any, rows: pd.DataFrame, searched: dict[str, list[float]]
) -> Iterator[Hint]:
    """Only draws with the best's listed values say what lies beside it."""
    for key in rows.columns.intersection(TUNED).difference(list(searched)):
        rows = rows[rows[key].isna() if pd.isna(best[key]) else rows[key] == best[key]]
    for key, ends in searched.items():
        if key in TUNED or (root(key) == "learner" and isinstance(ends[0], float)):
            yield from [Hint(BOUND, key, cell, [])] * _near_end(key, best[key], rows[key], ends)
    for above in rows[rows.alpha > best.alpha].nsmallest(1, "alpha").itertuples():
        if "alpha" in searched and above.diverged and above.alpha > 2 * best.alpha:
            yield Hint(GAP, "alpha", cell, [])


def _near_end(key: str, best: float, tried: pd.Series, ends: list[float]) -> bool:
    """Whether the best is close to an end that could be moved, or nothing beyond it was tried."""
    low, high = sorted(ends)
    scale = math.log if 0 < 10 * low < high else float
    place = (scale(best) - scale(low)) / (scale(high) - scale(low)) if pd.notna(best) else 0.5
    below = low != 0 and (place < 0.1 or best == tried.min())
    above = (key, high) != ("lambda", 1) and (place > 0.9 or best == tried.max())
    return bool(below or above)


def _about_alpha(cell: str, row: Any, tried: list[float]) -> Iterator[Hint]:
    place = tried.index(row.alpha)
    if place in (0, len(tried) - 1):
        low, high = tried[-2:] if place else tried[:2]
        ratio = min(max(high / low, 2.0), 10**0.5)
        yield Hint(EDGE, "alpha", cell, _beyond(row.alpha, ratio if place else 1 / ratio))
    # The best α lies close below the first unstable one, so a wide gap there may hide it.
    if (
        tried[place + 1 : place + 2] == [row.unstable_from]
        and (span := tried[place + 1] / row.alpha) > 2
    ):
        count = 2 if span > 5 else 1
        yield Hint(GAP, "alpha", cell, _beyond(row.alpha, span ** (1 / (count + 1)))[:count])


def _beyond(alpha: float, ratio: float) -> list[float]:
    return [float(f"{alpha * ratio**power:.2g}") for power in (1, 2)]
