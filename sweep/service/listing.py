"""`list`: the stored sweeps, by name."""

from collections import defaultdict
from datetime import UTC, datetime

import pandas as pd

from sweep.analysis.findings import Findings
from sweep.model.options import Options
from sweep.model.result import Entry
from sweep.model.scope import Scope
from sweep.reporting import wording
from sweep.reporting.sheet import title_of
from sweep.service import workspace
from sweep.service.results import opened
from sweep.tracking import summary
from sweep.tracking.records import Run

_COLUMNS = ["name", "start", "status", "done", "planned", "best", "command"]
_MOST_PROBLEMS = 3


def sweeps(options: Options) -> pd.DataFrame:
    """A row for the latest sweep of each name, oldest first."""
    with opened(options) as stored:
        # The lock says nothing of a sweep on another machine, which a shared store may have.
        alive = stored.store.location.database is None or workspace.in_use(options)
        latest: dict[str, tuple[Run, Scope]] = {}
        for run, scope in summary.latest_first(stored.store):
            latest.setdefault(scope.name, (run, scope))
        entries: dict[str, list[Entry]] = defaultdict(list)
        for (config, _), entry in stored.ledger.results.items():
            entries[config].append(entry)
    rows = []
    for run, scope in reversed(latest.values()):
        found = Findings.of((e for config in scope.configs for e in entries[config]), scope)
        start = datetime.fromtimestamp(run.started // 1000, UTC).astimezone()
        status = "killed" if run.status == "RUNNING" and not alive else run.status.lower()
        done = int((found.trials.outcome != "failed").sum())
        command = run.tags.get("command", "")
        rows.append((scope.name, start, status, done, scope.planned, _best(found), command))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _best(found: Findings) -> str:
    told, metric = [], found.scope.select
    for problem in found.problems:
        text = "all diverged"
        if (best := problem.winner) is not None:
            text = f"{best.label}, {title_of(metric)} {wording.estimate(best, metric)}"
        told.append(f"{problem.title}: {text}" if len(found.problems) > 1 else text)
    return wording.some(told, _MOST_PROBLEMS)


def listing(options: Options) -> str:
    if (table := sweeps(options)).empty:
        return "No sweeps yet. Run one, as with python -m sweep +grid name=first."
    lines = [["name", "start", "status", "done", "best so far"]]
    for name, start, status, done, planned, best, _ in table.itertuples(index=False):
        name = name if name.isprintable() else repr(name)
        lines.append([name, f"{start:%Y-%m-%d %H:%M}", status, f"{done:,}/{planned:,}", best])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines
    )
