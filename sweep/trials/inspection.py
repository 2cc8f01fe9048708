"""Trying a plan's parts on a few states, so that a misfit is reported before anything starts."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sr import protocols
from sr.checks import ParameterError
from sr.envs.tabular import Tabular
from sr.sampling import observe
from sweep.support.errors import BadInput, located
from sweep.support.shell import spell
from sweep.trials import parts
from sweep.trials.parts import Settings

_PROTOCOLS = {
    "env": protocols.Environment,
    "policy": protocols.Policy,
    "features": protocols.Features,
    "learner": protocols.Learner,
}
_STATES = 5


@contextmanager
def _blame(settings: Settings, group: str) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        setting = f"{group}.{error.name}={spell(error.value)}"
        raise BadInput(f"{setting} is not allowed: use {error.allowed}.") from error
    except Exception as error:  # the user's own code may raise anything
        raise BadInput(f"{group}={settings[group]} does not work: {located(error)}.") from error


def _require(part: Any, group: str) -> None:
    if missing := protocols.missing_members(part, _PROTOCOLS[group]):
        raise ValueError(
            f"it lacks {', '.join(missing)} (see sr.protocols.{_PROTOCOLS[group].__name__})"
        )


def _require_shape(what: str, result: Any, shape: tuple[int, ...]) -> None:
    if np.shape(result) != shape:
        raise ValueError(f"for {_STATES} states {what} has shape {np.shape(result)}, not {shape}")


def _some_states(env: Any) -> Any:
    return observe(env, env.reset(_STATES, np.random.default_rng(0)))


def checked_env(settings: Settings) -> Any:
    with _blame(settings, "env"):
        env, rng = parts.build(settings, "env"), np.random.default_rng(0)
        _require(env, "env")
        if not (hasattr(env, "n_states") or (hasattr(env, "low") and hasattr(env, "high"))):
            raise ValueError("it lacks n_states, or low and high (see sr.protocols.Environment)")
        shape = (_STATES,) if hasattr(env, "n_states") else (_STATES, len(env.low))
        _require_shape("what reset returns", _some_states(env), shape)
        states, rewards, ended = env.step(env.reset(_STATES, rng), np.zeros(_STATES, int), rng)
        _require_shape("the next state", observe(env, states), shape)
        _require_shape("the reward", rewards, (_STATES,))
        _require_shape("terminated", ended, (_STATES,))
    return env


def check_policy(settings: Settings, env: Any, undiscounted: bool) -> None:
    with _blame(settings, "policy"):
        policy = parts.build(settings, "policy", env=env)
        _require(policy, "policy")
        chances = policy.probabilities(_some_states(env))
        _require_shape("probabilities", chances, (_STATES, env.n_actions))
        if not np.allclose(np.sum(chances, axis=1), 1):
            raise ValueError("its probabilities do not sum to 1")
    if undiscounted and isinstance(env, Tabular) and not env.terminal.any():
        raise BadInput("gamma=1 is not allowed where episodes never end: use a number below 1.")


def count_features(settings: Settings, env: Any) -> int:
    with _blame(settings, "features"):
        features = parts.build(settings, "features", env=env)
        _require(features, "features")
        _require_shape("φ", features(_some_states(env)), (_STATES, features.n_features))
    return int(features.n_features)


def check_learner(settings: Settings) -> None:
    """The class only: an instance may not fit in this machine's memory."""
    factory = pkgutil.resolve_name(settings["learner._target_"])
    if isinstance(factory, type):
        with _blame(settings, "learner"):
            _require(factory, "learner")
