"""What the annotation of a part's parameter asks for."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import InitVar
from functools import reduce
from operator import or_
from typing import Any, TypeAliasType, Union, get_args, get_origin

import numpy as np
from pydantic import ValidationError
from pydantic.errors import PydanticUserError

from sweep.model.keys import ANYTHING, Kind, adapter_for, optional

_WORDS = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
_SCALARS = {np.integer: int, np.floating: float, np.bool_: bool}


def _members(annotation: Any) -> list[Any]:
    """The types that it allows, without aliases, `InitVar` or NumPy's names for numbers."""
    if isinstance(annotation, InitVar):
        return _members(annotation.type)
    if isinstance(annotation, TypeAliasType):
        return _members(annotation.__value__)
    if get_origin(annotation) is Union:
        return [member for one in get_args(annotation) for member in _members(one)]
    kin = getattr(annotation, "__mro__", ())
    return [next((plain for own, plain in _SCALARS.items() if own in kin), annotation)]


def _checkable(parameter: inspect.Parameter | None) -> Any:
    """Its type; None if that is missing, cannot be resolved or allows anything."""
    annotation = parameter.annotation if parameter else inspect.Parameter.empty
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return None
    with warnings.catch_warnings(action="ignore"), suppress(NameError, PydanticUserError):
        annotation = reduce(or_, _members(annotation))
        try:
            adapter_for(annotation).validate_python(object())
        except ValidationError:
            return None if "ForwardRef(" in repr(annotation) else annotation
    return None


def kind_of(parameter: inspect.Parameter | None) -> Kind:
    if parameter is None or (annotation := _checkable(parameter)) is None:
        return ANYTHING._replace(wordy=bool(parameter and isinstance(parameter.default, str)))
    members = [member for member in _members(annotation) if member is not type(None)]
    allowed = _WORDS.get(annotation, inspect.formatannotation(annotation))
    kind = Kind(annotation, allowed, members == [int], mixed=str in members and len(members) > 1)
    return optional(kind) if parameter.default is None else kind


def as_annotated(value: Any, parameter: inspect.Parameter | None) -> Any:
    """A setting is stored as JSON, so this makes it the enum, tuple or path that it stands for."""
    if isinstance(value, dict) or (annotation := _checkable(parameter)) is None:
        return value
    with suppress(ValidationError):
        typed = adapter_for(annotation).validate_python(value)
        return value if isinstance(typed, Iterator) else typed  # which could be read only once
    return value
