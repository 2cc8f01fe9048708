"""Measuring a learner. Every metric here has a row in sweep/model/metrics.py."""

import csv
import io
import time
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

import sr
from sr.features import UnitCube
from sr.truth import Truth
from sweep.model.metrics import diagnostic_name, is_curve
from sweep.model.result import PORTRAIT, Result
from sweep.model.trial import Trial
from sweep.trials import stability
from sweep.trials.training import at_rank

_NUMBERS = (float, int, Real, np.bool_)


def at_each_evaluation(learner: Any, truth: Truth) -> dict[str, float]:
    """Add a metric of the learner here. It is a curve if its row in the table says so."""
    return truth.errors(learner)


def at_the_end(result: Result, truth: Truth) -> dict[str, float]:
    """Add a metric of the curves, or of the ground truth, here."""
    errors = [error for _, error in result.metrics["value_error"]]
    return {
        "value_error_auc": sum(errors) / len(errors),
        "feature_floor": truth.feature_floor,
        "truth_standard_error": truth.standard_error,
        **truth.baselines,
    }


class Observer:
    """Follows one trial's learner, and writes its `result`."""

    def __init__(self, trial: Trial, learner: Any, truth: Truth) -> None:
        self.trial, self.learner, self.result = trial, learner, Result("ok")
        self._truth, self._step = truth, 0
        self._learning = self._measuring = 0.0
        self._has_step_size = "alpha" in trial.config.settings
        self._start = 1.0  # how many times worse than predicting zero it is before it learns
        if self._has_step_size and "learner" in trial.config.source:
            with suppress(Exception):  # it may be unable to predict yet
                self._start = stability.start(truth.errors(learner), truth.value_scale)

    def look(self, step: int, learning_seconds: float) -> None:
        started, self._step = time.perf_counter(), step
        self._learning += learning_seconds
        self._judged = judged = at_rank(self.learner)
        measured = {"update_us": 1e6 * (self._learning + self._solving_seconds()) / step}
        measured |= at_each_evaluation(judged, self._truth)
        own = judged.diagnostics() if hasattr(judged, "diagnostics") else {}
        self._note({diagnostic_name(name): value for name, value in own.items()} | measured)
        errors = {name: measured[name] for name in ("sr_error", "value_error", "transfer_error")}
        self._diverge(stability.overflowed(errors))
        if self._has_step_size:
            self._diverge(stability.running_away(errors, self._truth.value_scale, self._start))
        self._measuring += time.perf_counter() - started

    def _solving_seconds(self) -> float:
        """A learner such as lstd does its real work when it is first asked."""
        if self._has_step_size:
            return 0.0
        started = time.thread_time()
        self.learner.values(self._truth.phi[:1], self._truth.weights)
        return time.thread_time() - started

    def finish(self, env: Any) -> Result:
        result, truth = self.result, self._truth
        if result.outcome == "ok" and not isinstance(self.learner, sr.LeastSquaresSR):
            # A user's learner may call its step size something else, or may have none.
            curve = result.metrics["sr_error"]
            if self._has_step_size or curve[-1][1] >= curve[0][1]:
                self._diverge(stability.ended_badly(result.metrics, truth.value_scale, self._start))
        if result.outcome == "ok" and self.trial.seed == 0:
            result.files[PORTRAIT] = _portrait(env, truth, self._judged)
        self._note(at_the_end(result, truth) | {"trial_seconds": self._learning + self._measuring})
        if result.outcome == "diverged":
            self._note(
                {
                    "value_error_auc": stability.ceilings(truth.value_scale, self._start)[
                        "value_error"
                    ]
                }
            )
        return result

    def _diverge(self, reason: str) -> None:
        if reason and self.result.outcome == "ok":
            self.result.outcome, self.result.reason = "diverged", reason
            self._note(
                stability.ceilings(self._truth.value_scale, self._start)
                | {"diverged_step": self._step}
            )

    def _note(self, measured: dict[str, Any]) -> None:
        """Add to the curves, and replace the rest. What is not a plain number is left out."""
        metrics, step = self.result.metrics, self._step
        for name, value in measured.items():
            if isinstance(value, _NUMBERS) and abs(number := float(value)) < 1e300:
                curve = metrics.get(name)
                if curve is None or not is_curve(name):
                    metrics[name] = [(step, number)]
                else:
                    curve[len(curve) - (curve[-1][0] == step) :] = [(step, number)]


def _portrait(env: Any, truth: Truth, learner: Any) -> str:
    """The held-out states' first two coordinates, with their true and learned values, as CSV."""
    points = UnitCube(env).points(truth.states)[:1000, :2]
    names = getattr(env, "axis_names", ("state[0]", "state[1]"))[: points.shape[1]]
    learned = learner.values(truth.phi, truth.weights)[:1000, 0]
    table = np.column_stack([points, truth.returns.values[:1000, 0], learned])
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow([*names, "true", "learned"])
    row = ",".join(["%.5g"] * table.shape[1]) + "\n"
    return text.getvalue() + row * len(table) % tuple(table.ravel().tolist())
