"""A problem's findings in plain words."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from sweep.analysis import pairing, ranks
from sweep.analysis.limits import stability_limits
from sweep.analysis.problem import DENSE, LEAST_SQUARES, Problem
from sweep.model.metrics import BASELINES, METRICS
from sweep.support.console import counted

_FAR = 3  # times the error that a configuration won with, which luck seldom explains
_PURPOSES = {"value_error": "task reward", "transfer_error": "other rewards"}


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:#.3g}"


def with_interval(mean: float, half: float) -> str:
    """Two digits of the half-width, and the mean to the same place, as in `2.70 ± 0.30`."""
    if not half > 1e-9 * abs(mean):
        return number(mean) + (" ± 0" if half >= 0 else "")
    places = 1 - math.floor(math.log10(float(f"{half:.2g}")))
    power = math.floor(math.log10(max(abs(mean), half)))
    if -5 < places < 7 or abs(power) < 3:
        return _to_places(mean, half, places)
    return f"({_to_places(mean / 10**power, half / 10**power, places + power)})e{power}"


def _to_places(mean: float, half: float, places: int) -> str:
    return " ± ".join(f"{round(x, places):,.{max(places, 0)}f}" for x in (mean, half))


def estimate(row: Any, metric: str) -> str:
    """As in `2.61 ± 0.18`, or `2/5 diverged`."""
    if row.diverged:
        return f"{row.diverged}/{row.seeds} diverged"
    mean = getattr(row, metric)
    return with_interval(mean, getattr(row, f"{metric}_high") - mean)


def some(names: Sequence[str], most: int, joint: str = "; ") -> str:
    return joint.join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))


def headline(problem: Problem) -> str:
    best, fresh, metric = problem.winner, problem.confirmation, problem.select
    if best is None:
        return "No best: every configuration has a diverged seed. Try a smaller α."
    over = f"over {best.seeds} seeds" if best.seeds > 1 else "on one seed, so with no interval"
    if best.failed:
        over += f" ({best.failed} more failed)"
    elif best.seeds < (most := problem.configs.seeds.max()):
        over += f" (others have up to {most})"
    text = f"Best: {best.label}, {METRICS[metric].label} {estimate(best, metric)} {over}"
    if fresh is not None:
        text += f"; {estimate(fresh, metric)} on {counted(fresh.seeds, 'fresh seed')}"
    return f"{text}."


def warnings(problem: Problem) -> Iterator[str]:
    """What must be read with the headline, however brief the answer."""
    if problem.confirmation is not None and problem.confirmation.diverged:
        yield "Warning: it diverged on a fresh seed, so it is not safe. Prefer a smaller α."
    elif problem.confirmation is not None:
        own, fresh = problem.winner[problem.select], problem.confirmation[problem.select]
        if fresh > max(_FAR * own, problem.winner[f"{problem.select}_high"]):
            yield f"Warning: its error is {fresh / own:,.0f} times as high on fresh seeds."
    if problem.winner is not None:
        yield from _against_baselines(problem)
        rows = problem.contenders
        for row in (
            rows[(rows.gap < 0) & (rows.seeds < problem.winner.seeds) & rows.dropped_after.isna()]
            .head(1)
            .itertuples()
        ):
            yield f"{row.label} is lower on its {counted(row.seeds, 'seed')}, too few to tell."


def details(problem: Problem, most: int = 2) -> Iterator[str]:
    """Lists name `most` items, and count the rest."""
    if (best := problem.winner) is None:
        return
    metric, rows = problem.select, problem.configs
    tuned = problem.best_among(rows.dropna(subset="alpha")) if pd.isna(best.alpha) else None
    if tuned is not None:
        error = f"{METRICS[metric].label} {estimate(tuned, metric)}"
        yield f"Best with a step size: {tuned.label}, {error}."
    if len(problem.contenders) > 1:
        counts = rows.verdict.value_counts()
        rest = "".join(
            f" {v.title()}: {counts[v]:,}." for v in ("undecided", "worse") if v in counts
        )
        ties = some(list(problem.ties.label), most) or "none"
        yield f"Tied, within {100 * problem.tolerance:g}% on paired seeds: {ties}.{rest}"
    if len(dropped := rows.dropped_after.dropna()):
        after = ", ".join(
            f"{n:,} after {k}" for k, n in dropped.value_counts().sort_index().items()
        )
        yield (
            f"Dropped by the race: {len(dropped):,} of {len(rows):,} ({after} of the seeds), "
            "which other seeds may show to be unstable."
        )
    where = problem.narrowed_to and f" with {problem.narrowed_to}"
    yield from _smallest_rank(problem, where)
    errors = (f"{number(error)} {name}" for name, error in sources(problem))
    shared = problem.errors(metric).loc[problem.best_of_each().index].notna()
    unpaired = ", on different seeds" * (len(shared.drop_duplicates()) > 1)
    yield f"Error by source{where}{unpaired}: {', '.join(errors)}."
    if metric == "value_error" and (noise := best.get("truth_standard_error", 0)) > 0:
        yield f"The true values have a standard error of {number(noise)}, which errors include."
    if unstable := int((rows.diverged > 0).sum()):
        limits = [
            f"from α={alpha:g}" + (f" at {some(places, most + 2, ', ')}" if any(places) else "")
            for alpha, places in stability_limits(problem).items()
        ]
        start = ", " * bool(limits) + some(limits, most + 2)
        yield f"Unstable: {unstable:,} of {len(rows):,}{start}."


def _smallest_rank(problem: Problem, where: str) -> Iterator[str]:
    if not (claims := ranks.claims(problem)):
        return
    if ranks.dense_has_not_learned(problem):
        yield (
            f"Smallest rank{where}: undecided. Predicting zero is about as good as dense, so any "
            "rank would do."
        )
        return
    short, long = [], []
    for metric, (enough, undecided, _) in claims.items():
        purpose = _PURPOSES.get(metric, METRICS[metric].label)
        purpose += ", among survivors" * bool(problem.scope.dropped and metric != problem.select)
        short.append(
            f"{enough.rank if enough else 'undecided' if undecided else 'none'} ({purpose})"
        )
        told = [f"{_evidence(x)}, undecided" for x in undecided[:2]]
        told += [_evidence(enough)] if enough else []
        long += [f"Against dense on {purpose}: {'; '.join(told)}."] * bool(told)
    yield f"Smallest rank within {100 * problem.tolerance:g}% of dense{where}: {', '.join(short)}."
    yield from long


def _evidence(found: ranks.Evidence) -> str:
    gap, low, high = (f"{math.expm1(min(x, 20)):+z.0%}" for x in (found.gap, found.low, found.high))
    seeds = counted(found.seeds, "fresh seed" if found.fresh == found.seeds else "seed")
    mixed = f", {found.fresh} fresh" * (0 < found.fresh < found.seeds)
    if found.diverged:
        return f"rank {found.rank} diverged on a fresh seed"
    if not found.seeds:
        return f"rank {found.rank} shares no seed with it"
    return f"rank {found.rank} is {gap} ({f'{low} to {high}, ' * (found.seeds > 1)}{seeds}{mixed})"


def _against_baselines(problem: Problem) -> Iterator[str]:
    """A recording's truth is noisy, so its errors mean little on their own."""
    for metric in dict.fromkeys([problem.select.removesuffix("_auc"), "sr_error"]):
        if pd.isna(problem.winner.get(f"{metric}_mean")):
            continue
        rows = problem.configs
        best = problem.best_among(rows[rows.context == problem.winner.context], metric)
        trials = problem.trials[
            (problem.trials.config == best.name) & (problem.trials.outcome == "ok")
        ]
        errors = trials[[metric, *(f"{metric}_{name}" for name in BASELINES)]].T
        # A return begins with its own frame, so γ times the mean's error takes no learning.
        errors.iloc[1] *= best.gamma
        against = pairing.gaps(errors, metric).iloc[1:]
        beside = " and ".join(
            f"{number(best[f'{metric}_{k}'])} for {v}" for k, v in BASELINES.items()
        )
        if (against.ratio <= 1.01).any():
            judgement = "Nothing beats the baselines"
            if best[metric] < min(best[f"{metric}_{name}"] for name in BASELINES):
                judgement += ", since γ times the mean's error takes no learning"
        else:
            judgement = (
                "It beats both" if (against.low > 0).all() else "That lead is within the noise"
            )
        lowest = f"Lowest {METRICS[metric].label}: {number(best[metric])} ({best.label})"
        yield f"{lowest}, against {beside}. {judgement}."


def sources(problem: Problem) -> list[tuple[str, float]]:
    """From the least error that the features allow to that of the lowest ranks."""
    metric, best = problem.select, problem.best_of_each()
    floor = problem.winner.get("feature_floor") if metric == "value_error" else None
    found = [] if pd.isna(floor) else [("features", floor * (floor > 1e-7 * best[metric].min()))]
    names = {LEAST_SQUARES: "TD fixed point", DENSE: "dense"}
    unranked = best[best["rank"].isna()].sort_values(metric).drop_duplicates("target")
    found += [(names.get(row.target, row.family), row[metric]) for _, row in unranked.iterrows()]
    by_rank = best.groupby("rank")[metric].min().iloc[::-1]
    spread = by_rank.iloc[:: -(-len(by_rank) // 6) or 1]
    return found + [(f"at rank {rank}", error) for rank, error in spread.items()]
