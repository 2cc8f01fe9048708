"""The output folder: checked, and held by one sweep at a time."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from sweep.model.options import Options
from sweep.support.console import say
from sweep.support.errors import ServiceError
from sweep.tracking.location import Location

_LEAST_FREE = 20e6


@contextmanager
def claimed(options: Options) -> Iterator[None]:
    """Lock the output folder and any SQLite store."""
    database = Location.of(options).database
    folders = {options.output, database.parent if database else options.output}
    with ExitStack() as held:
        for folder in sorted(folders):
            try:
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError as error:
                raise ServiceError(f"cannot write to {folder}: {error.strerror}.") from error
            if (free := shutil.disk_usage(folder).free) < _LEAST_FREE:
                raise ServiceError(f"the disk of {folder} is full: {free / 1e6:.1f} MB is free.")
            lock = FileLock(folder / "sweep.lock")
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                say(f"Another sweep is using {folder}; waiting for it to finish.")
                held.enter_context(lock.acquire())
        yield


def in_use(options: Options) -> bool:
    """Whether a sweep is running in the output folder."""
    if not (path := options.output / "sweep.lock").exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except OSError as error:  # a `Timeout` is one
        return isinstance(error, Timeout)
