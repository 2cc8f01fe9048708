"""An option's returns for new rewards, from its SR, against rollouts.

The option follows the policy until it is near the middle of the state space's last axis, and
elsewhere stops with a small probability at each step.
"""

from collections.abc import Iterator

import numpy as np

import sr
from sr.arrays import Array, States
from sr.features import UnitCube
from sweep.model.settings import Settings
from sweep.studies.drawing import draw_agreement, draw_bars, over_seeds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.studies.style import Plot, panels
from sweep.trials.training import Lesson
from sweep.trials.worlds import Simulation

_STOP_ANYWHERE = 0.03


def _with_option(settings: Settings, seed: int) -> Simulation:
    world = Simulation(settings, seed)
    unit = UnitCube(world.env)

    def termination(states: States) -> Array:
        return np.where(abs(unit(states)[:, -1] - 0.5) < 0.05, 1.0, _STOP_ANYWHERE)

    world.env = sr.Option(world.env, termination)
    return world


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        rollouts, rows, shown = None, [], {}
        for seed in lab.plan.seeds:
            lesson = Lesson(_with_option(setting.config.settings, seed), 1, seed)
            if rollouts is None or setting.config.truth_by_seed:
                rollouts = lesson.world.truth()
            for label, config in setting.learners.items():
                shown[label] = lesson.trained(config).values(rollouts.phi, rollouts.weights)
                error = rollouts.value_errors(shown[label])["transfer_error"]
                rows.append({"learner": label, "return_error": error})
        assert rollouts
        true, noise = rollouts.returns.values[:, 1:], rollouts.returns.standard_error[:, 1:]
        table = over_seeds(rows, ["learner"], "return_error")
        table["rollout_noise"] = np.linalg.norm(noise) / np.linalg.norm(true)

        figure, (agreement, bars) = panels(2, size=(4.2, 3.0))
        label = list(shown)[-1]
        names = "mean return of rollouts", f"option model, {label}"
        draw_agreement(agreement, true, shown[label][:, 1:], names)
        draw_bars(bars, table, "learner", "return_error", "error in returns (relative)")
        yield Finding(Plot("", setting.title, figure), table)
