"""The first-order change in value after a change in ε, against finite differences."""

from collections.abc import Iterator

import numpy as np

import sr
from sr.sampling import observe
from sweep.model.plan import Plan
from sweep.model.trial import Config
from sweep.studies.drawing import draw_bars, over_seeds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.studies.style import Plot, panels, series
from sweep.support.errors import BadInput
from sweep.trials.parts import build
from sweep.trials.worlds import Simulation

_CHANGES = (-0.3, -0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.3, 0.5)
_FIT_STATES = 5_000


def check(plan: Plan) -> None:
    for config in {config.problem_id: config for config in plan.configs}.values():
        policy = Simulation(config.settings, 0).policy
        if "policy.epsilon" not in config.settings or not hasattr(policy, "derivative"):
            raise BadInput(
                f"policy={config.settings['policy']} is not allowed: this study needs one with "
                "an `epsilon` and a `derivative`, such as pumping."
            )


def _finite_differences(config: Config, states: np.ndarray) -> dict[float, float]:
    """The change in the mean Monte Carlo value of `states`, for each possible change in ε."""
    settings, env = config.settings, build(config.settings, "env")

    def mean_value(change: float) -> float:
        epsilon = round(settings["policy.epsilon"] + change, 12)
        policy = build({**settings, "policy.epsilon": epsilon}, "policy", env=env)
        returns = sr.monte_carlo(env, policy, states, settings["gamma"], settings["truth.rollouts"])
        return float(returns.values.mean())

    possible = [d for d in _CHANGES if 0 <= round(settings["policy.epsilon"] + d, 12) <= 1]
    before = mean_value(0.0)
    return {change: mean_value(change) - before for change in possible}


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        settings = setting.config.settings
        world = Simulation(settings, lab.plan.seeds[0])
        env, policy = world.env, world.policy
        counts = settings["truth.states"], _FIT_STATES
        seeds = np.random.SeedSequence(1).spawn(2)
        held_out, fit = (
            sr.on_policy_states(env, policy, *draw, settings["time_limit"])
            for draw in zip(counts, seeds, strict=True)
        )
        actual = _finite_differences(setting.config, held_out)

        rows = []
        for seed in lab.plan.seeds:
            lesson = lab.lesson(setting, seed)
            steps, features = lesson.steps, lesson.world.features
            phi = features(observe(env, held_out))
            task = sr.fit_rewards(features, steps.states, steps.rewards)
            for label, config in setting.learners.items():
                learner = lesson.trained(config)
                weights = sr.gradient_rewards(
                    learner, task, env, features, policy.derivative, fit, settings["gamma"]
                )
                rows.append({"learner": label, "slope": learner.values(phi, weights).mean()})
        table = over_seeds(rows, ["learner"], "slope")
        near = [change for change in actual if abs(change) <= 0.1]
        table["finite_difference"] = np.polyfit([0, *near], [0, *(actual[d] for d in near)], 1)[0]
        for change in (d for d in actual if d >= 0.1):
            table[f"error_at_{change}"] = abs(table.slope * change / actual[change] - 1)

        figure, (lines, bars) = panels(2, size=(4.2, 3.0))
        changes = np.array(list(actual))
        for index, row in enumerate(table.itertuples()):
            lines.plot(
                changes, row.slope * changes, label=row.learner, color=series(index)["color"]
            )
        lines.plot(changes, list(actual.values()), "o", color="black", label="Monte Carlo")
        lines.set(xlabel="change in ε", ylabel="change in mean value")
        lines.legend()
        draw_bars(bars, table, "learner", "slope", "mean dV/dε (dashed: finite differences)")
        bars.axvline(table.finite_difference.iloc[0], color="black", linestyle="--")
        yield Finding(Plot("", setting.title, figure), table)
