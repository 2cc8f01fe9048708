"""The options of a group, each with the axes of its own parameters."""

import inspect
import itertools
import math
import pkgutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sr
from sweep.config.request import Request, defaults, flatten, read_beside_code
from sweep.config.syntax import bundled, composed
from sweep.model.keys import LEARNER_KEYS, Axis, Kind, as_axis
from sweep.support.errors import BadInput, located, unknown
from sweep.support.shell import spell
from sweep.trials import parts, sources

Axes = dict[str, Axis]


def size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def points(axes: Axes) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))


@dataclass(frozen=True)
class Choice:
    axes: Axes  # the label, the target and every parameter
    suggests: dict[str, Any]  # other keys' defaults that suit this environment
    sources: dict[str, sources.Source]


def choices(request: Request, group: str, fallback: dict[str, Any]) -> list[Choice]:
    """`fallback` holds defaults for what the request leaves open."""
    named = request.given.get(group, defaults()[group])
    if named is None and defaults()[group] is None:  # the environment decides
        named = fallback[group]
    if not named:
        raise BadInput(f"{group}=[] is an empty axis: use {', '.join(bundled(group))}.")
    return [
        _choice(group, label, content, fallback, request.given)
        for name in _listed(named)
        for label, content in _look_up(group, name, _listed(request.in_file.get(group)))
    ]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | Axis) else [value]


def _look_up(group: str, name: Any, in_file: list[Any]) -> list[tuple[str, dict[str, Any]]]:
    if isinstance(name, dict):
        return [(str(name.get("_target_")), name)]
    name = str(name)
    if name in bundled(group):
        return [(name, composed(group, name))]
    if name.endswith((".yaml", ".yml")):
        return [(name, read_beside_code(Path(name).expanduser()))]
    if "." not in name:
        raise unknown(group, name, [*bundled(group), "a YAML file", "your own module.Class"])
    inline = [part for part in in_file if isinstance(part, dict) and part.get("_target_") == name]
    return [(name, part) for part in inline or [{"_target_": name}]]


def _choice(
    group: str, label: str, content: dict[str, Any], fallback: dict[str, Any], given: dict[str, Any]
) -> Choice:
    own = flatten({name: value for name, value in content.items() if name != "_suggests_"}, "")
    target = own.pop("_target_", None)
    if not isinstance(target, str):
        raise BadInput(f"{group}={label} needs one _target_, such as my_module.MyClass.")
    factory = _resolve(f"{group}._target_", target)
    if getattr(sr, name := getattr(factory, "__name__", ""), None) is factory:
        target = f"sr.{name}"  # however it was spelled
    parameters, takes_any = parts.signature(factory)
    supplied = parts.SUPPLIED.get(group, set())
    shared = parts.SHARED if group == "learner" else {}

    axes: Axes = {group: Axis([label]), f"{group}._target_": Axis([target])}
    for name, key in shared.items():
        inline = own.pop(key, defaults()[key])
        if name in parameters:
            chosen = given.get(f"{group}.{name}", given.get(key, inline))
            axes[key] = as_axis(key, chosen, LEARNER_KEYS[key])

    free = {name: p for name, p in parameters.items() if name not in {*supplied, *shared}}
    for name in own:
        if not takes_any and name.partition(".")[0] not in free:
            raise unknown(f"parameter of {target}", name, free)
    values = {name: p.default for name, p in free.items() if _is_plain(p.default)}
    values = {name: Axis([value]) for name, value in values.items()} | own
    for name, value in (parts.within(fallback, group) | parts.within(given, group)).items():
        if name.partition(".")[0] in free or (takes_any and name not in {*supplied, *shared}):
            values[name] = value
    for name, parameter in free.items():
        if any(key.startswith(f"{name}.") for key in values):
            values.pop(name, None)
        elif name not in values and parameter.default is parameter.empty:
            raise BadInput(f"{group}={label} needs a value for {group}.{name}.")
    for name, value in values.items():
        axes[f"{group}.{name}"] = as_axis(f"{group}.{name}", value, _kind(free.get(name)))

    targets = {key: axis for key, axis in axes.items() if key.endswith("._target_")}
    return Choice(axes, flatten(content.get("_suggests_", {})), _sources(targets))


def _resolve(key: str, target: str) -> Any:
    if target.startswith("__main__"):
        raise BadInput(f"{key}={target} is not allowed: workers must import it from a .py file.")
    try:
        factory = pkgutil.resolve_name(target)
    except Exception as error:  # importing runs the user's code
        raise BadInput(
            f"{key}={target} cannot be imported: {located(error)}. Modules are found in the "
            "working folder, beside the YAML file and among installed packages."
        ) from error
    if not callable(factory):
        raise BadInput(f"{key}={target} is not allowed: use a class or a function.")
    return factory


def _sources(targets: Axes) -> dict[str, sources.Source]:
    found: dict[str, sources.Source] = {}
    for key, axis in targets.items():
        for target in axis:
            named = target.rpartition(".")[0]
            for module in (named, getattr(_resolve(key, target), "__module__", named)):
                found |= sources.collect(module)
    return found


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def _kind(parameter: inspect.Parameter | None) -> Kind:
    annotation = parameter.annotation if parameter else inspect.Parameter.empty
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return Kind(Any, "a finite number, text, true or false")
    words = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
    return Kind(annotation, words.get(annotation, inspect.formatannotation(annotation)))


def check_all_used(request: Request, used: Iterable[str]) -> None:
    """Refuse a parameter that none of the chosen parts takes."""
    known = {key for key in used if not key.endswith("_target_") or key in request.given}
    known |= {f"learner.{name}" for name, key in parts.SHARED.items() if key in known}
    for key, value in request.given.items():
        group, _, parameter = key.partition(".")
        if group in parts.GROUPS and parameter and key not in known:
            siblings = [name for name in known if name.partition(".")[0] == group]
            raise unknown(f"key for the chosen {group}", key, siblings, spell(value)[:80])
