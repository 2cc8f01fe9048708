"""Building a trial's environment, policy, features and learner from their settings.

Bundled parts and users' own are treated alike.
"""

import copy
import inspect
from annotationlib import Format
from functools import lru_cache
from typing import Any, NamedTuple

from hydra.utils import get_object, instantiate

from sweep.model.annotations import as_annotated
from sweep.model.settings import Settings, nested, within

SUPPLIED = {
    "policy": {"env"},
    "features": {"env", "seed"},
    "learner": {"n_features", "gamma", "seed"},
}
"""Arguments that a part gets from the trial, if its constructor names them."""
SHARED = {name: name.rstrip("_") for name in ("rank", "lambda_", "alpha", "buffer", "half_life")}
"""Learners' arguments that have top-level keys."""


class Signature(NamedTuple):
    parameters: dict[str, inspect.Parameter]
    takes_any: bool


def signature(factory: Any) -> Signature:
    """The arguments that `factory` takes, with those that **kwargs hands to a base class."""
    try:
        listed = inspect.signature(factory, eval_str=True).parameters.values()
    except (NameError, AttributeError, TypeError) as error:  # annotations for type checkers only
        form = Format.FORWARDREF if isinstance(error, NameError) else Format.STRING
        listed = inspect.signature(factory, annotation_format=form).parameters.values()
    named = {p.name: p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
    base = getattr(factory, "__base__", object)
    if takes_any and base is not object:
        return Signature(signature(base).parameters | named, signature(base).takes_any)
    return Signature(named, takes_any)


def factory_of(settings: Settings, group: str) -> Any:
    return get_object(settings[f"{group}._target_"])


def _typed(arguments: Settings, named: dict[str, inspect.Parameter]) -> dict[str, Any]:
    """A part's arguments, and those of the parts inside it, as their annotations have them."""
    return {name: as_annotated(_inner(v), named.get(name)) for name, v in arguments.items()}


def _inner(value: Any) -> Any:
    if isinstance(value, list):
        return [_inner(item) if isinstance(item, dict) else item for item in value]
    if isinstance(value, dict) and "_target_" in value:
        return _typed(value, signature(get_object(value["_target_"])).parameters)
    return value


@lru_cache(maxsize=64)
def _constructor(target: str, _version: type) -> Any:
    """Hydra takes longer over this than a short trial takes to run."""
    return instantiate({"_target_": target}, _partial_=True)


def build(settings: Settings, group: str, **supplied: Any) -> Any:
    """The part, given whichever of the `supplied` arguments it takes."""
    factory = factory_of(settings, group)
    wanted = signature(factory).parameters
    own = _typed(nested(within(settings, group)), wanted)
    # Plain values go round OmegaConf, which is slow on a large matrix and would read "${" in text.
    parts = {name: v for name, v in own.items() if "'_target_'" in repr({name: v})}
    plain = {name: copy.deepcopy(value) for name, value in own.items() if name not in parts}
    make = (
        _constructor(own["_target_"], factory)
        if isinstance(factory, type) and len(parts) == 1
        else instantiate(parts, _partial_=True, _convert_="all")
    )
    return make(**{name: v for name, v in supplied.items() if name in wanted} | plain)


def build_learner(settings: Settings, n_features: int, seed: int) -> Any:
    shared = {name: settings[key] for name, key in SHARED.items() if key in settings}
    return build(
        settings, "learner", n_features=n_features, gamma=settings["gamma"], seed=seed, **shared
    )


def takes_seed(settings: Settings) -> bool:
    """Whether the features are drawn anew for each seed."""
    named = signature(factory_of(settings, "features")).parameters
    return "seed" in named and "features.seed" not in settings
