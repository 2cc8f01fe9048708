"""Results made from chosen errors, for testing what is proposed and said about them."""

from dataclasses import replace

from sweep.model.result import Entry
from sweep.model.scope import Scope
from sweep.reporting.answer import Answer
from sweep.search.confirmation import confirmation
from sweep.service.loop import strategy_of

FAILED = "failed"


def entry_of(trial, error):
    """`error` is None for a diverged trial, and a pair where other rewards' error differs."""
    if error is FAILED:
        return Entry(trial, "failed", {})
    value, transfer = (
        error if isinstance(error, tuple) else (100.0 if error is None else error,) * 2
    )
    finals = {"value_error": value, "value_error_auc": 2 * value, "transfer_error": transfer}
    return Entry(
        trial, "diverged" if error is None else "ok", finals | {"sr_error": transfer / 100}
    )


def played(rounds, results, error, scope=None):
    """Give every proposed trial its result, as the sweep's loop does."""
    for proposed in rounds:
        scope = scope and scope.after(proposed.seeds, proposed.drawn)
        for trial in proposed.trials:
            if trial.key not in results:
                results[trial.key] = entry_of(trial, error(trial.config.settings, trial.seed))
    return scope


def answer_of(plan, error, trials=None):
    """`error(settings, seed)` gives each trial's result, and then each confirmation's."""
    results = {t.key: entry_of(t, error(t.config.settings, t.seed)) for t in trials or ()}
    scope = Scope.of(plan)
    if trials is None:
        scope = replace(
            played(strategy_of(plan)(plan, results), results, error, scope), settled=True
        )
    played(confirmation(scope, results), results, error)
    return Answer.of(results.values(), scope)
