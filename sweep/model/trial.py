"""A trial's description, and the ids that are derived from it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sweep.support.shell import command, spell
from sweep.trials.parts import GROUPS, Settings

NUMERICS = 2
"""Raise this whenever a trial's result changes; tests/sweep/test_recorded.py says when."""

FIRST_FRESH_SEED = 1_000_000_000  # confirmation seeds start here, beyond any `seeds=N`
ERROR_CAP = 1e12  # stands in for a diverged trial's errors, so that it sorts last

PROBLEM_KEYS = ("env", "policy", "gamma", "time_limit", "truth")


def digest(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Config:
    """All that determines a result, bar the seed."""

    settings: Settings
    source: dict[str, str]  # a digest of the code behind each group that has a user's own part
    n_features: int
    numerics: int = NUMERICS

    def _digest(self, roots: Iterable[str] | None = None) -> str:
        def chosen(items: Settings) -> dict[str, Any]:
            return {k: v for k, v in items.items() if not roots or k.partition(".")[0] in roots}

        unlabelled = {key: value for key, value in self.settings.items() if key not in GROUPS}
        return digest(chosen(unlabelled), chosen(self.source), self.numerics)

    @cached_property
    def id(self) -> str:
        return self._digest()

    @cached_property
    def settings_id(self) -> str:
        """Shared by the versions of this configuration that other code produced."""
        return Config(self.settings, {}, self.n_features, 0).id

    @cached_property
    def problem(self) -> str:
        """Shared by the configurations that aim at the same values, and so can be ranked."""
        return self._digest(PROBLEM_KEYS)

    @cached_property
    def truth(self) -> str:
        """Shared by the configurations that can share a ground truth."""
        return self._digest((*PROBLEM_KEYS, "features"))

    @cached_property
    def context(self) -> str:
        """Shared by the configurations that differ in their learner alone."""
        return self._digest((*PROBLEM_KEYS, "features", "steps", "evaluations"))

    @cached_property
    def json(self) -> str:
        fields = self.settings, self.source, self.n_features, self.numerics
        return json.dumps(dict(zip(self.__dataclass_fields__, fields, strict=True)))

    @staticmethod
    def from_json(text: str) -> "Config":
        return Config(**json.loads(text))


class Trial(NamedTuple):
    config: Config
    seed: int

    @property
    def id(self) -> str:
        return digest(self.config.id, self.seed)

    @property
    def kind(self) -> str:
        return "confirmation" if self.seed >= FIRST_FRESH_SEED else "trial"

    @property
    def arguments(self) -> list[str]:
        """Overrides that describe this trial alone, whatever the defaults."""
        words = []
        for key, value in self.config.settings.items():
            if key in GROUPS and "." in value:  # a file or a class, not a bundled name
                value = self.config.settings[f"{key}._target_"]
            if key.partition(".")[2] != "_target_":
                text = spell(value)
                words.append(f"{key}={f'choice({text})' if isinstance(value, list) else text}")
        return [*words, f"seed={self.seed}"]

    @property
    def command(self) -> str:
        return command(self.arguments)


SYMBOLS = {"lambda": "λ", "gamma": "γ", "alpha": "α"}
LEARNER_AXES = ("learner", "rank", "lambda", "alpha")


def describe(settings: Settings, keys: Iterable[str] = (*LEARNER_AXES, "gamma")) -> str:
    """As in `deferred rank=32 λ=0.9`."""
    return " ".join(
        short(settings[key]) if key in GROUPS else f"{SYMBOLS.get(key, key)}={short(settings[key])}"
        for key in keys
        if key in settings
    )


def short(value: Any) -> str:
    text = value if isinstance(value, str) else spell(value).removesuffix(".0")
    return text if len(text) <= 60 and "\n" not in text else f"#{digest(value)[:6]}"
