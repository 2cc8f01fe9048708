"""Incremental against deferred updates over a long run: drift, repair and cost."""

from collections.abc import Iterator

from sweep.config.plan import Plan
from sweep.errors import BadInput
from sweep.reporting.figures import draw_curves
from sweep.reporting.style import Plot, panels
from sweep.studies.drawing import draw_bars
from sweep.studies.lab import Finding, Lab

_COLUMNS = ["label", "diverged", "orthogonality_error", "repairs", "value_error", "update_us"]


def check(plan: Plan) -> None:
    for config in plan.configs:
        if "rank" not in config.settings:
            raise BadInput(f"learner={config.settings['learner']} is not allowed: it has no SVD.")


def run(lab: Lab) -> Iterator[Finding]:
    for problem in lab.sweep().problems:
        rows = problem.configs.sort_values("label")
        figure, (drift, cost) = panels(2, size=(4.6, 3.4))
        draw_curves(drift, problem, lab.store, rows[rows.diverged == 0], "orthogonality_error")
        figure.legend(loc="outside lower center", ncols=2)
        bars = rows.groupby("learner").update_us.mean().reset_index().assign(interval=0.0)
        draw_bars(cost, bars, "learner", "update_us", "learner CPU time a step (µs)")
        yield Finding(Plot("", problem.title, figure), rows.reindex(columns=_COLUMNS))
