"""Checks on the numbers that users give to constructors."""

import math
from numbers import Integral


class ParameterError(ValueError):
    """A parameter is outside what is allowed."""

    def __init__(self, name: str, value: object, allowed: str) -> None:
        super().__init__(name, value, allowed)
        self.name, self.value, self.allowed = name, value, allowed

    def __str__(self) -> str:
        return f"{self.name}={self.value!r} is not allowed: use {self.allowed}"


def fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ParameterError(name, value, "a number from 0 to 1")
    return float(value)


def positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ParameterError(name, value, "a finite number above 0")
    return float(value)


def count(name: str, value: int, least: int = 1, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or not least <= value <= most:
        bound = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise ParameterError(name, value, f"a whole number {bound}")
    return int(value)
