"""Reading results back. Nothing here changes the store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

import pandas as pd

from sweep.analysis.table import trial_table
from sweep.model.metrics import METRICS, is_curve
from sweep.model.options import Options
from sweep.model.scope import Scope
from sweep.model.trial import NUMERICS, require_comparable
from sweep.reporting.answer import Answer, older_numerics
from sweep.reporting.curves import read_curves
from sweep.support.console import say
from sweep.support.errors import BadInput, unknown
from sweep.support.shell import command
from sweep.tracking import summary
from sweep.tracking.ledger import Ledger
from sweep.tracking.location import Location
from sweep.tracking.outbox import Outbox
from sweep.tracking.records import Run
from sweep.tracking.store import Store
from sweep.trials.staleness import stale_configs

_AT_ONCE = 2_000  # trials whose curves are held at once


class Stored:
    """An experiment that has results. Made by `opened`."""

    def __init__(self, options: Options, store: Store) -> None:
        self.options, self.store = options, store

    @cached_property
    def ledger(self) -> Ledger:
        ledger = Ledger.read(self.store)
        if waiting := len(Outbox(self.options).left_over() - ledger.results.keys()):
            say(f"{waiting:,} results are not stored yet; the sweep's command stores them.")
        return ledger

    @cached_property
    def stale(self) -> set[str]:
        return stale_configs(self.ledger.configs.values(), self.ledger.folders, self.options.output)

    def note_older_numerics(self) -> None:
        versions = [int(run.tags.get("numerics", NUMERICS)) for run in self.store.runs("summary")]
        if min(versions, default=NUMERICS) < NUMERICS:
            say(older_numerics(min(versions)))

    def sweep(self, name: str | None = None) -> tuple[Run, Scope]:
        """The latest one, or the latest of that name."""
        names = []
        for run, scope in summary.latest_first(self.store):
            if name in (None, scope.name):
                return run, scope
            names.append(scope.name)
        if name is not None and names:
            raise unknown("sweep", name, set(names))
        raise BadInput(f"{self.store.location} holds no sweep. Run one, or try report --all.")

    def table(self, name: str | None = None, confirmations: bool = False) -> pd.DataFrame:
        """Every stored trial, or those of one sweep."""
        if name is None:
            entries = self.ledger.results.values()
            table = trial_table(
                (e for e in entries if confirmations or e.trial.kind == "trial"), self.stale
            )
        else:
            found = Answer.of(self.ledger.results.values(), self.sweep(name)[1])
            wanted = {*found.trials.run_id, *(found.fresh.run_id if confirmations else ())}
            table = trial_table(
                (e for e in self.ledger.results.values() if e.run_id in wanted), self.stale
            )
        if len(table) and (oldest := table.numerics.min()) < NUMERICS:
            say(older_numerics(oldest))
        return table

    def curves(self, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """One row for each trial and step, in pieces."""
        finals = (entry.finals for entry in self.ledger.results.values())
        stored = {name for names in finals for name in names if is_curve(name)}
        names = sorted(
            stored | {name for name, metric in METRICS.items() if metric.curve}, key=_place
        )
        settings = table.drop(columns=[*table.attrs["metrics"], "command", "description"])
        for first in range(0, max(len(table), 1), _AT_ONCE):
            piece = slice(first, first + _AT_ONCE)
            points = read_curves(self.store, table.iloc[piece], names).drop(columns="config")
            yield settings.iloc[piece].merge(points, on="run_id")

    def answer(
        self, name: str | None = None, everything: bool = False, **changes: object
    ) -> tuple[Answer, Run | None]:
        """A sweep's, with its summary run; or that of every trial that is not stale.

        `changes` are another `select` or `tolerance`.
        """
        run, scope = self._whole() if everything else self.sweep(name)
        words = [*scope.arguments, *(f"{key}={value}" for key, value in changes.items())]
        if scope.dropped and changes.get("select", scope.select) != scope.select:
            raise BadInput(
                f"select={changes['select']} is not allowed: this search dropped configurations by "
                f"{scope.select}. Run it for that metric, which reuses its trials: {command(words)}"
            )
        scope = replace(scope, arguments=words, **changes)  # type: ignore[arg-type]
        configs = self.ledger.configs
        require_comparable((configs[key] for key in scope.configs if key in configs), scope.select)
        return Answer.of(self.ledger.results.values(), scope, self.stale), run

    def _whole(self) -> tuple[Run | None, Scope]:
        sweeps = list(summary.latest_first(self.store))
        run, latest = sweeps[0] if sweeps else (None, Scope([], [], [], 0, 0.1))
        configs = self.ledger.configs
        current = [key for key in configs if key not in self.stale]
        newest = max((config.numerics for config in configs.values()), default=NUMERICS)
        if newest < NUMERICS:  # all are from an earlier release, and they can still be read
            current = [key for key, config in configs.items() if config.numerics == newest]
        if not current:
            state = "only stale trials: run their sweep again" if configs else "no trials"
            raise BadInput(f"{self.store.location} holds {state}.")
        for select in (latest.select, "value_error", "transfer_error"):  # the first that ranks all
            with suppress(BadInput):
                require_comparable((configs[key] for key in current), select)
                break
        if select != latest.select:
            say(f"{latest.select} cannot rank all of these trials, so {select} does.")
        drawn = {key: ends for _, scope in reversed(sweeps) for key, ends in scope.drawn.items()}
        searched = {k: ends for key in current for k, ends in drawn.get(key, {}).items()}
        whole = Scope(current, [], latest.arguments, 0, latest.tolerance, select, "all")
        return run, replace(whole, searched=searched, drawn=drawn)


def _place(name: str) -> tuple[int, str]:
    return [*METRICS, name].index(name), name


@contextmanager
def opened(options: Options) -> Iterator[Stored]:
    Location.of(options).require()
    with Store(options) as store:
        if not store.experiment:
            raise unknown(
                f"experiment in {store.location}:", options.experiment, store.experiments()
            )
        yield Stored(options, store)
