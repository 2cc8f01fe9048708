"""The parts that a case chooses for a group, each with the axes of its own parameters."""

import inspect
from annotationlib import Format
from collections.abc import Iterator
from typing import Any, NamedTuple

import sr
from sweep.config.catalogue import Catalogue
from sweep.config.parameters import axes_of, defaults_of
from sweep.config.request import Case
from sweep.model.axes import Axes, Axis, Usual, as_axis
from sweep.model.bundled import bundled
from sweep.model.keys import LEARNER_KEYS
from sweep.model.settings import Settings, flatten, root, within
from sweep.support.errors import BadInput, unknown
from sweep.support.shell import plain_key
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
    return [one for option in found for one in _choices(catalogue, case, group, *option, usual)]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | Axis) else [value]


def _choices(
    catalogue: Catalogue, case: Case, group: str, label: str, content: Settings, usual: Settings
) -> list[Choice]:
    flat, is_bundled = flatten(content), label in bundled(group) or group not in case.given
    own = {name: value for name, value in flat.items() if root(name) != "_suggests_"}
    if not isinstance(target := own.pop("_target_", None), str):
        raise BadInput(f"{group}={label} needs one _target_, such as my_module.MyClass.")
    factory = imported(catalogue.code, f"{group}._target_", target)
    if getattr(sr, name := getattr(factory, "__name__", ""), None) is factory:
        target = f"sr.{name}"  # however it was spelled
    parameters, takes_any = parts.signature(factory)
    shared = parts.SHARED if group == "learner" else {}
    taken = {*parts.SUPPLIED.get(group, ()), *shared, *shared.values()}
    taken -= {"seed"} if group == "features" else set()  # a fixed one keeps the same features
    free = {name: p for name, p in parameters.items() if name not in taken}
    for name in own:
        if not takes_any and root(name) not in {*free, *shared.values()}:
            raise unknown(f"parameter of {target}", name, free)

    # What an environment suggests beats a bundled default, but nothing that the user wrote.
    unset = {name: p for name, p in free.items() if name not in parts.SUPPLIED.get(group, ())}
    named = inspect.signature(factory, annotation_format=Format.STRING).parameters
    redefined = within(usual, group).keys() & named
    ours = target.startswith("sr.") or not redefined
    values = defaults_of(unset) | (own if is_bundled else {})
    values |= {name: value for name, value in within(usual, group).items() if ours and name in free}
    for name, value in _written(case, group, {} if is_bundled else own):
        if root(name) in {*free, *shared.values()} or (takes_any and name not in taken):
            values = {k: v for k, v in values.items() if not k.startswith(f"{name}.")}
            values[name] = value
    for name, parameter in unset.items():
        if parameter.default is parameter.empty and name not in map(root, values):
            raise BadInput(f"{group}={label} needs a value for {group}.{name}.")

    axes: Axes = {group: Axis([str(label)]), f"{group}._target_": Axis([str(target)])}
    for name, key in shared.items():
        if name in parameters and key == "rank" and key not in values:
            axes[key] = Axis([Usual(usual[key])])
        elif name in parameters:
            axes[key] = as_axis(key, values.get(key, usual[key]), LEARNER_KEYS[key])
        values.pop(key, None)
    suggests = within(flat, "_suggests_")
    return [Choice(axes | more, suggests) for more in axes_of(catalogue.code, group, values, free)]


def _written(case: Case, group: str, own: Settings) -> Iterator[tuple[str, Any]]:
    """The user's values for a part, weakest first: by layer, and in one the innermost holds."""
    for key, value in case.given.items():
        if key == group:
            yield from own.items()
        elif root(key) == group:
            name = key.partition(".")[2]
            yield plain_key(name) if group == "learner" else name, value
        elif group == "learner" and key in LEARNER_KEYS:
            yield key, value
    for key in LEARNER_KEYS.keys() & case.typed.keys() if group == "learner" else ():
        yield key, case.typed.get(f"learner.{key}", case.typed[key])
