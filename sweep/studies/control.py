"""Which rank is enough to act on: policy improvement from SRs, for rewards they never saw.

The base policies are the one that acts, and two that lean towards the first action and the last.
Their SRs of state-action pairs are all learned from the same steps. `share` is how much of the gap
between the acting policy's value and the optimal one is closed. Step sizes are tuned on a seed of
their own, which has other steps and other goals.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import sr
from sweep.model.plan import Plan
from sweep.model.settings import TUNED, describe, varying
from sweep.model.trial import Config
from sweep.studies.acting import TUNING_SEED, improve, q_learning, references, work
from sweep.studies.drawing import over_seeds
from sweep.studies.lab import Finding, Lab, Setting, settings_of
from sweep.studies.style import Plot, logarithmic, panels, series
from sweep.support.console import say
from sweep.support.errors import BadInput
from sweep.trials.parts import build

_ALIKE = 0.98  # of the best value, from which another α is as good
_LINES = {"exact SR": "-", "Q-learning": "-.", "best base policy": ":"}


class Method(NamedTuple):
    function: Callable[..., list[float]]
    candidates: list[Config]  # which differ in their step size alone


def _is_box(env: Any) -> bool:
    return len(env.low) <= 2 and bool(np.isfinite([env.low, env.high]).all())


def check(plan: Plan) -> None:
    if TUNING_SEED in plan.seeds:
        raise BadInput(f"seed={TUNING_SEED} is not allowed: step sizes are tuned on it.")
    for config in plan.configs:
        if config.settings.get("lambda", 0) != 0:
            raise BadInput(
                f"lambda={config.settings['lambda']} is not allowed: use 0. The base policies are "
                "learned from another's actions, which a trace would mix in."
            )
        if config.settings["gamma"] == 1:
            raise BadInput("gamma=1 is not allowed: a goal pays for ever, so use a number below 1.")
    for config in {config.problem_id: config for config in plan.configs}.values():
        env = build(config.settings, "env")
        plain = not any(hasattr(env, name) for name in ("observe", "n_states"))
        if not (isinstance(env, sr.Tabular) or (plain and _is_box(env))):
            raise BadInput(
                f"env={config.settings['env']} is not allowed: the optimal value needs a grid "
                "world, a table, or states of one or two bounded numbers, as mountain_car's are."
            )


def _methods(setting: Setting) -> dict[str, Method]:
    configs, methods = list(setting.learners.values()), dict[str, Method]()
    keys = ["learner", "rank", *(k for k in varying(c.settings for c in configs) if k not in TUNED)]
    for config in configs:
        label = describe(config.settings, keys)
        methods.setdefault(label, Method(improve, [])).candidates.append(config)
    if by_alpha := {c.settings["alpha"]: c for c in configs if "alpha" in c.settings}:
        methods["Q-learning"] = Method(q_learning, list(by_alpha.values()))
    return methods


def _tuned(lab: Lab, methods: dict[str, Method]) -> dict[str, Config]:
    open_ = {label: method for label, method in methods.items() if len(method.candidates) > 1}
    values = lab.map(work, [(*method, TUNING_SEED) for method in open_.values()])
    chosen = {label: method.candidates[0] for label, method in methods.items()}
    for (label, (_, candidates)), found in zip(open_.items(), values, strict=True):
        scores = pd.Series(found).fillna(-np.inf)
        chosen[label] = candidates[scores.argmax()]
        by_alpha = scores.groupby([c.settings.get("alpha") for c in candidates]).max()
        best = by_alpha.index[by_alpha >= _ALIKE * scores.max()]
        if len(by_alpha) > len(best) == 1 and best[0] in by_alpha.index[[0, -1]]:
            say(f"Warning: the best α for {label} is on the edge of those tried.")
    return chosen


def _draw(table: pd.DataFrame, title: str) -> Plot:
    figure, (axes,) = panels(1, size=(6.0, 3.4))
    ranked = table.dropna(subset="rank").sort_values("rank")
    curves = ranked.groupby(ranked.method.str.replace(r" rank=\d+", "", regex=True))
    for index, (label, rows) in enumerate(curves):
        bars = rows.interval.fillna(0)
        axes.errorbar(rows["rank"], rows.share, bars, label=label, capsize=2, **series(index))
    for index, row in enumerate(table[table["rank"].isna()].to_dict("records"), len(curves)):
        colour, share, half = series(index)["color"], row["share"], row["interval"]
        axes.axhline(share, color=colour, ls=_LINES.get(row["method"], "--"), label=row["method"])
        if np.isfinite(half):
            axes.axhspan(share - half, share + half, color=colour, alpha=0.12, lw=0)
    logarithmic(axes, "x", ranked["rank"])
    axes.set(xlabel="rank", ylabel="share of the gap to the optimal value closed")
    axes.xaxis.set_visible(not ranked.empty)
    axes.set_ylim(max(min(axes.get_ylim()[0], 0), -1), 1.05)
    figure.legend(loc="outside right center")
    return Plot("", title, figure)


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        methods, seeds = _methods(setting), lab.plan.seeds
        say(f"{setting.title}: tuning {len(methods)} methods, then running each on every seed.")
        chosen = _tuned(lab, methods)
        runs = [(label, seed) for label in methods for seed in seeds]
        jobs = [(methods[label].function, [chosen[label]], seed) for label, seed in runs]
        fixed, *learned = lab.map(work, [(references, setting.config), *jobs])

        start, best = fixed.pop("behaviour"), fixed.pop("optimal")
        values = [(label, value) for (label, _), (value,) in zip(runs, learned, strict=True)]
        rows = [
            {"method": label, "share": (value - start) / (best - start or np.nan), "value": value}
            for label, value in (*values, *fixed.items())
        ]
        table = over_seeds(rows, ["method"], "share")[["method", "share", "interval", "value"]]
        used = {label: dict(config.settings) for label, config in chosen.items()}
        if "Q-learning" in used:
            used["Q-learning"] = {"alpha": used["Q-learning"]["alpha"]}
        keys = ["rank", "alpha", *["half_life"] * any("half_life" in x for x in used.values())]
        table = table.join(pd.DataFrame(list(used.values()), list(used), keys), on="method")
        for label in table.method[table.value.isna()]:
            say(f"Warning: {label} diverged, so it has no share.")
        yield Finding(_draw(table.dropna(subset="share"), setting.title), table)
