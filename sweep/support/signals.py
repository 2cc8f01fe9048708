"""Turning SIGINT and SIGTERM into `Stopped`, at a moment when nothing can be lost."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sweep.support.errors import Stopped

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Signals:
    """While entered, the first signal raises `Stopped` and later ones let the clean-up finish."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._held = False
        self._usable = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> "Signals":
        self._before = {number: signal.getsignal(number) for number in _SIGNALS}
        self._report, sys.unraisablehook = sys.unraisablehook, self._unraisable
        self.install()
        return self

    def __exit__(self, *_: object) -> None:
        sys.unraisablehook = self._report
        for number, handler in self._before.items():
            if self._usable and handler is not None:
                signal.signal(number, handler)

    def install(self) -> None:
        """Call this again after `ray.init`, which takes SIGTERM for itself."""
        for number in _SIGNALS if self._usable else ():
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: Any) -> None:
        if self.received is None:
            self.received = number
            if not self._held:
                self.check()

    def _unraisable(self, event: Any) -> None:
        """`Stopped` cannot leave a fork hook or a `__del__`, but `check` will raise it again."""
        if event.exc_type is not Stopped:
            self._report(event)

    def check(self) -> None:
        if self.received is not None:
            raise Stopped(self.received)

    @contextmanager
    def held(self) -> Iterator[None]:
        """In here only `check` raises."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
        self.check()
