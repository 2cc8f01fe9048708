"""Every name of numba's that is not public. Check this file when numba is upgraded."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from numba import types
from numba.core import caching
from numba.core.cgutils import alloca_once_value as stack_slot
from numba.core.cgutils import for_range, get_or_insert_function, unpack_tuple
from numba.extending import intrinsic

__all__ = ["for_range", "get_or_insert_function", "stack_slot"]

NO_C_WRAPPER: dict[str, Any] = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER: dict[str, Any] = {"no_cpython_wrapper": True}
# A callee inherits this setting unless it states its own.
COUNTED: dict[str, Any] = {"_nrt": True}
UNCOUNTED: dict[str, Any] = {"_nrt": False}


def procedure(emit: Callable[[Any, list[Any]], None]) -> Callable[..., None]:
    """A function for kernels to call, whose LLVM code `emit(builder, values)` writes.

    An array arrives as the address of its first entry, a whole number as an int64, and any
    other number as a float64.
    """

    def lower(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        values = []
        for kind, value in zip(signature.args[0], unpack_tuple(builder, packed[0]), strict=True):
            if isinstance(kind, types.Array):
                values.append(context.make_array(kind)(context, builder, value).data)
            else:
                wide = types.int64 if isinstance(kind, types.Integer) else types.float64
                values.append(context.cast(builder, value, kind, wide))
        emit(builder, values)

    def typed(_context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), lower

    compiled: Callable[..., None] = intrinsic(typed)
    return compiled


def cache_in(folder: Path, compiled: Any, turn: Callable[[], AbstractContextManager[None]]) -> None:
    """Keep a jitted function's code in `folder`, and load or compile it within `turn()`."""

    class Locator(caching.UserProvidedCacheLocator):
        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> str:
            return folder.name

        @classmethod
        def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Locator:
            return cls(py_func, py_file)

    class Files(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)  # type: ignore[assignment]

    class Cache(caching.FunctionCache):
        _impl_class = Files

        def save_overload(self, sig: Any, data: Any) -> None:
            with suppress(OSError):  # where it cannot write, each process compiles what is missing
                super().save_overload(sig, data)  # type: ignore[no-untyped-call]

    usual = compiled.compile

    def compile_in_turn(signature: Any) -> Any:
        with turn():
            return usual(signature)

    compiled._cache = Cache(compiled.py_func)  # type: ignore[no-untyped-call]
    compiled.compile = compile_in_turn
