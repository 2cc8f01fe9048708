"""Reading results back: for `report`, `export`, `ui` and Python."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from sweep.analysis.answer import Answer
from sweep.analysis.table import trial_table
from sweep.model.keys import Options
from sweep.model.result import CURVES
from sweep.reporting import config_runs
from sweep.service import workspace
from sweep.service.progress import say
from sweep.service.session import open_results
from sweep.support.errors import BadInput
from sweep.tracking import summary
from sweep.tracking.ledger import Ledger
from sweep.tracking.outbox import Outbox
from sweep.tracking.records import Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store


class Stored:
    """An experiment that has results."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.store: Store = open_results(options)
        self.ledger = Ledger(self.store)

    def table(self, confirmations: bool = False, curves: bool = False) -> pd.DataFrame:
        """Every stored trial. Those from code that has since changed are marked `stale`."""
        runs = [r for r in self.ledger.runs.values() if confirmations or r.tags["kind"] == "trial"]
        table = trial_table(runs)
        table.insert(4, "stale", ~table.config.isin(self.ledger.current_configs()))
        if waiting := len(Outbox(self.options).left_over() - self.ledger.complete):
            say(f"{waiting:,} results are not stored yet; run the sweep's command again.")
        return self._curves(table, runs) if curves else table

    def _curves(self, table: pd.DataFrame, runs: list[Run]) -> pd.DataFrame:
        """One row for each trial and step."""
        rows: dict[tuple[str, int], dict[str, object]] = {}
        for run in runs:
            for metric in (name for name in CURVES if name in run.metrics):
                for step, value in self.store.curve(run.id, metric):
                    row = rows.setdefault((run.id, step), {"run_id": run.id, "step": step})
                    row[metric] = value
        points = pd.DataFrame(
            [rows[key] for key in sorted(rows)], columns=["run_id", "step", *CURVES]
        )
        settings = table.drop(columns=[*table.attrs["metrics"], "command", "description"])
        return settings.merge(points, on="run_id")

    def answer(self, everything: bool = False) -> tuple[Answer, Run]:
        """The latest sweep's, with its summary run; or that of every trial that is not stale."""
        found = summary.latest(self.store)
        if found is None:
            raise BadInput(
                f"{self.store.location} holds no sweep. Run python -m sweep +grid first."
            )
        run, scope = found
        if everything:
            scope = replace(scope, configs=sorted(self.ledger.current_configs()), seeds=[])
        return Answer.of(self.ledger, scope), run


def rebuild_report(options: Options, everything: bool, tolerance: float | None) -> Path:
    from sweep.reporting.publishing import publish_report  # matplotlib is slow to import

    stored = Stored(options)
    with workspace.claimed(options, say, wait=False) as alone:
        if alone:  # or else the running sweep does this
            Outbox(options).recover(stored.store, stored.ledger)
        answer, run = stored.answer(everything)
        as_swept = not everything and tolerance is None
        if tolerance is not None:
            answer = replace(answer, scope=replace(answer.scope, tolerance=tolerance))
        say(f"{answer}\n")
        if alone:
            config_runs.publish(stored.store, stored.ledger, answer.scope.configs)
        return publish_report(answer, stored.store, options, run, attach=as_swept)
