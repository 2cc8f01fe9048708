"""An option's returns for new rewards, from its SR, against rollouts.

The option follows the policy until it is near the middle of the state space's last axis, and
elsewhere stops with a small probability at each step.
"""

from collections.abc import Iterator

import numpy as np

import sr
from sr.arrays import Array, States
from sr.features import UnitCube
from sweep.reporting.style import Plot, panels
from sweep.studies.drawing import draw_agreement, draw_bars, over_seeds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.trials import worker
from sweep.trials.parts import World, build_learner

_STOP_ANYWHERE = 0.03


def _with_option(world: World) -> World:
    unit = UnitCube(world.env)

    def termination(states: States) -> Array:
        return np.where(abs(unit(states)[:, -1] - 0.5) < 0.05, 1.0, _STOP_ANYWHERE)

    return world._replace(env=sr.Option(world.env, termination))


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        settings = setting.config.settings
        world = env, policy, features = _with_option(worker.world_of(setting.config))
        rollouts, rows, shown = worker.truth_in(world, settings), [], {}
        for seed in lab.plan.seeds:
            steps = sr.sample(env, policy, settings["steps"], seed, settings["time_limit"])
            for label, config in setting.learners.items():
                learner = build_learner(config.settings, features.n_features, seed)
                worker.feed(learner, worker.batches(features, steps))
                shown[label] = learner.values(rollouts.phi, rollouts.weights)
                error = rollouts.value_errors(shown[label])["transfer_error"]
                rows.append({"learner": label, "return_error": error})
        true, noise = rollouts.returns.values[:, 1:], rollouts.returns.standard_error[:, 1:]
        table = over_seeds(rows, ["learner"], "return_error")
        table["rollout_noise"] = np.linalg.norm(noise) / np.linalg.norm(true)

        figure, (agreement, bars) = panels(2, size=(4.2, 3.0))
        label = list(shown)[-1]
        names = "mean return of rollouts", f"option model, {label}"
        draw_agreement(agreement, true, shown[label][:, 1:], names)
        draw_bars(bars, table, "learner", "return_error", "error in returns (relative)")
        yield Finding(Plot("", setting.title, figure), table)
