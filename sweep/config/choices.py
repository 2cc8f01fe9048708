"""The parts that a case chooses for a group, each with the axes of its own parameters."""

import inspect
import math
from typing import Any, NamedTuple

import sr
from sweep.config.catalogue import Catalogue
from sweep.config.request import Case
from sweep.model.axes import Axes, Axis, Usual, as_axis
from sweep.model.bundled import bundled
from sweep.model.keys import ANYTHING, LEARNER_KEYS, Kind
from sweep.model.settings import Settings, flatten, root, within
from sweep.support.errors import BadInput, unknown
from sweep.trials import parts
from sweep.trials.inspection import imported


class Choice(NamedTuple):
    axes: Axes  # the label, the target and every parameter
    suggests: dict[str, Any]  # other keys' defaults that suit this environment


def choices(catalogue: Catalogue, case: Case, group: str, usual: Settings) -> list[Choice]:
    """`usual` holds defaults for what the case leaves open."""
    named = case.given.get(group, usual[group])
    if named is None and catalogue.defaults[group] is None:  # the environment decides
        named = usual[group]
    if not named:
        raise BadInput(f"{group}=[] is an empty axis: use {', '.join(bundled(group))}.")
    found = []
    inline = [part for part in _listed(case.filed.get(group)) if isinstance(part, dict)]
    for name in _listed(named):
        if isinstance(name, dict):
            found.append((str(name.get("_target_")), name))
        elif "." in str(name) and not str(name).endswith((".yaml", ".yml")):
            filed = [part for part in inline if part.get("_target_") == name]
            found += [(name, part) for part in filed or [{"_target_": name}]]
        else:
            found.append((str(name), catalogue.option(group, str(name))))
    return [_choice(catalogue, case, group, *option, usual) for option in found]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | Axis) else [value]


def _choice(
    catalogue: Catalogue, case: Case, group: str, label: str, content: Settings, usual: Settings
) -> Choice:
    flat = flatten(content)
    own = {name: value for name, value in flat.items() if root(name) != "_suggests_"}
    if not isinstance(target := own.pop("_target_", None), str):
        raise BadInput(f"{group}={label} needs one _target_, such as my_module.MyClass.")
    factory = imported(catalogue.code, f"{group}._target_", target)
    if getattr(sr, name := getattr(factory, "__name__", ""), None) is factory:
        target = f"sr.{name}"  # however it was spelled
    parameters, takes_any = parts.signature(factory)
    shared = parts.SHARED if group == "learner" else {}

    axes: Axes = {group: Axis([label]), f"{group}._target_": Axis([target])}
    for name, key in shared.items():
        inner, outer = [f"{group}.{name}", f"{group}.{key}"], [key]
        places = [
            (case.typed, inner + outer),
            (case.filed, inner),
            (own, outer),
            (case.filed, outer),
        ]
        chosen = [layer[k] for layer, keys in places for k in keys if k in layer]
        own.pop(key, None)
        if name in parameters and not chosen and key == "rank":
            axes[key] = Axis([Usual(usual[key])])
        elif name in parameters:
            axes[key] = as_axis(key, (*chosen, usual[key])[0], LEARNER_KEYS[key])

    taken = {*parts.SUPPLIED.get(group, ()), *shared, *shared.values()}
    taken -= {"seed"} if group == "features" else set()  # a fixed one keeps the same features
    free = {name: p for name, p in parameters.items() if name not in taken}
    for name in own:
        if not takes_any and root(name) not in free:
            raise unknown(f"parameter of {target}", name, free)
    unset = {name: p for name, p in free.items() if name not in parts.SUPPLIED.get(group, ())}
    values: dict[str, Any] = {
        name: Axis([p.default]) for name, p in unset.items() if _is_plain(p.default)
    }
    # What an environment suggests beats a bundled default, but nothing that the user wrote.
    redefined = within(usual, group).keys() & inspect.signature(factory).parameters
    ours = target.startswith("sr.") or not redefined
    suggested = {k: v for k, v in within(usual, group).items() if ours and k in free}
    values |= own | suggested if label in bundled(group) else suggested | own
    for name, value in within(case.given, group).items():
        if root(name) in free or (takes_any and name not in taken):
            values[name] = value
    for name, parameter in unset.items():
        if within(values, name):
            values.pop(name, None)
        elif name not in values and parameter.default is parameter.empty:
            raise BadInput(f"{group}={label} needs a value for {group}.{name}.")
    for name, value in values.items():
        owner, _, last = name.rpartition(".")
        if owner and isinstance(part := values.get(f"{owner}._target_"), str):
            described = parts.signature(imported(catalogue.code, f"{group}.{owner}", part))[0]
        else:
            described = {} if owner else free
        axes[f"{group}.{name}"] = as_axis(f"{group}.{name}", value, _kind(described.get(last)))
    return Choice(axes, within(flat, "_suggests_"))


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def _kind(parameter: inspect.Parameter | None) -> Kind:
    annotation = parameter.annotation if parameter else inspect.Parameter.empty
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        is_text = parameter and isinstance(parameter.default, str)
        return ANYTHING._replace(type=str | float | None) if is_text else ANYTHING
    words = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
    allowed = words.get(annotation, inspect.formatannotation(annotation))
    return Kind(annotation, allowed, annotation in (int, int | None))
