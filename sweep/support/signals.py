"""Turning SIGINT and SIGTERM into `Stopped`, at a moment when nothing can be lost."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sweep.support.errors import Stopped

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_PATIENCE, _AFTER_SECOND = 10.0, 1.5  # seconds for the clean-up


class Signals:
    """While entered, a signal raises `Stopped`. One that follows at once is the same request."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._held, self._since = False, 0.0
        self._usable = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Signals:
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
        if self.received is None or time.monotonic() - self._since > 2 * _AFTER_SECOND:
            self.received, self._since = number, time.monotonic()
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


def stop_on_signals() -> None:
    """For a command: raise `Stopped`, and end the process soon after whatever becomes of that.

    A library can swallow the exception, or wait in C where no handler runs. Python still writes
    each signal to its wake-up socket, which a thread watches.
    """

    def stop(number: int, _frame: object) -> None:
        raise Stopped(number)

    for number in _SIGNALS:
        signal.signal(number, stop)
    ends = socket.socketpair()
    ends[1].setblocking(False)
    signal.set_wakeup_fd(ends[1].fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=ends, daemon=True).start()


def _watch(heard: socket.socket, _kept_open: socket.socket) -> None:
    while (number := heard.recv(1)[0]) not in _SIGNALS:
        pass
    heard.settimeout(_PATIENCE)
    with suppress(TimeoutError):
        heard.recv(1)
        time.sleep(_AFTER_SECOND)
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os.write(2, f"{Stopped(number)}\n".encode())
    os._exit(128 + number)
