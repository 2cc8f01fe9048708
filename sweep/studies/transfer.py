"""One learned SR valuing unseen rewards, against Monte Carlo and against relearning with TD.

TD sees the same experience as the SR, but must go through it again for each new reward.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import sr
from sr.arrays import Array
from sr.truth import Truth
from sweep.model.settings import Settings
from sweep.studies.drawing import draw_agreement, draw_bars, over_seeds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.studies.style import Plot, panels
from sweep.trials.training import Lesson

_RELEARNED = {"TD on all the experience": 1.0, "TD on a tenth of it": 0.1}


def _row(method: str, truth: Truth, predicted: Array, seconds: float) -> dict[str, Any]:
    error = truth.value_errors(predicted)["transfer_error"]
    return {"method": method, "transfer_error": error, "ms_for_all_rewards": 1e3 * seconds}


def _relearn(lesson: Lesson, settings: Settings, truth: Truth, share: float) -> Array:
    features = lesson.world.features
    rates = {"lambda_": settings.get("lambda", 0.9), "alpha": settings.get("alpha", 0.01)}
    learner = sr.ValueTD(features.n_features, settings["gamma"], **rates)
    for part in lesson.steps[: int(share * len(lesson.steps)) or 1].chunks():
        rewards = np.column_stack([part.rewards, truth.other_rewards(part.states)])
        phi, phi_next = features(part.states), features(part.next_states)
        learner.update(phi, rewards, phi_next, part.terminated, part.truncated)
    return np.asarray(truth.phi @ learner.weights)


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        settings, truth, rows, shown = setting.config.settings, None, [], {}
        for seed in lab.plan.seeds:
            lesson = lab.lesson(setting, seed)
            if truth is None or setting.config.truth_by_seed:
                truth = lesson.world.truth()
            _relearn(lesson, settings, truth, 0.0)  # compile off the clock
            for label, config in setting.learners.items():
                learner, started = lesson.trained(config), time.thread_time()
                shown[label] = learner.values(truth.phi, truth.weights)
                rows.append(_row(label, truth, shown[label], time.thread_time() - started))
            for method, share in _RELEARNED.items():
                started = time.thread_time()
                predicted = _relearn(lesson, settings, truth, share)
                rows.append(_row(method, truth, predicted, time.thread_time() - started))
        assert truth
        table = over_seeds(rows, ["method"], "transfer_error")

        figure, (agreement, bars) = panels(2, size=(4.2, 3.0))
        label = list(shown)[(len(shown) - 1) // 2]
        names = "Monte Carlo value of an unseen reward", f"ΘR from {label}"
        draw_agreement(agreement, truth.returns.values[:, 1:], shown[label][:, 1:], names)
        draw_bars(bars, table, "method", "transfer_error", "error on unseen rewards (relative)")
        yield Finding(Plot("", setting.title, figure), table)
