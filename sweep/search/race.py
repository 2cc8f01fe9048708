"""Giving seeds, one at a time and at full length, only to the configurations in contention."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import stdtrit

from sr.arrays import Array, Flags
from sweep.model.plan import Plan
from sweep.model.result import Results
from sweep.model.trial import Config, Trial
from sweep.search.cells import cell_of
from sweep.search.strategy import Round

FAILED = -np.inf
_SURE = 0.99  # how sure we must be that one is behind
_NO_MATTER = 0.01  # a lead this small is not worth more seeds
_FIRST = 3  # the leading few get at least √seeds, which shows how noisy the cell is


def race(plan: Plan, results: Results) -> Iterator[Round]:
    return race_among(plan.configs, plan, results, {})


def race_among(
    configs: Iterable[Config],
    plan: Plan,
    results: Results,
    drawn: dict[str, dict[str, list[float]]],
) -> Iterator[Round]:
    """All cells side by side."""
    cells: dict[str, list[Config]] = {}
    for config in sorted(configs, key=lambda config: config.id):
        cells.setdefault(cell_of(config, drawn.get(config.id, ())), []).append(config)
    had = {config.id: 1 for cell in cells.values() for config in cell}
    logs = {key: np.full((len(cell), len(plan.seeds)), np.nan) for key, cell in cells.items()}
    going = [(key, row) for key, cell in cells.items() for row in range(len(cell))]
    while going:
        trials = [Trial(c := cells[key][row], plan.seeds[had[c.id] - 1]) for key, row in going]
        yield Round(trials, dict(had), drawn)
        for (key, row), trial in zip(going, trials, strict=True):
            logs[key][row, had[trial.config.id] - 1] = log_error(
                results, trial, plan.options.select
            )
        open_cells = dict.fromkeys(key for key, _ in going)
        going = [
            (key, int(row)) for key in open_cells for row in np.flatnonzero(deserving(logs[key]))
        ]
        for key, row in going:
            had[cells[key][row].id] += 1


def log_error(results: Results, trial: Trial, metric: str) -> float:
    """Infinite for a trial that diverged, and `FAILED` for one that failed."""
    if (entry := results[trial.key]).outcome == "failed":
        return FAILED
    return float(np.log(max(entry.finals[metric], 1e-300))) if entry.outcome == "ok" else np.inf


def deserving(logs: Array) -> Flags:
    """Which rows of log errors, (configurations, seeds) with NaN for those to come, get another.

    One is out while its paired gap to the leader is more than the cell's noise explains. That is
    judged anew each round, so it comes back if the leader diverges or the noise proves larger.
    """
    counts, healthy = (~np.isnan(logs)).sum(axis=1), np.asarray(~np.isinf(logs).any(axis=1))
    # A failure says nothing of a configuration, so it gets its other seeds as in a full grid.
    unknown = (logs == FAILED).any(axis=1) & ~(logs == np.inf).any(axis=1)
    unknown &= counts < logs.shape[1]
    if not healthy.any():
        return np.asarray(unknown)
    logs = np.where(healthy[:, None] | np.isnan(logs), logs, 0.0)
    ahead = np.flatnonzero(healthy & (counts == counts[healthy].max()))
    leader = ahead[np.nanmean(np.exp(logs[ahead]), axis=1).argmin()]
    gaps = np.where(healthy[:, None], logs - logs[leader], 0.0)
    gap = np.where(healthy, np.nanmean(gaps, axis=1), np.inf)
    squares = np.nansum((gaps - np.where(healthy, gap, 0.0)[:, None]) ** 2, axis=1)

    rivals = healthy & (np.arange(len(logs)) != leader)
    nearest = np.argsort(gap, kind="stable")
    contending = np.isin(np.arange(len(logs)), nearest[:_FIRST])
    contending &= counts < max(round(logs.shape[1] ** 0.5), 2)
    # The noise that matters is that of the leader's close rivals, not of those near divergence.
    known = nearest[(rivals & (counts > 1))[nearest]][: _FIRST + 1]
    if freedom := int((counts[known] - 1).sum()):
        pooled = squares[known].sum() / freedom
        noise = np.sqrt((squares + 2 * pooled) / (counts + 1))
        doubt = stdtrit(freedom + 3, _SURE) * noise / np.sqrt(counts)
        contending |= gap - doubt < -_NO_MATTER
    contending[leader] = True
    contending |= gap < 0
    return np.asarray(unknown | (contending & healthy & (counts < logs.shape[1])))
