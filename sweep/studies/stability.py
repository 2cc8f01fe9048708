"""Incremental against deferred updates: drift, repair, sensitivity to rounding, and cost."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sr.arrays import Array
from sweep.model.plan import Kit, Plan
from sweep.model.trial import Config, Trial
from sweep.reporting.curves import read_curves
from sweep.studies.drawing import draw_bars
from sweep.studies.error_plots import draw_curves
from sweep.studies.lab import Finding, Lab
from sweep.studies.style import Plot, logarithmic, panels, series
from sweep.support.errors import BadInput
from sweep.trials.running import lesson_of

_COLUMNS = ["label", "diverged", "orthogonality_error", "repairs", "value_error", "update_us"]
_SHORT_RUNS, _SHORT_STEPS = 20, 3_000  # rounding is magnified early, while there are unseen tiles


def check(plan: Plan) -> None:
    for config in plan.configs:
        if not {"rank", "alpha"} <= config.settings.keys():
            raise BadInput(f"learner={config.settings['learner']} is not allowed: it has no SVD.")


def rounding_effects(config: Config, kit: Kit) -> Array:
    """For each short run, the relative change in φᵀΘ̂ when α moves by its last bit."""
    alpha, effects = config.settings["alpha"], []
    short = {**config.settings, "steps": _SHORT_STEPS, "evaluations": 1}
    twins = [
        replace(config, settings=short | {"alpha": a}) for a in (alpha, np.nextafter(alpha, 0))
    ]
    for seed in range(_SHORT_RUNS):
        lesson = lesson_of(Trial(twins[0], seed), kit)
        phi = lesson.world.features(lesson.steps.states[::30])
        one, other = (lesson.trained(twin).predict(phi) for twin in twins)
        effects.append(np.linalg.norm(one - other) / np.linalg.norm(one))
    return np.array(effects)


def run(lab: Lab) -> Iterator[Finding]:
    configs = {config.id: config for config in lab.plan.configs}
    for problem in lab.sweep().problems:
        rows = problem.configs.sort_values("label")
        healthy = rows[rows.diverged == 0]
        figure, (drift, rounding, cost) = panels(3, size=(3.8, 3.4))
        curves = read_curves(lab.store, problem.trials, ["orthogonality_error"])
        draw_curves(drift, curves, healthy, "orthogonality_error")
        figure.legend(loc="outside lower center", ncols=2)

        effects = {key: rounding_effects(configs[key], lab.plan.kit) for key in healthy.index}
        for i, effect in enumerate(effects.values()):
            rounding.plot(np.arange(_SHORT_RUNS) + 1, np.sort(effect), **series(i))
        logarithmic(rounding, "y")
        rounding.set_xticks(range(0, _SHORT_RUNS + 1, 5))
        rounding.set(xlabel="short runs, sorted", ylabel="effect of α's last bit on φᵀΘ")

        bars = rows.groupby("learner").update_us.mean().reset_index().assign(interval=0.0)
        draw_bars(cost, bars, "learner", "update_us", "learner CPU time a step (µs)")
        table = rows.reindex(columns=_COLUMNS)
        table["rounding_effect"] = {key: effect.max() for key, effect in effects.items()}
        table["share_over_1e-5"] = {key: np.mean(effect > 1e-5) for key, effect in effects.items()}
        yield Finding(Plot("", problem.title, figure), table)
