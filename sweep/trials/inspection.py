"""Trying a plan's parts on a few states, so that a misfit is reported before anything starts."""

import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import sr
from sr import protocols
from sr.checks import ParameterError
from sr.sampling import observe
from sweep.model.plan import Kit
from sweep.model.settings import GROUPS, Settings, describe, root
from sweep.model.trial import NUMERICS, Config, Trial
from sweep.support import machine
from sweep.support.console import say
from sweep.support.errors import BadInput, located
from sweep.support.shell import spell
from sweep.trials import cost, parts, recorded
from sweep.trials.sources import Snapshot
from sweep.trials.worlds import require_same, world_of

_PROTOCOLS = {
    "env": protocols.Environment,
    "policy": protocols.Policy,
    "features": protocols.Features,
    "learner": protocols.Learner,
}
_STATES = 5


class _Seen(NamedTuple):
    """What trying an environment, a policy and a feature map together showed."""

    phi: Any  # of a few states
    n_features: int
    source: dict[str, str]
    seeded: bool
    fingerprint: Any
    endless: bool


class Inspector:
    """Turns settings into configurations, and packs the kit that they need. Enter `code` first."""

    def __init__(self, code: Snapshot, local: bool, with_actions: bool) -> None:
        self._with_actions = with_actions
        self.code, self.kit = code, Kit(code.sources)
        self._memory = machine.memory() if local else np.inf
        self._env: tuple[str, Any] = "", None  # only the latest: a large map is large
        self._worlds: dict[str, _Seen] = {}
        self._learners: dict[str, str] = {}
        self._recordings: dict[str, Any] = {}
        self.data_folders: list[str] = []

    def suited_to(self, settings: Settings) -> dict[str, Any]:
        """Defaults that depend on the environment."""
        if "data" in settings:
            return _suited_to_recording(self.recording(settings))
        env = self._checked_env(settings)
        if hasattr(env, "n_states"):
            return {"policy": "random", "features": "one_hot"}
        suited = {"policy": "pumping" if len(env.low) > 1 else "random", "features": "tiles"}
        return suited | ({"features.tiles": 4} if len(env.low) > 3 else {})

    def count_features(self, settings: Settings) -> int:
        return self._world(settings).n_features

    def config(self, settings: Settings) -> Config:
        seen, own = self._world(settings), self._learner(settings)
        source = seen.source | ({"learner": own} if own else {})
        frames = len(self.recording(settings)) if "data" in settings else 0
        config = Config(settings, source, n := seen.n_features, NUMERICS, seen.seeded, frames)
        if settings["gamma"] == 1 and seen.endless:
            raise BadInput("gamma=1 is not allowed where episodes never end: use a number below 1.")
        if settings.get("rank", 0) > n:
            raise BadInput(
                f"rank={settings['rank']} is not allowed: use a whole number from 1 to {n:,}, "
                "the number of features."
            )
        self._require_memory(cost.memory(config), describe(settings, ["learner", "rank"]), n)
        if (world := config.world_id) not in self.kit.truth_bytes:
            sizes = settings["truth.states"], settings["truth.rewards"]
            self._require_memory(needed := sr.truth_bytes(seen.phi, *sizes), "the ground truth", n)
            self.kit.truth_bytes[world] = needed
            if seen.fingerprint is not None:
                self.kit.fingerprints[world] = seen.fingerprint
        return config

    def _require_memory(self, needed: float, what: str, n: int) -> None:
        if needed > self._memory:
            raise BadInput(
                f"{what} with n={n:,} features needs about {needed / 1e9:,.1f} GB of memory, and "
                f"there is {self._memory / 1e9:.1f} GB. Use fewer features or truth.states, "
                "learner=deferred with a low rank, or a cluster."
            )

    def _checked_env(self, settings: Settings) -> Any:
        if (key := _key(settings, "env")) != self._env[0]:
            with _blame(settings, "env"):
                self.code.digest_of(settings, "env")
                self._env = key, _tried_env(parts.build(settings, "env"))
        return self._env[1]

    def recording(self, settings: Settings) -> Any:
        if (key := _key(settings, "data")) not in self._recordings:
            path = recorded.find(settings["data"], [".", *self.code.path[len(sys.path) :]])
            if path is None:
                raise BadInput(f"data={settings['data']} is not allowed: there is no such file.")
            recording = self._recordings[key] = recorded.read(settings, path)
            self.kit.recordings[recording.digest] = recording
            self.data_folders.append(
                str(Path.cwd() if Path(settings["data"]) == path else path.parent)
            )
            say(f"{settings['data']}: {recording.describe()}.")
        return self._recordings[key]

    def _world(self, settings: Settings) -> _Seen:
        horizon = ["gamma"] * ("data" in settings)  # which a recording must be long enough for
        if (key := _key(settings, "data", *horizon, *GROUPS[:3])) not in self._worlds:
            self._worlds[key] = self._try_world(settings)
        return self._worlds[key]

    def _try_world(self, settings: Settings) -> _Seen:
        source = {}
        if "data" in settings:
            env = self.recording(settings)
            try:
                sr.Folds(env, settings["gamma"], settings["data.folds"])
            except ValueError as error:
                raise recorded.refusal(settings, error) from error
            states, source["data"] = env.states[np.arange(_STATES) % len(env)], env.digest
        else:
            env = self._checked_env(settings)
            states = observe(env, env.reset(_STATES, np.random.default_rng(0)))
            with _blame(settings, "policy"):
                self.code.digest_of(settings, "policy")
                _try_policy(parts.build(settings, "policy", env=env), env, states)
        with _blame(settings, "features"):
            self.code.digest_of(settings, "features")
            features = _required(parts.build(settings, "features", env=env, seed=0), "features")
            _require_shape("φ", phi := features(states), (_STATES, features.n_features))
            if _share_memory(phi, features(states.copy())):
                raise ValueError("it writes over the array that it returned before: return a copy")
        own = {g: code for g in GROUPS[:3] if (code := self.code.digest_of(settings, g))}
        fingerprint = None
        if own or settings.get("env._target_") == "sr.Gym":
            trial = Trial(Config(settings, source, 0), 0)
            with _blame(settings, next(iter(own), "env")):
                fingerprint, again = (world_of(trial, self.kit).fingerprint() for _ in range(2))
                require_same(fingerprint, again)
        endless = isinstance(env, sr.Tabular) and not env.terminal.any()
        by_seed = "data" in settings or parts.takes_seed(settings)
        n = int(features.n_features * (env.n_actions if self._with_actions else 1))
        return _Seen(phi, n, source | own, by_seed, fingerprint, endless)

    def _learner(self, settings: Settings) -> str:
        """Checks the class only: an instance may not fit in this machine's memory."""
        if (key := _key(settings, "learner")) not in self._learners:
            with _blame(settings, "learner"):
                self._learners[key] = self.code.digest_of(settings, "learner")
                if isinstance(factory := parts.factory_of(settings, "learner"), type):
                    _required(factory, "learner")
        return self._learners[key]


def _suited_to_recording(recording: Any) -> dict[str, Any]:
    suited = {"steps": len(recording), "features": "rbf"}
    if len(recording.low) > 3:
        return suited | {"features": "tiles", "features.tiles": 4}
    if (
        len(recording.low) == 1
        and not (recording.states % 1).any()
        and np.ptp(recording.states) < 2_000
    ):
        return suited | {"features": "one_hot", "features.bins": int(np.ptp(recording.states)) + 1}
    return suited


def imported(code: Snapshot, key: str, target: str) -> Any:
    if target.startswith("__main__"):
        raise BadInput(f"{key}={target} is not allowed: workers must import it from a .py file.")
    try:
        code.take(target.rpartition(".")[0])
        with warnings.catch_warnings(action="ignore"):  # a notebook may have imported it before
            factory = pkgutil.resolve_name(target)
    except Exception as error:  # importing runs the user's code
        raise BadInput(
            f"{key}={target} cannot be imported: {located(error)}. Modules are found in the "
            "working folder, beside the YAML file and among installed packages."
        ) from error
    if not callable(factory):
        raise BadInput(f"{key}={target} is not allowed: use a class or a function.")
    return factory


def _share_memory(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, np.ndarray) and np.shares_memory(one, other))


def _key(settings: Settings, *groups: str) -> str:
    return repr([item for item in settings.items() if root(item[0]) in groups])


@contextmanager
def _blame(settings: Settings, group: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # the user's own code may raise anything
        if isinstance(cause := error.__cause__ or error, ParameterError):
            setting = f"{group}.{cause.name}={spell(cause.value)}"
            raise BadInput(f"{setting} is not allowed: use {cause.allowed}.") from error
        raise BadInput(f"{group}={settings[group]} does not work: {located(error)}.") from error


def _required(part: Any, group: str) -> Any:
    if missing := protocols.missing_members(part, _PROTOCOLS[group]):
        raise ValueError(
            f"it lacks {', '.join(missing)} (see sr.protocols.{_PROTOCOLS[group].__name__})"
        )
    return part


def _require_shape(what: str, result: Any, shape: tuple[int, ...]) -> None:
    if np.shape(result) != shape:
        raise ValueError(f"for {_STATES} states {what} has shape {np.shape(result)}, not {shape}")


def _tried_env(env: Any) -> Any:
    _required(env, "env")
    if not (hasattr(env, "n_states") or (hasattr(env, "low") and hasattr(env, "high"))):
        raise ValueError("it lacks n_states, or low and high (see sr.protocols.Environment)")
    shape = (_STATES,) if hasattr(env, "n_states") else (_STATES, len(env.low))
    states = env.reset(_STATES, rng := np.random.default_rng(0))
    _require_shape("what reset returns", observe(env, states), shape)
    states, rewards, ended, *_ = env.step(states, np.zeros(_STATES, int), rng)
    _require_shape("the next state", observe(env, states), shape)
    _require_shape("the reward", rewards, (_STATES,))
    _require_shape("terminated", ended, (_STATES,))
    return env


def _try_policy(policy: Any, env: Any, states: Any) -> None:
    chances = _required(policy, "policy").probabilities(states)
    _require_shape("probabilities", chances, (_STATES, env.n_actions))
    if not np.allclose(np.sum(chances, axis=1), 1):
        raise ValueError("its probabilities do not sum to 1")
