"""A trial's result as a record."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from sweep.model.plan import Plan
from sweep.model.result import Result
from sweep.model.settings import describe, short, varying
from sweep.model.trial import Config, Trial, run_keys
from sweep.support.redaction import redact
from sweep.support.shell import spell
from sweep.tracking.records import NUMERIC, TAG_LENGTH, Record

_SORTABLE = ("rank", "lambda", "gamma", "tau", "alpha", "half_life", "buffer", "steps")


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
    return Record(
        describe(settings, run_keys(config, swept)), {"kind": kind, **ids}, params, numbers
    )


class TrialRecords:
    """Makes the records of one sweep."""

    def __init__(self, plan: Plan, summary_id: str) -> None:
        self._swept, self._summary_id = varying(c.settings for c in plan.examples), summary_id
        self._shared: dict[str, Record] = {}
        # The relative form follows a project that is moved or copied along with its results.
        folders = list(plan.folders)
        with suppress(ValueError):  # on another drive
            folders[:0] = [os.path.relpath(folder, plan.options.output) for folder in plan.folders]
        self._folders = json.dumps(folders)

    def of(self, trial: Trial, result: Result) -> Record:
        config, seed = trial
        if config.id not in self._shared:
            self._shared[config.id] = describing(config, "trial", self._swept)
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
            tags["traceback"] = redact(result.reason)[-TAG_LENGTH:]
        metrics = {**shared.metrics, f"{NUMERIC}seed": [(0, float(seed))], **result.metrics}
        status = "FAILED" if result.outcome == "failed" else "FINISHED"
        params = {**shared.params, "seed": str(seed)}
        return Record(f"{shared.name} seed={seed}", tags, params, metrics, result.files, status)
