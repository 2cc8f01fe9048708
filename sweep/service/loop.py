"""The one loop of a sweep: a strategy proposes trials, they run, and they are stored."""

import importlib
import pkgutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from sweep.model.plan import Plan
from sweep.model.result import Entry
from sweep.model.scope import Scope
from sweep.model.trial import Trial
from sweep.reporting.progress import Meter, best_so_far
from sweep.search.cells import at_most
from sweep.search.strategy import Round, Strategy
from sweep.service.session import Session
from sweep.support.background import in_background
from sweep.support.console import counted
from sweep.tracking import summary
from sweep.tracking.ledger import Ledger
from sweep.trials.staleness import difference

STRATEGIES = {  # by name, since Optuna is slow to import
    "grid": "sweep.search.strategy:full_grid",
    "race": "sweep.search.race:race",
    "random": "sweep.search.sampling:sample",
    "tpe": "sweep.search.sampling:sample",
}
_BULLETIN_SECONDS = 5


def strategy_of(plan: Plan) -> Strategy:
    strategy: Strategy = pkgutil.resolve_name(STRATEGIES[plan.options.search])
    return strategy


def most_trials(plan: Plan, ledger: Ledger) -> list[Trial]:
    """Those that a grid has to run, and as many as a search may have to."""
    trials = [Trial(config, seed) for config in at_most(plan) for seed in plan.seeds]
    return trials if plan.spaces else [trial for trial in trials if not ledger.has(trial)]


def reuse_note(plan: Plan, missing: Sequence[Trial], ledger: Ledger) -> str:
    total = len(at_most(plan)) * len(plan.seeds)
    if plan.spaces:
        return f"At most {counted(total, 'trial')}, less those that are stored already."
    most = "at most " * (plan.options.search != "grid")
    reused = total - len(missing)
    lines = [f"{counted(total, 'trial')}: {reused:,} reused, {most}{len(missing):,} to run."]
    versions = {c.settings_id: c for c in ledger.configs.values()} if missing else {}
    earlier = [(versions.get(config.settings_id), config, seed) for config, seed in missing]
    reasons = Counter(
        difference(old, new) for old, new, seed in earlier if old and ledger.has(Trial(old, seed))
    )
    return "\n".join(
        [*lines, *(f"{n:,} stored results are stale: {why}." for why, n in reasons.items())]
    )


def follow(session: Session, rounds: Iterator[Round], scope: Scope, meter: Meter) -> Scope:
    """Run each round's missing trials. Returns the scope that the rounds have made."""
    bulletin = _Bulletin(session, meter)
    with meter:
        for proposed in rounds:
            scope = scope.after(proposed.seeds, proposed.drawn)
            missing = session.missing(proposed.trials)
            meter.begin_round(missing)
            for finished, notes in session.run(missing):
                for trial, result in finished:
                    meter.add(trial, result)
                meter.show(notes)
                bulletin.post(scope)
                # While workers start, and not after them, when every core would wait for it.
                importlib.import_module("sweep.service.report")
    return scope


class _Bulletin:
    """Keeps the summary run up to date, so that a sweep can be watched from MLflow's UI."""

    def __init__(self, session: Session, meter: Meter) -> None:
        self._session, self._meter = session, meter
        self._due = time.monotonic() + 1

    def post(self, scope: Scope) -> None:
        posting = self._session.posting
        if time.monotonic() > self._due and (not posting or posting.done()):
            entries = list(self._session.ledger.results.values())
            self._due = time.monotonic() + _BULLETIN_SECONDS + len(entries) / 1000
            self._session.posting = in_background(lambda: self._write(scope, entries))

    def _write(self, scope: Scope, entries: list[Entry]) -> None:
        if run := self._session.summary:
            tags = {"progress": self._meter.counts(), "best": best_so_far(entries, scope)}
            self._session.store.amend(run, tags)
            if not scope.settled:
                summary.keep_scope(self._session.store, run, scope)
