"""What to run next."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweep.analysis import edges
from sweep.analysis.findings import Findings
from sweep.analysis.problem import DENSE, LEAST_SQUARES
from sweep.model.settings import SYMBOLS
from sweep.reporting.wording import some
from sweep.support.shell import overrides, with_axes

_REASONS = {
    edges.UNSTABLE: "Warning: every {} diverged",
    edges.UNTUNED: "Warning: {} was never tuned, so the comparison may be unfair,",
    edges.EDGE: "Warning: the best {} is on the edge of the grid",
    edges.BOUND: "Warning: the best {} is at the end of what was searched",
    edges.GAP: "A better {} may lie in the gap below divergence",
}
_BASELINES = {"dense": (DENSE, "the dense baseline"), "lstd": (LEAST_SQUARES, "the TD fixed point")}
_MOST_LINES = 6


class Advice(NamedTuple):
    reason: str
    command: str


def advice(findings: Findings) -> Iterator[Advice]:
    problems = findings.problems
    hints = [
        hint._replace(cell=f"{hint.cell} ({problem.title})" if len(problems) > 1 else hint.cell)
        for problem in problems
        for hint in edges.hints(problem)
    ]
    if hints:
        cells: dict[tuple[str, str], list[str]] = {}
        for hint in sorted(hints, key=lambda hint: list(_REASONS).index(hint.why)):
            cells.setdefault((hint.why, hint.key), []).append(hint.cell)
        reasons = [
            f"{_REASONS[why].format(SYMBOLS.get(key, key))} for {some(names, 1)}."
            for (why, key), names in cells.items()
        ]
        yield Advice("\n".join(reasons), _trying(findings, hints))
    swept = {target for problem in problems for target in problem.configs.target}
    absent = [name for name, (target, _) in _BASELINES.items() if target not in swept]
    if absent and any(problem.winner is not None for problem in problems):
        names = " and ".join(_BASELINES[name][1] for name in absent)
        yield Advice(f"To add {names}:", _adding(findings, {"learner": absent}))


def _trying(findings: Findings, hints: list[edges.Hint]) -> str:
    """One command, unless the cells have different values of α or λ, which it would mix up."""
    if not (hints := [hint for hint in hints if hint.values]):
        return "# move the interval, or raise the budget"
    configs = findings.configs
    by_cell = configs.groupby(["problem", "cell"])
    alike = all(
        by_cell[key].agg(lambda x: frozenset(x.dropna()) or None).nunique() == 1
        for key in {hint.key for hint in hints}
    )
    wanted: dict[str, dict[str, list[float]]] = {}
    for hint in hints:
        values = wanted.setdefault("" if alike else hint.cell, {}).setdefault(hint.key, [])
        values[:] = sorted({*values, *map(float, hint.values)})
    if alike:
        return _adding(findings, wanted[""])
    lines = [f"# for {cell}, add {' '.join(overrides(axes))}" for cell, axes in wanted.items()]
    return some(lines, _MOST_LINES, "\n  ")


def _adding(findings: Findings, axes: dict[str, list[Any]]) -> str:
    if any(word.startswith("cases=") for word in findings.scope.arguments):
        return f"# add points with {' '.join(overrides(axes))}"
    if not findings.scope.seeds:  # no one command stands behind an answer from all sweeps
        return f"# in its own sweep, add {' '.join(overrides(axes))}"
    whole = {key: [*_values(findings.trials, key), *new] for key, new in axes.items()}
    ordered = {
        key: axis
        if key == "learner"
        else sorted(set(axis), key=lambda x: math.inf if x is None else x)
        for key, axis in whole.items()
    }
    return with_axes(findings.scope.arguments, ordered)


def _values(trials: Any, key: str) -> list[Any]:
    constant = key == "half_life" and bool((trials.half_life.isna() & trials.alpha.notna()).any())
    return [*trials[key].dropna().unique().tolist(), *[None] * constant]
