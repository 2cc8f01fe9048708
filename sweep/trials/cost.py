"""Rough models of a trial's time and memory, for scheduling and for --dry-run."""

from sweep.model.trial import Config

STORE_SECONDS = 0.003  # the driver's cost for each trial
_SQUARE_ARRAYS = {"sr.DenseSR": 1.05, "sr.LeastSquaresSR": 8}  # with the solver's copies
_DENSE_FEATURES = ("sr.RadialBasis", "sr.FourierBasis")
_CHUNK = 2_048  # steps whose features are held at once


def _is_dense(config: Config) -> bool:
    return config.settings["features._target_"] in _DENSE_FEATURES


def learner_memory(config: Config) -> float:
    settings, n = config.settings, config.n_features
    if "rank" in settings:
        width = settings["rank"] + (settings.get("buffer") or settings["rank"])
        return float(8 * (6 * n * width + 8 * width**2))
    return 8 * n * n * _SQUARE_ARRAYS.get(settings["learner._target_"], 0)


def memory(config: Config) -> float:
    """Bytes at the peak, besides the Python process itself and the ground truth."""
    steps = config.most_steps
    features = 32 * config.n_features * min(steps, _CHUNK) * _is_dense(config)
    return float(100 * steps + features + learner_memory(config))


def seconds(config: Config) -> float:
    """One core's time. A user's learner counts as its nearest kin."""
    settings, n = config.settings, config.n_features
    target, rank = settings["learner._target_"], settings.get("rank")
    if target == "sr.LeastSquaresSR":
        step_us, evaluation = 10.0, 1e-10 * n**3
    elif rank is None:
        step_us, evaluation = 4e-3 * n, 3e-6 * n
    else:
        each_step = target == "sr.IncrementalSR"
        step_us = (2 + rank * (1.4 if each_step else 0.29)) * max(n / 1000, 1) ** 0.25
        evaluation = 3e-8 * n * rank
    if _is_dense(config):
        step_us += n * (0.03 + 4e-4 * (rank or n))
    evaluation = 1e-4 + evaluation * settings["truth.states"] / 1000
    return float(1e-6 * step_us * config.most_steps + evaluation * settings["evaluations"] + 1e-3)


def experience_seconds(config: Config) -> float:
    """What the trials of one seed share."""
    step_us = 40 if config.settings.get("env._target_") == "sr.Gym" else 2
    return float(1e-6 * step_us * config.most_steps + 5e-3)
