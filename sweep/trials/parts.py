"""Building a trial's environment, policy, features and learner from their settings.

Settings are flat: `features` holds a label, `features._target_` the class or function to call,
and `features.tilings` one of its arguments. Bundled parts and users' own are treated alike.
"""

import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

Settings: TypeAlias = Mapping[str, Any]

GROUPS = ("env", "policy", "features", "learner")
SUPPLIED = {"policy": {"env"}, "features": {"env"}, "learner": {"n_features", "gamma", "seed"}}
"""Arguments that a part gets from the trial, if its constructor names them."""
SHARED = {"rank": "rank", "lambda_": "lambda", "alpha": "alpha", "buffer": "buffer"}
"""Learners' arguments that have top-level keys."""


class Signature(NamedTuple):
    parameters: dict[str, inspect.Parameter]
    takes_any: bool


@cache
def signature(factory: Any) -> Signature:
    """The arguments that `factory` takes, with those that **kwargs hands to a base class."""
    try:
        listed = inspect.signature(factory, eval_str=True).parameters.values()
    except NameError:  # annotations that exist for type checkers only
        listed = inspect.signature(factory).parameters.values()
    named = {p.name: p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
    base = getattr(factory, "__base__", object)
    if takes_any and base is not object:
        return Signature(signature(base).parameters | named, signature(base).takes_any)
    return Signature(named, takes_any)


def within(settings: Settings, group: str) -> dict[str, Any]:
    """The keys below `group`, without that prefix."""
    prefix = f"{group}."
    return {key.removeprefix(prefix): v for key, v in settings.items() if key.startswith(prefix)}


def build(settings: Settings, group: str, **supplied: Any) -> Any:
    own = within(settings, group)
    arguments = {
        name: build(own, name) if name not in own else own[name]
        for name in dict.fromkeys(key.partition(".")[0] for key in own)
    }
    if "_target_" not in arguments:
        return arguments
    factory = pkgutil.resolve_name(arguments.pop("_target_"))
    wanted = signature(factory).parameters
    return factory(**arguments, **{name: v for name, v in supplied.items() if name in wanted})


class World(NamedTuple):
    """All that a learner learns from."""

    env: Any
    policy: Any
    features: Any


def build_world(settings: Settings) -> World:
    env = build(settings, "env")
    return World(env, build(settings, "policy", env=env), build(settings, "features", env=env))


def build_learner(settings: Settings, n_features: int, seed: int) -> Any:
    shared = {name: settings[key] for name, key in SHARED.items() if key in settings}
    supplied = {"n_features": n_features, "gamma": settings["gamma"], "seed": seed}
    return build(settings, "learner", **supplied, **shared)
