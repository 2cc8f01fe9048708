"""The graceful loss of accuracy as the rank falls."""

from collections.abc import Iterator

from sweep.reporting.curves import read_curves
from sweep.studies.error_plots import ERROR_NAMES, error_against_rank, learning_curves
from sweep.studies.lab import Finding, Lab
from sweep.support.errors import ServiceError


def run(lab: Lab) -> Iterator[Finding]:
    for problem in lab.sweep().problems:
        if problem.winner is None:
            raise ServiceError(f"every learner diverged on {problem.title}: use a smaller alpha.")
        plot = error_against_rank(problem) or learning_curves(
            problem, read_curves(lab.store, problem.trials, ["value_error"])
        )
        best = problem.best_of_each()
        table = best.assign(interval=best.value_error_high - best.value_error)
        columns = ["label", "value_error", "interval", *list(ERROR_NAMES)[1:], "update_us"]
        yield Finding(plot._replace(caption=problem.title), table[columns])
