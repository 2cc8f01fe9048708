"""A part's parameters as axes, typed by its constructor's annotations."""

import inspect
import math
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from sweep.model.annotations import kind_of
from sweep.model.axes import Axes, Axis, as_axis
from sweep.model.keys import Kind, Quoted
from sweep.model.settings import flatten
from sweep.trials import parts
from sweep.trials.inspection import imported
from sweep.trials.sources import Snapshot

Parameters = Mapping[str, inspect.Parameter]


def defaults_of(parameters: Parameters) -> dict[str, Any]:
    """Those that can be stored, so that a trial's settings do not depend on leaving them out."""
    return {
        name: Axis([Quoted(p.default) if isinstance(p.default, str) else p.default])
        for name, p in parameters.items()
        if _is_plain(p.default)
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str)


def axes_of(code: Snapshot, group: str, values: dict[str, Any], free: Parameters) -> Iterator[Axes]:
    """One for each choice among the parts inside it, which have parameters of their own."""

    def kind(name: str) -> Kind:
        owner, _, last = name.rpartition(".")
        if owner and isinstance(target := values.get(f"{owner}._target_"), str):
            return kind_of(parts.signature(imported(code, f"{group}.{owner}", target))[0].get(last))
        of_texts = owner and typing.get_args(kind(owner).type) == (str, str)
        return Kind(str, "text") if of_texts else kind_of(free.get(name))

    for name, value in values.items():
        listed = isinstance(value, list | Axis) and any(isinstance(x, dict) for x in value)
        if listed and not any(word in repr(kind(name).type) for word in ("list", "Sequence")):
            rest = {key: other for key, other in values.items() if key != name}
            for one in value:
                yield from axes_of(code, group, flatten({name: one}) | rest, free)
            return
    leaves = (name for name in values if not any(k.startswith(f"{name}.") for k in values))
    yield {f"{group}.{n}": as_axis(f"{group}.{n}", values[n], kind(n)) for n in leaves}
