"""Answers built from chosen errors, for testing what is said about them."""

from types import SimpleNamespace

from sweep.analysis.answer import Answer
from sweep.model.trial import ERROR_CAP
from sweep.tracking.records import Run
from sweep.tracking.summary import Scope


def run_of(trial, error):
    """`error` is None for a diverged trial, and a pair where other rewards' error differs."""
    value, transfer = error if isinstance(error, tuple) else (error or ERROR_CAP,) * 2
    tags = {
        "trial_id": trial.id,
        "config": trial.config.id,
        "problem": trial.config.problem,
        "description": trial.config.json,
        "kind": trial.kind,
        "seed": str(trial.seed),
        "outcome": "diverged" if error is None else "ok",
        "command": "",
    }
    errors = {"value_error": value, "value_error_auc": 2 * value, "transfer_error": transfer}
    return Run(trial.id, "FINISHED", 0, "", tags, {**errors, "truth_standard_error": 0.0})


def answer_of(plan, error, trials=None):
    """`error(settings, seed)` gives each trial's result, and then each confirmation's."""
    ledger = SimpleNamespace(runs={})

    def after(batch):
        ledger.runs |= {t.id: run_of(t, error(t.config.settings, t.seed)) for t in batch}
        return Answer.of(ledger, Scope.of(plan))

    return after(after(plan.trials if trials is None else trials).confirmation_trials())
