"""What the store already holds: which trials are done, which are stale, and what is debris."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sweep.model.trial import NUMERICS, Trial
from sweep.tracking.records import Run, resolve

if TYPE_CHECKING:
    from sweep.tracking.store import Store

KINDS = ("trial", "confirmation")


class Ledger:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._read: dict[str, list[Run]] = {}
        self.runs: dict[str, Run] = {}  # by trial id
        self.refresh(KINDS)

    def refresh(self, kinds: Iterable[str]) -> None:
        self._read |= {kind: self._store.runs(kind) for kind in kinds}
        self.runs = resolve(run for runs in self._read.values() for run in runs)
        self.complete = {key for key, run in self.runs.items() if run.status == "FINISHED"}

    def tidy(self) -> None:
        """Bin the runs that were cut short, and failures that a later try has replaced."""
        alone = self._store.location.database is not None
        for kind, runs in self._read.items():
            debris = set()
            for run in runs:
                chosen = self.runs.get(run.tags["trial_id"])
                # On a server, a run that nothing replaces may be another sweep's, mid-write.
                if run.status != "FINISHED" and run is not chosen and (chosen or alone):
                    self._store.discard(run)
                    debris.add(run.id)
            self._read[kind] = [run for run in runs if run.id not in debris]

    def why_stale(self, trials: Iterable[Trial]) -> Counter[str]:
        """Of these trials, how many have a result only from other code, by reason."""
        stored = {
            (run.config.settings_id, int(run.tags["seed"])): run.config
            for run in self.runs.values()
            if run.status == "FINISHED"
        }
        reasons: Counter[str] = Counter()
        for config, seed in trials:
            if old := stored.get((config.settings_id, seed)):
                edited = [g for g, code in config.source.items() if old.source.get(g) != code]
                reasons[
                    f"the source of your {' and '.join(edited)} changed"
                    if edited
                    else f"the numerics changed from version {old.numerics} to {config.numerics}"
                ] += 1
        return reasons

    def current_configs(self) -> set[str]:
        """For each distinct setting, the configuration from the code that ran last."""
        in_order = sorted(self.runs.values(), key=lambda run: run.started)
        configs = [run.config for run in in_order]
        latest = {
            (group, config.settings[f"{group}._target_"]): code
            for config in configs
            for group, code in config.source.items()
        }
        return {
            config.id
            for config in configs
            if config.numerics == NUMERICS
            and all(
                latest[group, config.settings[f"{group}._target_"]] == code
                for group, code in config.source.items()
            )
        }
