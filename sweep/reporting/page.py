"""report.html: one file, with the answer first."""

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from sweep.analysis.problem import Problem
from sweep.model.settings import short
from sweep.reporting import wording
from sweep.reporting.answer import Answer

ILLUSTRATED = 6  # problems with figures; this and the next limit keep the file under 10 MB
_MOST_ROWS = 10_000
_ERRORS = {
    "value_error": "value error",
    "value_error_auc": "area under curve",
    "transfer_error": "other rewards",
    "sr_error": "SR error",
}
_COSTS = {"update_us": "µs a step", "memory_mb": "MB"}


def render(
    answer: Answer, pictures: Sequence[list[tuple[str, Path]]], experiment: str, software: str
) -> str:
    """`pictures` has the captions and PNG files of each problem that has any."""
    most = max(_MOST_ROWS // max(len(answer.problems), 1), 1)
    sections = [
        _section(problem, pictures[i] if i < len(pictures) else [], most)
        for i, problem in enumerate(answer.problems)
    ]
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    return template.render(
        answer=answer,
        sections=sections,
        experiment=experiment,
        software=software,
        illustrated=ILLUSTRATED,
    )


def _section(problem: Problem, pictures: list[tuple[str, Path]], most: int) -> dict[str, Any]:
    styles = dict.fromkeys(problem.ties.index, "tie")
    if problem.winner is not None:
        styles[problem.winner.name] = "best"
    rows = problem.configs.head(most).rename(columns={"lambda": "lambda_"})
    return {
        "title": problem.title,
        "headline": wording.headline(problem),
        "details": [*wording.warnings(problem), *wording.details(problem, 8)],
        "figures": [
            (text, base64.b64encode(path.read_bytes()).decode()) for text, path in pictures
        ],
        "headings": ["learner", "rank", "λ", "α", "seeds", *_ERRORS.values(), *_COSTS.values()],
        "rows": [(styles.get(row.Index), _cells(row)) for row in rows.itertuples()],
        "hidden": len(problem.configs) - len(rows),
    }


def _cells(row: Any) -> list[str]:
    settings = (row.rank, row.lambda_, row.alpha, row.seeds)
    costs = (getattr(row, name, math.nan) for name in _COSTS)
    return [
        f"{row.family} {row.setting}".strip(),
        *("" if pd.isna(value) else short(value) for value in settings),
        *(wording.estimate(row, metric) for metric in _ERRORS),
        *("" if pd.isna(value) else wording.number(value) for value in costs),
    ]
