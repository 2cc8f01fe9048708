"""A problem's findings in plain words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sweep.analysis.problem import DENSE, LEAST_SQUARES, Problem


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def estimate(row: Any, metric: str = "value_error") -> str:
    """As in `2.61 ± 0.08`, or `2/5 diverged`."""
    if row.diverged:
        return f"{row.diverged}/{row.seeds} diverged"
    mean, high = getattr(row, metric), getattr(row, f"{metric}_high")
    return number(mean) + ("" if pd.isna(high) else f" ± {float(f'{high - mean:.2g}'):g}")


def headline(problem: Problem) -> str:
    best, fresh = problem.winner, problem.confirmation
    if best is None:
        return "No best: every configuration has a diverged seed. Try a smaller α."
    over = f"over {best.seeds} seeds" if best.seeds > 1 else "on one seed, so with no interval"
    text = f"Best: {best.label}, value error {estimate(best)} {over}"
    if fresh is not None:
        text += f"; {estimate(fresh)} on {fresh.seeds} fresh seed{'s' if fresh.seeds > 1 else ''}"
    return f"{text}."


def details(problem: Problem) -> Iterator[str]:
    if problem.winner is None:
        return
    if problem.confirmation is not None and problem.confirmation.diverged:
        yield "Warning: it diverged on a fresh seed, so it is not safe. Prefer a smaller α."
    if pd.isna(problem.winner.alpha) and (tuned := problem.best_with_alpha) is not None:
        yield f"Best with a step size: {tuned.label}, value error {estimate(tuned)}."
    if len(problem.contenders) > 1 and problem.winner.seeds > 1:
        ties = list(problem.ties.label)
        more = f" and {len(ties) - 2} more" if len(ties) > 2 else ""
        yield f"Tied on paired seeds: {'; '.join(ties[:2]) or 'none'}{more}."
    where = problem.narrowed_to and f" with {problem.narrowed_to}"
    if problem.baseline(DENSE) is not None and problem.comparable["rank"].notna().any():
        task, others = (problem.enough_rank(m) or "none" for m in ("value_error", "transfer_error"))
        yield (
            f"Smallest rank within {100 * problem.tolerance:g}% of dense{where}: "
            f"{task} (task reward), {others} (other rewards)."
        )
    errors = (f"{number(error)} {name}" for name, error in sources(problem))
    yield f"Error by source{where}: {', '.join(errors)}."
    if (noise := problem.winner.truth_standard_error) > 0:
        yield f"The true values have a standard error of {number(noise)}, which errors include."
    if len(unstable := problem.configs[problem.configs.diverged > 0]):
        start = f", from α={unstable.alpha.min():g}" if unstable.alpha.notna().any() else ""
        yield f"Unstable: {len(unstable):,} of {len(problem.configs):,} configurations{start}."


def sources(problem: Problem) -> list[tuple[str, float]]:
    """From the least error that the features allow to that of the lowest ranks."""
    floor = problem.winner.get("feature_floor")
    found = [] if pd.isna(floor) else [("features", round(floor, 7))]  # below that, only rounding
    best, names = problem.best_of_each(), {LEAST_SQUARES: "TD fixed point", DENSE: "dense"}
    unranked = best[best["rank"].isna()].sort_values("value_error").drop_duplicates("target")
    found += [(names.get(row.target, row.family), row.value_error) for row in unranked.itertuples()]
    ranks = best.groupby("rank").value_error.min().iloc[::-1]
    spread = ranks.iloc[:: -(-len(ranks) // 6) or 1]
    return found + [(f"at rank {rank}", error) for rank, error in spread.items()]
