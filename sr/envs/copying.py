"""Copies of a simulator that share its state but not its luck.

A plain copy repeats every generator that it holds, so copies of one state would all have the same
future. Here each generator is replaced by one that draws from the caller's.
"""

import io
import pickle
import random
import types
import weakref
from typing import Any

import numpy as np

_UNCOPIED = (type, types.FunctionType, types.ModuleType, types.CodeType, weakref.ref, property)


class Constant(dict[Any, Any]):
    """A table that never changes, so that copies can share it."""


class _Random(random.Random):
    """Python's generator, drawing from NumPy's."""

    def __init__(self, source: np.random.Generator) -> None:
        super().__init__(0)
        self.source = source

    def random(self) -> float:
        return self.source.random()

    def getrandbits(self, k: int, /) -> int:
        return int.from_bytes(self.source.bytes(k // 8 + 1)) >> (8 - k % 8)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Random, (self.source,)


class Copier:
    """Copies by pickle, which is many times faster than `copy.deepcopy`.

    Classes, functions and instances of the `constant` types are shared, and not copied.
    """

    def __init__(self, constant: tuple[type, ...] = ()) -> None:
        self._constant = (Constant, *constant)
        self._shared: list[Any] = []
        self._places: dict[int, int] = {}
        self.generator, self._legacy = np.random.default_rng(0), np.random.RandomState(0)
        self._python = _Random(self.generator)

    def lend(self, rng: np.random.Generator) -> None:
        """From now on, all copies draw from `rng`."""
        # The copies hold these very objects, so they are pointed at the new stream in place.
        np.random.Generator.__init__(self.generator, rng.bit_generator)
        np.random.RandomState.__init__(self._legacy, rng.bit_generator)
        self._python.gauss_next = None  # type: ignore[attr-defined]

    def freeze(self, original: Any) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self).dump(original)
        return file.getvalue()

    def thaw(self, frozen: bytes) -> Any:
        """A copy of what this copier froze."""
        return _Unpickler(io.BytesIO(frozen), self._shared).load()

    def place_of(self, part: Any) -> int | None:
        """Where the object that stands for `part` in every copy is kept; None if it is copied."""
        if isinstance(part, np.random.Generator):
            part = self.generator
        elif isinstance(part, np.random.RandomState):
            part = self._legacy
        elif isinstance(part, random.Random):
            part = self._python
        elif isinstance(part, np.random.BitGenerator) or type(part).__name__ == "Generator":
            raise TypeError(f"copies would all draw the same numbers from its {type(part)}")
        elif not isinstance(part, (_UNCOPIED, self._constant)):
            return None
        place = self._places.get(id(part), len(self._shared))
        if place >= len(self._shared) or self._shared[place] is not part:
            place = self._places[id(part)] = len(self._shared)
            self._shared.append(part)
        return place


def _shared(place: int) -> Any:
    """Stands in a pickle for the look-up that `_Unpickler` supplies."""
    raise NotImplementedError


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, copier: Copier) -> None:
        super().__init__(file, protocol=5)
        self._copier = copier

    def reducer_override(self, part: Any) -> Any:
        place = None if part is _shared else self._copier.place_of(part)
        return NotImplemented if place is None else (_shared, (place,))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self._objects = shared

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _shared.__name__):
            return self._objects.__getitem__
        return super().find_class(module, name)
