"""A trial's description, and the ids that are derived from it."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sweep.model.bundled import bundled
from sweep.model.settings import (
    GROUPS,
    PROBLEM_KEYS,
    Settings,
    describe,
    digest,
    is_label,
    root,
    varying,
)
from sweep.support.errors import BadInput
from sweep.support.shell import command, spell

NUMERICS = 3
"""Raise this whenever a trial's result changes; tests/sweep/test_recorded.py says when."""

FIRST_FRESH_SEED = 1_000_000_000  # confirmation seeds start here, beyond any `seeds=N`


@dataclass(frozen=True)
class Config:
    """All that determines a result, bar the seed."""

    settings: Settings
    source: dict[str, str]  # for each group, a digest of the user's code or recording behind it
    n_features: int
    numerics: int = NUMERICS
    truth_by_seed: bool = False  # as with a recording's folds, or features drawn from the seed
    frames: int = 0  # of its recording

    @property
    def most_steps(self) -> int:
        """A recording's folds differ in length, so it has `steps` only if the user set a limit."""
        return int(self.settings.get("steps", self.frames))

    def _digest(self, roots: Iterable[str] | None = None) -> str:
        def chosen(items: Settings) -> dict[str, Any]:
            return {k: v for k, v in items.items() if not roots or root(k) in roots}

        unlabelled = {key: value for key, value in self.settings.items() if not is_label(key)}
        return digest(chosen(unlabelled), chosen(self.source), self.numerics)

    @cached_property
    def id(self) -> str:
        return self._digest()

    @cached_property
    def settings_id(self) -> str:
        """Shared by the versions of this configuration that other code produced."""
        return digest({k: v for k, v in self.settings.items() if k not in GROUPS})

    @cached_property
    def problem_id(self) -> str:
        """Shared by the configurations that aim at the same values, and so can be ranked."""
        return self._digest(PROBLEM_KEYS)

    @cached_property
    def world_id(self) -> str:
        """Shared by the configurations with the same problem and features."""
        return self._digest((*PROBLEM_KEYS, "features"))

    @cached_property
    def lesson_id(self) -> str:
        """Shared by the configurations that differ in their learner alone."""
        return self._digest((*PROBLEM_KEYS, "features", "steps", "evaluations"))

    @cached_property
    def stride_id(self) -> str:
        """Shared by the configurations that differ in their step size alone."""
        return digest({k: v for k, v in self.settings.items() if k not in ("alpha", "half_life")})

    @cached_property
    def json(self) -> str:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return json.dumps({name: x for name, x in fields.items() if x or name == "source"})

    @staticmethod
    def from_json(text: str) -> Config:
        return Config(**json.loads(text))

    @cached_property
    def arguments(self) -> list[str]:
        """Overrides that describe this configuration alone, whatever the defaults."""
        words = []
        for key, value in self.settings.items():
            if key in GROUPS and value not in bundled(key):
                value = self.settings[f"{key}._target_"]
            text = value if key == "data" else spell(value).replace("${", r"\${")
            derived = key == "gamma" and "tau" in self.settings
            if key.partition(".")[2] != "_target_" and not derived:
                words.append(f"{key}={f'choice({text})' if isinstance(value, list) else text}")
        return words

    @cached_property
    def command(self) -> str:
        return command(self.arguments)


class Trial(NamedTuple):
    config: Config
    seed: int

    @property
    def id(self) -> str:
        return digest(self.config.id, self.seed)

    @property
    def key(self) -> tuple[str, int]:
        """As unique as `id`, and far cheaper."""
        return self.config.id, self.seed

    @property
    def truth_id(self) -> str:
        """Shared by the trials that are judged by the same ground truth."""
        world = self.config.world_id
        return f"{world}-{self.seed}" if self.config.truth_by_seed else world

    @property
    def kind(self) -> str:
        return "confirmation" if self.seed >= FIRST_FRESH_SEED else "trial"

    @property
    def command(self) -> str:
        return f"{self.config.command} seed={self.seed}"

    def name(self, swept: Iterable[str] = ()) -> str:
        return f"{describe(self.config.settings, run_keys(self.config, swept))} seed={self.seed}"


def run_keys(config: Config, swept: Iterable[str] = ()) -> list[str]:
    """The keys that name a run."""
    horizon = "tau" if "tau" in config.settings else "gamma"
    return list(dict.fromkeys(["learner", "rank", "lambda", "alpha", horizon, *swept]))


def require_comparable(configs: Iterable[Config], select: str) -> None:
    """Refuse a metric that cannot rank these configurations."""
    worlds: dict[str, str] = {}
    for config in configs:
        if (
            select == "sr_error"
            and worlds.setdefault(config.problem_id, config.world_id) != config.world_id
        ):
            raise BadInput(
                "select=sr_error is not allowed across different features, because each has an SR "
                "of its own: use select=transfer_error, or sweep one set of features."
            )
        if (
            select.startswith("value")
            and "data" in config.settings
            and "data.reward" not in config.settings
        ):
            raise BadInput(
                f"select={select} is not allowed for a recording without a reward: name its column "
                "with data.reward, or use select=transfer_error."
            )


def problem_titles(configs: Iterable[Config]) -> dict[str, str]:
    """A title for each problem id, with just enough in it to tell them apart."""
    examples = {config.problem_id: config for config in configs}
    swept = [k for k in varying(c.settings for c in examples.values()) if root(k) in PROBLEM_KEYS]
    titles = {
        problem: describe(c.settings, ["env", "data", "env.id", run_keys(c)[4], *swept])
        for problem, c in examples.items()
    }
    uses = Counter(titles.values())
    for key, config in examples.items():
        if uses[titles[key]] > 1 and "data" in config.settings:  # one name, in two folders
            how = describe(config.settings, [k for k in config.settings if k.startswith("data.")])
            titles[key] += f" ({config.settings['data']} {how})".replace(" data.folds=5", "")
    uses = Counter(titles.values())  # two versions of some code may have the same settings
    return {key: title + f" #{key[:4]}" * (uses[title] > 1) for key, title in titles.items()}
