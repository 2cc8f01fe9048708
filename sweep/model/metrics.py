"""The one table of the metrics. sweep/trials/measuring.py computes them."""

import re
from functools import lru_cache
from typing import NamedTuple

from sweep.model.settings import LABELS


class Metric(NamedTuple):
    label: str  # for axes and headings
    curve: bool = False  # kept at every evaluation, not only the last
    error: bool = False  # has intervals, can be `select`ed, and means nothing after divergence
    from_learner: bool = False  # comes from the learner's `diagnostics()`
    whole: bool = False


BASELINES = {"mean": "the training mean", "stay": "staying put"}
_COMPARED = {  # with baselines, on a recording
    "value_error": "value error",
    "transfer_error": "error on other rewards",
    "sr_error": "SR error",
}
METRICS = {
    "value_error": Metric("value error", curve=True, error=True),
    "value_error_auc": Metric("mean value error over time", error=True),
    "transfer_error": Metric("error on other rewards", curve=True, error=True),
    "sr_error": Metric("SR error", curve=True, error=True),
    "update_us": Metric("learner CPU time a step (µs)", curve=True),
    "orthogonality_error": Metric("orthogonality error", curve=True, from_learner=True),
    "condition_number": Metric("condition number", curve=True, from_learner=True),
    "discarded_energy": Metric("discarded energy (share)", curve=True, from_learner=True),
    "memory_mb": Metric("learner memory (MB)", from_learner=True),
    "effective_rank": Metric("effective rank", from_learner=True, whole=True),
    "repairs": Metric("repairs", from_learner=True, whole=True),
    "svd_median_us": Metric("median SVD update (µs)", from_learner=True),
    "svd_p99_us": Metric("slowest 1% of SVD updates (µs)", from_learner=True),
    "solve_ms": Metric("last solve (ms)", from_learner=True),
    "feature_floor": Metric("best the features allow"),
    "truth_standard_error": Metric("standard error of the true values"),
    "diverged_step": Metric("step of divergence", whole=True),
    "trial_seconds": Metric("wall time (s)"),
    **{
        f"{error}_{baseline}": Metric(f"{label} of {meaning}")
        for error, label in _COMPARED.items()
        for baseline, meaning in BASELINES.items()
    },
}
ERRORS = tuple(name for name, metric in METRICS.items() if metric.error)

_COLUMNS = {
    *LABELS, *(f"{error}_{side}" for error in ERRORS for side in ("low", "high")),
    "rank", "lambda", "gamma", "tau", "alpha", "buffer", "half_life", "steps", "evaluations",
    "time_limit", "n_features", "numerics", "seed", "seeds", "step", "trial_id", "run_id", "config",
    "kind", "outcome", "stale", "problem", "context", "command", "description", "diverged",
    "diverged_reason", "diverged_share", "failed", "verdict", "label", "family", "setting", "cell",
    "target", "dropped_after", "unstable_from", "gap", "gap_low", "gap_high",
}  # fmt: skip


def is_curve(name: str) -> bool:
    """A learner's own diagnostics are curves too."""
    return name not in METRICS or METRICS[name].curve


def column_name(metric: str) -> str:
    """A stored metric's name in a table, where it must not take the place of anything else."""
    return f"own_{metric}" if metric in _COLUMNS else metric


@lru_cache(maxsize=1024)
def diagnostic_name(name: object) -> str:
    """The name under which an entry of a learner's `diagnostics()` is stored."""
    key = re.sub(r"[^\w-]", "_", str(name))[:200] or "_"
    return f"own_{key}" if key in METRICS and not METRICS[key].from_learner else column_name(key)
