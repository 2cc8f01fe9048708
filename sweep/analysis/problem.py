"""What a sweep found out about one problem: one environment, policy, reward and γ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from sweep.analysis import statistics
from sweep.model.trial import LEARNER_AXES, PROBLEM_KEYS, Config, describe

DENSE, LEAST_SQUARES = "sr.DenseSR", "sr.LeastSquaresSR"


def varying(configs: list[Config]) -> list[str]:
    """The keys that take more than one value, leaving out those that merely follow another."""
    seen: dict[tuple[str, Any], set[str]] = {}
    for config in configs:
        settings = config.settings
        for key, value in settings.items():
            if key == "buffer":
                value = value != settings.get("rank") and value
            group, _, parameter = key.partition(".")
            owner = settings.get(group) if parameter else None
            if parameter != "_target_":
                seen.setdefault((key, owner), set()).add(repr(value))
    keys = [key for (key, _), values in seen.items() if len(values) > 1]
    if seen.get(("buffer", None), {"False"}) != {"False"}:
        keys.append("buffer")
    return list(dict.fromkeys(keys))


def problem_titles(configs: list[Config]) -> dict[str, str]:
    """A title for each problem id, with just enough in it to tell them apart."""
    examples = {config.problem: config for config in configs}
    keys = [key for key in varying([*examples.values()]) if key.partition(".")[0] in PROBLEM_KEYS]
    keys = list(dict.fromkeys(["env", "env.id", "gamma", *keys]))
    return {problem: describe(config.settings, keys) for problem, config in examples.items()}


@dataclass(frozen=True)
class Problem:
    title: str
    configs: pd.DataFrame  # as `statistics.summarise` gives them, with `label` and `target`
    trials: pd.DataFrame
    confirmations: pd.DataFrame  # summarised
    tolerance: float

    @staticmethod
    def labelled(configs: pd.DataFrame) -> pd.DataFrame:
        parsed = [Config.from_json(text) for text in configs.description]
        extra = [key for key in varying(parsed) if key not in LEARNER_AXES]
        own = [key for key in extra if key.startswith(("learner.", "buffer"))]
        return configs.assign(
            label=[describe(config.settings, [*LEARNER_AXES, *extra]) for config in parsed],
            family=[describe(config.settings, ["learner", *own]) for config in parsed],
            setting=[describe(c.settings, [k for k in extra if k not in own]) for c in parsed],
            target=[config.settings["learner._target_"] for config in parsed],
        )

    @cached_property
    def contenders(self) -> pd.DataFrame:
        return statistics.contenders(self.configs)

    @cached_property
    def winner(self) -> Any:
        """The row with the lowest mean value error; None if all have a diverged seed."""
        return self.contenders.iloc[0] if len(self.contenders) else None

    @cached_property
    def best_with_alpha(self) -> Any:
        """The winner, unless that has no step size; None if no contender has one."""
        rows = self.contenders.dropna(subset="alpha")
        return rows.iloc[0] if len(rows) else None

    @cached_property
    def ties(self) -> pd.DataFrame:
        if self.winner is None:
            return self.contenders
        trials = self.trials[self.trials.config.isin(self.contenders.index)]
        tied = statistics.tied_with(self.winner.name, trials[trials.outcome == "ok"])
        return self.contenders[self.contenders.index.isin(tied)]

    @property
    def confirmation(self) -> Any:
        """The winner's row on fresh seeds, if it has one."""
        confirmed = self.winner is not None and self.winner.name in self.confirmations.index
        return self.confirmations.loc[self.winner.name] if confirmed else None

    @cached_property
    def comparable(self) -> pd.DataFrame:
        """The configurations that differ from the best in their learner alone."""
        best = self.configs.iloc[0] if self.winner is None else self.winner
        return self.configs[self.configs.context == best.context]

    @property
    def narrowed_to(self) -> str:
        """The settings that `comparable` holds fixed, if it leaves any configuration out."""
        return str(self.comparable.setting.iloc[0]) if self.configs.context.nunique() > 1 else ""

    def best_of_each(self, metric: str = "value_error") -> pd.DataFrame:
        """Each comparable learner and rank, at its own best α and λ for this metric."""
        rows = self.comparable[self.comparable.index.isin(self.contenders.index)]
        best = rows.sort_values(metric, kind="stable").drop_duplicates(["family", "rank"])
        return best.sort_values(["family", "rank"])

    def baseline(self, target: str, metric: str = "value_error") -> Any:
        rows = self.best_of_each(metric).query("target == @target")
        return rows.iloc[0] if len(rows) else None

    def enough_rank(self, metric: str) -> int | None:
        """The smallest rank within the tolerance of the dense learner, which must have a result."""
        rows = self.best_of_each(metric).dropna(subset="rank")
        close = rows[rows[metric] <= (1 + self.tolerance) * self.baseline(DENSE, metric)[metric]]
        return int(close["rank"].min()) if len(close) else None

    def alphas_beyond_edge(self) -> list[float]:
        """Two more values of α, if the best is the lowest or highest that was tried."""
        if (best := self.best_with_alpha) is None:
            return []
        tried = sorted(set(self.configs.alpha[self.configs.learner == best.learner]))
        if len(tried) < 2 or tried[0] < best.alpha < tried[-1]:
            return []
        sign, (low, high) = (-1, tried[:2]) if best.alpha == tried[0] else (1, tried[-2:])
        ratio = min(max(high / low, 2.0), 10**0.5)
        return [float(f"{best.alpha * ratio ** (sign * power):.2g}") for power in (1, 2)]
