"""A trial's result as a record."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sweep.model.plan import Plan
from sweep.model.result import Curve, Result
from sweep.model.settings import describe, digest, short, varying
from sweep.model.trial import Config, Trial, run_keys
from sweep.support.redaction import redact
from sweep.support.shell import spell
from sweep.tracking import addresses
from sweep.tracking.records import CURVES, NUMERIC, TAG_LENGTH, Record

_SORTABLE = ("rank", "lambda", "gamma", "tau", "alpha", "half_life", "buffer", "steps")
_LONGEST_NAME = 160  # a stored name has 200 characters, a trial's seed among them
LOG_ORTHOGONALITY = f"{CURVES}log10_orthogonality_error"


def run_name(config: Config, swept: Iterable[str]) -> str:
    """It differs in whatever was swept."""
    name = describe(config.settings, run_keys(config, swept))
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}… #{digest(name)[:6]}"


def opening_curves(metrics: Mapping[str, Curve], diverged: bool = False) -> dict[str, Curve]:
    """What a run's charts begin with. MLflow sorts the rest by name, single numbers among them."""
    errors = metrics.get("value_error", [])
    # The UI's ticks have six decimals, so they would all read 0.
    logs = [(step, math.log10(x)) for step, x in metrics.get("orthogonality_error", []) if x > 0]
    # After divergence the last error is a ceiling, which would flatten the curve before it.
    curves = {f"{CURVES}value_error": errors[:-1] if diverged else errors, LOG_ORTHOGONALITY: logs}
    return {name: curve for name, curve in curves.items() if curve}


def describing(config: Config, kind: str, swept: Iterable[str]) -> Record:
    """A record with a configuration's parameters and ids, and no results yet."""
    settings = {**config.settings, "n_features": config.n_features}
    shown = {key: value for key, value in settings.items() if not key.endswith("._target_")}
    ids = {"config": config.id, "problem": config.problem_id, "description": config.json}
    params = {k: spell(v) if isinstance(v, float) else short(v) for k, v in shown.items()}
    numbers = {
        NUMERIC + key: [(0, float(value))]
        for key, value in shown.items()
        if type(value) in (int, float)
        and (key in _SORTABLE or ("." in key and not key.startswith("truth.")))
    }
    return Record(run_name(config, swept), {"kind": kind, **ids}, params, numbers)


class TrialRecords:
    """Makes the records of one sweep."""

    def __init__(self, plan: Plan, summary_id: str, experiment: str = "0") -> None:
        self._experiment = experiment
        self._swept, self._summary_id = varying(c.settings for c in plan.examples), summary_id
        self._shared: dict[str, Record] = {}
        # The relative form follows a project that is moved or copied along with its results.
        folders = list(plan.folders)
        with suppress(ValueError):  # on another drive
            folders[:0] = [os.path.relpath(folder, plan.options.output) for folder in plan.folders]
        self._folders = json.dumps(folders)

    def _common(self, config: Config) -> Record:
        record = describing(config, "trial", self._swept)
        family = addresses.family(self._experiment, config.id)
        record.tags[addresses.NOTE] = f"[Its configuration and the other seeds]({family})"
        # Every row costs the driver time, so only `config` runs sort by the remaining settings.
        axes = {NUMERIC + key for key in run_keys(config, self._swept)}
        record.metrics = {key: curve for key, curve in record.metrics.items() if key in axes}
        return record

    def of(self, trial: Trial, result: Result) -> Record:
        config, seed = trial
        if config.id not in self._shared:
            self._shared[config.id] = self._common(config)
        shared = self._shared[config.id]
        tags = {
            **shared.tags,
            "kind": trial.kind,
            "trial_id": trial.id,
            "seed": str(seed),
            "outcome": result.outcome,
            "command": trial.command,
            "sweep": self._summary_id,
            "source_folders": self._folders if config.source else "",
        }
        if result.outcome == "diverged":
            step = result.metrics["diverged_step"][0][0]
            tags |= {"diverged_step": str(step), "diverged_reason": result.reason}
        if result.outcome == "failed":
            # No database takes a lone surrogate, and PostgreSQL no NUL.
            text = result.reason.replace("\0", r"\0").encode(errors="backslashreplace").decode()
            tags["traceback"] = redact(text)[-TAG_LENGTH:]
        metrics = {
            **opening_curves(result.metrics, result.outcome == "diverged"),
            **result.metrics,
            **shared.metrics,
            f"{NUMERIC}seed": [(0, float(seed))],
        }
        status = "FAILED" if result.outcome == "failed" else "FINISHED"
        params = {**shared.params, "seed": str(seed)}
        # The UI cuts a name short, so what tells a configuration's trials apart comes first.
        name = f"{'fresh ' * (trial.kind == 'confirmation')}seed={seed} {shared.name}"
        return Record(name, tags, params, metrics, result.files, status)
