"""The best of each learner and rank, as a table for a paper: LaTeX or Markdown."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from sweep.analysis.findings import Findings
from sweep.analysis.problem import Problem
from sweep.model.metrics import BASELINES, ERRORS
from sweep.model.settings import LEARNER_AXES, SYMBOLS, short
from sweep.reporting import wording
from sweep.reporting.sheet import Sheet, title_of

_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\ these would be its arguments
        **{mark: f"${mark}$" for mark in "<>|"},
        "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
        "α": r"$\alpha$", "λ": r"$\lambda$", "γ": r"$\gamma$", "τ": r"$\tau$", "µ": r"$\mu$",
        "±": r"$\pm$",
    }
)  # fmt: skip
_COSTS = ("update_us", "memory_mb")


def best_table(findings: Findings) -> pd.DataFrame:
    """Cells of text. Each row is at its best values of the other axes, by `select`."""
    sheet, lines = Sheet(findings), []
    present = {key for settings in sheet.settings for key in settings}
    swept = [axis.key for axis in sheet.axes if not axis.across]
    swept += [key for problem in sheet.problems for key in problem.swept]
    keys = [key for key in dict.fromkeys([*LEARNER_AXES, *swept]) if key in present]
    for problem in sheet.problems:
        for best in _best_rows(problem):
            line = {"problem": problem.title} if len(sheet.problems) > 1 else {}
            for key in keys:
                value = problem.parsed[best.name].settings.get(key)
                line[SYMBOLS.get(key, key)] = _setting(value, key in sheet.scope.searched)
            line["seeds"] = str(best.seeds)
            for key in sheet.measures:
                if key in ERRORS:
                    known = best.diverged or pd.notna(best[key])
                    line[title_of(key)] = wording.estimate(best, key) if known else ""
                    beside = (f"{key}_{name}" for name in BASELINES if f"{key}_{name}" in best)
                    line |= {title_of(name): _number(best[name]) for name in beside}
                elif key in _COSTS:
                    line[title_of(key)] = _number(best[key])
            if any(len(other.confirmations) for other in sheet.problems):
                line[f"{title_of(problem.select)} on fresh seeds"] = _fresh(problem, best.name)
            lines.append(line | {"verdict": best.verdict})
    return pd.DataFrame(lines).fillna("")


def _fresh(problem: Problem, config: str) -> str:
    checked = problem.confirmations
    return wording.estimate(checked.loc[config], problem.select) if config in checked.index else ""


def _best_rows(problem: Problem) -> Iterator[Any]:
    configs = problem.configs
    listed = configs["rank"].mask(["rank" in problem.drawn(row) for row in configs.index])
    for _, rows in configs.groupby([configs.learner, listed], dropna=False):
        best = problem.best_among(rows)
        yield rows.iloc[0] if best is None else best


def _setting(value: Any, searched: bool) -> str:
    if searched and isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None else short(value)


def _number(value: float) -> str:
    return "" if pd.isna(value) else wording.number(value)


def _cells(table: pd.DataFrame) -> list[list[str]]:
    return [[" ".join(cell.split()) for cell in row] for row in [table.columns, *table.to_numpy()]]


def _is_text(table: pd.DataFrame) -> list[bool]:
    return [bool(table[name].str.match(r"[^\d(-]").any()) for name in table]


def latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs no package."""
    head, *body = (" & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in _cells(table))
    columns = "".join("l" if text else "r" for text in _is_text(table))
    begin, rule = rf"\begin{{tabular}}{{{columns}}}", r"\hline"
    return "\n".join([begin, rule, head, rule, *body, rule, r"\end{tabular}", ""])


def markdown(table: pd.DataFrame) -> str:
    marks = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")
    head, *body = ([marks.sub(r"\\\g<0>", cell) for cell in row] for row in _cells(table))
    rule = [":--" if text else "--:" for text in _is_text(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])


FORMATS = {".tex": latex, ".md": markdown}
