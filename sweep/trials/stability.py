"""Whether a trial has diverged.

The rules rest on `sr_error`, which no reward enters and on which predicting zero scores 1. TD moves
from zero toward the truth, so a learner that is slow, short of data or limited by its rank stays
below 1, and only too large a step takes it above.
"""

import math
from collections.abc import Mapping

from sweep.model.result import Curve

CEILING = 10.0  # times the error of predicting zero, at which a trial stops
_WORSE_THAN_ZERO = 1.02  # a learner that has hardly begun can be a hair above 1


def start(errors: Mapping[str, float], value_scale: float) -> float:
    """A user's learner need not start at zero. Limits are raised by how much worse it starts."""
    worst = max(errors["sr_error"], errors["value_error"] / value_scale)
    return worst if _WORSE_THAN_ZERO < worst < math.inf else 1.0


def ceilings(value_scale: float, start: float) -> dict[str, float]:
    """What a diverged trial's last errors read: above any healthy one's, yet easy to plot."""
    task = dict.fromkeys(["value_error", "value_error_auc"], CEILING * start * value_scale)
    return task | dict.fromkeys(["transfer_error", "sr_error"], CEILING * start)


def overflowed(errors: Mapping[str, float]) -> str:
    return next((f"overflow: {k} is {v}" for k, v in errors.items() if not math.isfinite(v)), "")


def running_away(errors: Mapping[str, float], value_scale: float, start: float) -> str:
    """At any evaluation."""
    for name, ceiling in ceilings(value_scale, start).items():
        if errors.get(name, 0) >= ceiling:
            return f"running away: {name} is {errors[name]:.3g}, over {ceiling:.3g}"
    return ""


def ended_badly(curves: Mapping[str, Curve], value_scale: float, start: float) -> str:
    """At the end. A runaway comes in bursts, so the whole second half counts."""
    last, error = curves["value_error"][-1]
    worst, step = max((value, step) for step, value in curves["sr_error"] if 2 * step > last)
    if worst > _WORSE_THAN_ZERO * start:
        return f"worse than predicting zero: sr_error is {worst:.3g} at step {step:,}, over 1"
    if error > _WORSE_THAN_ZERO * start * value_scale:
        return f"worse than predicting zero: value_error is {error:.3g}, over {value_scale:.3g}"
    return ""
