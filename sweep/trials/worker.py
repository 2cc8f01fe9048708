"""A trial, as a pure function of its description and its problem's ground truth."""

import io
import math
import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import sr
from sr.arrays import Flags, Matrix
from sr.features import UnitCube
from sr.sampling import Transitions
from sr.truth import Truth
from sweep.model.result import CURVES, PORTRAIT, Result
from sweep.model.trial import ERROR_CAP, Config, Trial
from sweep.trials.parts import Settings, World, build_learner, build_world

_FAR_BEYOND = 10  # times the largest true value: the RMS error that counts as divergence
_FAR_BEYOND_RELATIVE = 100
_MOST_SHARED = 3e6  # entries of Φ kept for the next trial: with Φ′, at most 100 MB

Batch = tuple[Matrix, Matrix, Flags, Flags]  # the arguments of `update`

_latest: dict[str, tuple[Any, Any]] = {}
_compiled: set[Any] = set()


def _reuse(slot: str, key: Any, make: Any) -> Any:
    """Trials come ordered by problem and seed, so keeping the latest of each is enough."""
    if slot not in _latest or _latest[slot][0] != key:
        _latest[slot] = key, make()
    return _latest[slot][1]


def world_of(config: Config) -> World:
    world: World = _reuse("world", config.truth, lambda: build_world(config.settings))
    return world


def experience(trial: Trial) -> Transitions:
    """The same for every configuration with this seed, so that comparisons are paired."""
    (env, policy, _), settings = world_of(trial.config), trial.config.settings
    key = settings["steps"], trial.seed, settings["time_limit"]
    steps: Transitions = _reuse(
        "experience", (trial.config.problem, key), lambda: sr.sample(env, policy, *key)
    )
    return steps


def truth_in(world: World, settings: Settings) -> Truth:
    states, rewards, rollouts = (settings[f"truth.{x}"] for x in ("states", "rewards", "rollouts"))
    gamma, time_limit = settings["gamma"], settings["time_limit"]
    return sr.ground_truth(*world, gamma, states, rewards, rollouts, time_limit)


def compute_truth(config: Config) -> Truth:
    return truth_in(world_of(config), config.settings)


def batches(features: Any, steps: Transitions) -> Iterator[Batch]:
    for part in steps.chunks():
        yield features(part.states), features(part.next_states), part.terminated, part.truncated


def feed(learner: Any, stream: Iterable[Batch]) -> float:
    """Returns the CPU seconds that the learner took."""
    seconds = 0.0
    for batch in stream:
        own = [array.copy() for array in batch]  # a user's learner may write to them
        started = time.thread_time()
        learner.update(*own)
        seconds += time.thread_time() - started
    return seconds


def training(trial: Trial) -> Iterator[tuple[Any, int, float]]:
    """The learner at each evaluation point, with the step and its CPU seconds so far."""
    settings, features = trial.config.settings, world_of(trial.config).features
    learner = build_learner(settings, features.n_features, trial.seed)
    steps, done, seconds = experience(trial), 0, 0.0
    shared = _reuse("features", (trial.config.context, trial.seed), dict)
    small = len(steps) * features(steps.states[:1]).size <= _MOST_SHARED
    for point in range(1, settings["evaluations"] + 1):
        step = len(steps) * point // settings["evaluations"]
        stream = shared.get(point) or batches(features, steps[done:step])
        if small:
            stream = shared[point] = list(stream)
        seconds += feed(learner, stream)
        done = step
        yield learner, step, seconds


def trained(trial: Trial, until: int | None = None) -> Any:
    """The trial's learner at its last step, or at the evaluation point `until`."""
    last = until or trial.config.settings["steps"]
    with np.errstate(over="ignore", invalid="ignore"):
        return next(learner for learner, step, _ in training(trial) if step == last)


def _compile(trial: Trial) -> None:
    """Run a block through a spare learner, once a process, to keep compilation off the clock."""
    settings, features = trial.config.settings, world_of(trial.config).features
    block = max(64, settings.get("rank") or 0, settings.get("buffer") or 0)
    steps = experience(trial)[:block]
    key = settings["learner._target_"], settings["features._target_"], len(steps) == block
    if key not in _compiled:
        feed(build_learner(settings, features.n_features, trial.seed), batches(features, steps))
        _compiled.add(key)


def _diverged(errors: dict[str, float], truth: Truth, judge_size: bool) -> bool:
    if not all(error < ERROR_CAP for error in errors.values()):
        return True
    largest = np.abs(truth.returns.values[:, 0]).max()
    too_large = 0 < _FAR_BEYOND * largest < errors["value_error"]
    relative = max(errors["transfer_error"], errors["sr_error"])
    return judge_size and (bool(too_large) or relative > _FAR_BEYOND_RELATIVE)


def run_trial(trial: Trial, truth: Truth) -> Result:
    settings, world = trial.config.settings, world_of(trial.config)
    if abs(world.features(truth.states[:8]) - truth.phi[:8]).max() > 1e-9:
        raise ValueError("the features differ each time they are built: give them a fixed seed")
    with np.errstate(over="ignore", invalid="ignore"):
        _compile(trial)
        started, result = time.perf_counter(), Result("ok")
        for learner, step, seconds in training(trial):
            errors = truth.errors(learner)
            # Without a step size nothing can run away: early errors are only a lack of data.
            if _diverged(errors, truth, "alpha" in settings or step == settings["steps"]):
                result.outcome, errors = "diverged", dict.fromkeys(errors, ERROR_CAP)
            extras = learner.diagnostics() if hasattr(learner, "diagnostics") else {}
            _note(result, step, {**extras, **errors, "update_us": 1e6 * seconds / step})
            if result.outcome == "diverged":
                break

    healthy = result.outcome == "ok"
    mean_error = np.mean([error for _, error in result.metrics["value_error"]])
    finals = {
        "value_error_auc": float(mean_error) if healthy else ERROR_CAP,
        "feature_floor": truth.feature_floor,
        "truth_standard_error": truth.standard_error,
        "trial_seconds": time.perf_counter() - started,
    }
    _note(result, step, finals if healthy else finals | {"diverged_step": step})
    if healthy and trial.seed == 0:
        result.files[PORTRAIT] = _portrait(world.env, truth, learner)
    return result


def _note(result: Result, step: int, measured: dict[str, float]) -> None:
    """Add to the curves, and replace the rest. What is not a plain number is left out."""
    for name, value in measured.items():
        if math.isfinite(value) and abs(value) < 1e300:
            key = re.sub(r"[^\w-]", "_", name)
            earlier = result.metrics.get(key, []) if key in CURVES else []
            earlier.append((step, float(value)))
            result.metrics[key] = earlier


def _portrait(env: Any, truth: Truth, learner: Any) -> str:
    """The held-out states' first two coordinates, with their true and learned values, as CSV."""
    points = UnitCube(env).points(truth.states)[:, :2]
    names = getattr(env, "axis_names", ("state[0]", "state[1]"))[: points.shape[1]]
    learned = learner.values(truth.phi, truth.weights)[:, 0]
    table, text = np.column_stack([points, truth.returns.values[:, 0], learned]), io.StringIO()
    np.savetxt(text, table, "%.5g", ",", header=",".join([*names, "true", "learned"]), comments="")
    return text.getvalue()
