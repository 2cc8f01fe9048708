"""What is known about each trial: read from the store once, then kept up to date."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from sweep.model.result import Entry, Result, Results
from sweep.model.trial import Config, Trial
from sweep.tracking.records import FOR_THE_UI, Record, Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

_TAGS = ("description", "seed", "outcome", "diverged_reason", "source_folders")


class Ledger:
    """One run counts for each trial: the first complete one, or else the last failure.

    Every reader goes through here, so duplicates are never counted twice.
    """

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self.results: Results = {}
        self.configs: dict[str, Config] = {}  # by id, the one that ran last at the end
        self.folders: dict[str, list[str]] = {}  # where each one's own code was, by id
        self._incomplete: list[tuple[Trial, str]] = []
        self._parsed: dict[str, Config] = {}
        for run in sorted(runs, key=lambda run: (run.started, run.id)):
            with suppress(KeyError, TypeError, ValueError):  # someone has edited its tags
                self._enter(run)

    @staticmethod
    def read(store: Store) -> Ledger:
        return Ledger(run for kind in ("trial", "confirmation") for run in store.runs(kind, _TAGS))

    def _enter(self, run: Run) -> None:
        tags = run.tags
        if (config := self._parsed.get(tags["description"])) is None:
            config = self._parsed[tags["description"]] = Config.from_json(tags["description"])
        trial = Trial(config, int(tags["seed"]))
        if run.status != "FINISHED":
            self._incomplete.append((trial, run.id))
        if run.status in ("FINISHED", "FAILED") and not self.has(trial):
            outcome = tags["outcome"] if run.status == "FINISHED" else "failed"
            self._keep(Entry(trial, outcome, run.metrics, tags.get("diverged_reason", ""), run.id))
            if tags.get("source_folders"):
                self.folders[config.id] = json.loads(tags["source_folders"])

    def _keep(self, entry: Entry) -> None:
        config = entry.trial.config
        self.results[entry.trial.key] = entry
        self.configs.pop(config.id, None)
        self.configs[config.id] = config

    def has(self, trial: Trial) -> bool:
        """A failure is no result."""
        entry = self.results.get(trial.key)
        return entry is not None and entry.outcome != "failed"

    def reuse(self, trial: Trial) -> bool:
        """As `has`, and it then goes by today's labels, such as a moved recording's name."""
        if found := self.has(trial):
            self.results[trial.key] = self.results[trial.key]._replace(trial=trial)
        return found

    def add(self, trial: Trial, result: Result) -> None:
        """A result that is on its way to the store."""
        self._keep(Entry.of(trial, result))

    def stored(self, record: Record, run: Run | None) -> None:
        """The record has become this run; or with None, it never will."""
        key = record.tags.get("config", ""), int(record.tags.get("seed", -1))
        entry = self.results.get(key)
        if entry and not entry.run_id and run:
            self.results[key] = entry._replace(run_id=run.id)
        elif entry and not entry.run_id:
            self.results[key] = Entry(entry.trial, "failed", {})
        elif run:  # an earlier sweep left it in the outbox
            finals = {
                name: curve[-1][1]
                for name, curve in record.metrics.items()
                if not name.startswith(FOR_THE_UI)
            }
            self._enter(run._replace(tags=record.tags, metrics=finals))

    def debris(self, alone: bool) -> list[str]:
        """The runs that were cut short, and the failures that a later try has replaced.

        Unless we are `alone`, a run that nothing replaces may be another sweep's, mid-write.
        """
        counting = {t.key: e.run_id for t, _ in self._incomplete if (e := self.results.get(t.key))}
        return [
            run_id
            for trial, run_id in self._incomplete
            if counting.get(trial.key) not in (run_id, "") and (alone or trial.key in counting)
        ]
