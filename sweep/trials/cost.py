"""Rough models of a trial's time and memory, for scheduling and for --dry-run."""

from sweep.trials.parts import Settings

STORE_SECONDS = 0.035  # the driver's cost for each trial
_SQUARE_ARRAYS = {"sr.DenseSR": 1.05, "sr.LeastSquaresSR": 8}  # with the solver's copies


def memory(settings: Settings, n: int) -> float:
    """Bytes at the peak, besides the Python process itself."""
    stream = 100 * settings["steps"]
    if "rank" in settings:
        width = settings["rank"] + (settings.get("buffer") or settings["rank"])
        return float(stream + 8 * (6 * n * width + 8 * width**2))
    return float(stream + 8 * n * n * _SQUARE_ARRAYS.get(settings["learner._target_"], 0))


def seconds(settings: Settings, n: int) -> float:
    """One core's time, fitted to tile coding. A user's learner counts as its nearest kin."""
    target, rank = settings["learner._target_"], settings.get("rank")
    if target == "sr.LeastSquaresSR":
        step_us, evaluation = 10.0, 2e-10 * n**3
    elif rank is None:
        step_us, evaluation = 4e-3 * n, 1e-5 * n
    else:
        each_step = target == "sr.IncrementalSR"
        step_us = (2 + rank * (1.4 if each_step else 0.29)) * max(n / 1000, 1) ** 0.25
        evaluation = 1e-3 + 6e-8 * n * rank
    return float(1e-6 * step_us * settings["steps"] + evaluation * settings["evaluations"] + 0.01)
