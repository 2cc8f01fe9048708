"""MLflow runs as plain data: a `Record` is one to write, and a `Run` is one that was read."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sweep.model.result import Curve, Result
from sweep.model.trial import Config, Trial, describe, short
from sweep.support.shell import redact, spell

FORMAT = 1
NUMERIC = "param."  # MLflow sorts params as text, so numeric ones are also metrics
_SORTABLE = ("rank", "lambda", "gamma", "alpha", "buffer", "steps", "seed")
_TAG_LENGTH = 5_000  # the most that every MLflow backend keeps


@dataclass
class Record:
    name: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, Curve] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    status: str = "FINISHED"
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # finds a half-written attempt


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    started: int
    artifacts: str
    tags: dict[str, str]
    metrics: dict[str, float]  # the last value of each

    @property
    def config(self) -> Config:
        return _parse_config(self.tags["description"])


_parse_config = lru_cache(maxsize=4096)(Config.from_json)


def split_long(tags: Mapping[str, str]) -> dict[str, str]:
    """MLflow cuts long values short, so they continue under NAME.2, NAME.3 and so on."""
    return {
        name + (f".{i + 1}" if i else ""): text[i * _TAG_LENGTH : (i + 1) * _TAG_LENGTH]
        for name, text in tags.items()
        for i in range(-(-len(text) // _TAG_LENGTH))
    }


def join_long(tags: Mapping[str, str]) -> dict[str, str]:
    whole = dict(tags)
    for name in tags:
        part = 2
        while name in whole and f"{name}.{part}" in whole:
            whole[name] += whole.pop(f"{name}.{part}")
            part += 1
    return whole


def describing(config: Config, extra: Mapping[str, Any], name: str, kind: str) -> Record:
    """A record with a configuration's parameters and ids, and no results yet."""
    settings = {**config.settings, "n_features": config.n_features, **extra}
    shown = {key: value for key, value in settings.items() if not key.endswith("._target_")}
    tags = {
        "kind": kind,
        "config": config.id,
        "problem": config.problem,
        "description": config.json,
    }
    params = {k: short(v) if isinstance(v, str | list) else spell(v) for k, v in shown.items()}
    numbers = {
        NUMERIC + key: [(0, float(value))]
        for key, value in shown.items()
        if type(value) in (int, float) and (key in _SORTABLE or _is_part_parameter(key))
    }
    return Record(name, tags, params, numbers)


def _is_part_parameter(key: str) -> bool:
    return "." in key and not key.startswith("truth.")


def of_trial(trial: Trial, result: Result, sweep: str) -> Record:
    name = f"{describe(trial.config.settings)} seed={trial.seed}"
    record = describing(trial.config, {"seed": trial.seed}, name, trial.kind)
    record.metrics |= result.metrics
    record.files = result.files
    record.tags |= {
        "trial_id": trial.id,
        "seed": str(trial.seed),
        "outcome": result.outcome,
        "command": trial.command,
        "sweep": sweep,
    }
    if result.outcome == "diverged":
        record.tags["diverged_step"] = str(result.metrics["diverged_step"][0][0])
    if result.outcome == "failed":
        record.status, record.tags["traceback"] = "FAILED", redact(result.error)[-_TAG_LENGTH:]
    return record


def resolve(runs: Iterable[Run]) -> dict[str, Run]:
    """The one run that counts for each trial id: the first complete one, or else the last failure.

    Every reader goes through here, so duplicates are never counted twice.
    """
    chosen: dict[str, Run] = {}
    for run in sorted(runs, key=lambda run: (run.started, run.id)):
        earlier = chosen.get(run.tags["trial_id"])
        if run.status in ("FINISHED", "FAILED") and not (earlier and earlier.status == "FINISHED"):
            chosen[run.tags["trial_id"]] = run
    return chosen
