"""Finished results on their way to MLflow.

Each is a line in a file from the moment it arrives until the store has all of it. So workers never
wait for MLflow, and neither an outage, a kill nor a power cut loses a result.
"""

import json
import queue
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.model.options import Options
from sweep.model.settings import digest
from sweep.support.background import in_background
from sweep.support.console import say
from sweep.support.errors import ServiceError
from sweep.support.files import replacing
from sweep.support.redaction import redact
from sweep.tracking.records import Record, Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

Stored = Callable[[Record, Run | None], None]
_BATCH = 1_000  # records in a transaction, give or take a file
_KEPT = 8  # files that need not be read back; in an outage the rest wait on disk alone
_GATHER = 0.3  # seconds for more records to arrive


class Outbox:
    def __init__(self, options: Options) -> None:
        destination = digest(redact(options.tracking_uri or ""), options.experiment)
        self._folder = options.output / "outbox" / destination
        self._queue: queue.SimpleQueue[Path | None] = queue.SimpleQueue()
        self._at_hand: dict[Path, list[Record]] = {}
        self._sender: Future[None] | None = None
        self._closing, self._abandoned = threading.Event(), threading.Event()

    def left_over(self) -> set[tuple[str, int]]:
        """The keys of the results that are not stored yet."""
        lines = (line for path in self._folder.glob("*.json") for line in _lines(path))
        tags = (r.tags for r in map(_parsed, lines) if r and r.status == "FINISHED")
        return {(t["config"], int(t["seed"])) for t in tags}

    def recover(self, store: Store, stored: Stored) -> None:
        """Store what an earlier sweep could not."""
        for draft in self._folder.glob("*.new"):
            draft.unlink()
        for path in sorted(self._folder.glob("*.json")):
            self._store(store, self._read(path), stored, again=True)
            path.unlink(missing_ok=True)

    def open(self, store: Store, stored: Stored) -> None:
        if not self._sender:
            self._closing.clear()
            self._sender = in_background(lambda: self._send(store, stored))

    def put(self, records: Sequence[Record]) -> None:
        if records:
            path = _save(self._folder, records[0].token, map(_line, records))
            if len(self._at_hand) < _KEPT:
                self._at_hand[path] = list(records)
            self._queue.put(path)
        if self._sender and self._sender.done():
            self._sender.result()

    def _send(self, store: Store, stored: Stored) -> None:
        while (path := self._queue.get()) and not self._abandoned.is_set():
            self._closing.wait(_GATHER if self._queue.empty() else 0)
            paths, records = [path], self._read(path)
            most = 16 if store.location.is_server else _BATCH
            while len(records) < most and not self._queue.empty() and (path := self._queue.get()):
                paths.append(path)
                records += self._read(path)
            self._persist(store, records, stored)
            for sent in paths:
                sent.unlink(missing_ok=True)
            if path is None:
                return

    def _persist(self, store: Store, records: list[Record], stored: Stored) -> None:
        again = False
        while True:
            try:
                return self._store(store, records, stored, again)
            except ServiceError as error:  # while trials still run, there is no hurry
                if self._closing.wait(1):
                    raise ServiceError(
                        f"{error} {len(self.left_over())} results wait in {self._folder}; "
                        "the same command stores them."
                    ) from None
                again = True

    def _store(self, store: Store, records: list[Record], stored: Stored, again: bool) -> None:
        from sweep.tracking.store import BadRecord

        try:
            runs = store.write(records, again) if records else []
        except BadRecord as error:
            if len(records) == 1:
                self._set_aside(records[0].token, _line(records[0]), str(error))
                return stored(records[0], None)
            for half in (records[: len(records) // 2], records[len(records) // 2 :]):
                self._store(store, half, stored, again=True)
            return None
        for record, run in zip(records, runs, strict=True):
            stored(record, run)
        return None

    def _read(self, path: Path) -> list[Record]:
        if records := self._at_hand.pop(path, []):
            return records
        for number, line in enumerate(_lines(path) or [b""]):
            if record := _parsed(line):
                records.append(record)
            else:
                self._set_aside(f"{path.stem}-{number}", line, f"{path.name} is damaged.")
        return records

    def _set_aside(self, name: str, line: bytes, reason: str) -> None:
        path = _save(self._folder / "set-aside", name, [line])
        say(f"A result could not be stored, and is set aside as {path}: {reason}")

    def flush(self) -> None:
        """Wait until all is stored."""
        if self._sender:
            self._closing.set()
            self._queue.put(None)
            self._sender.result()
            self._sender = None

    def abandon(self, seconds: float) -> None:
        """Store what the time allows, and try not to stop in the middle of a run."""
        if self._sender:
            self._closing.set()
            self._queue.put(None)
            wait([self._sender], 0.5 * seconds)
            self._abandoned.set()
            wait([self._sender], 0.5 * seconds)


def _line(record: Record) -> bytes:
    return json.dumps(vars(record)).encode()


def _lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines()
    except FileNotFoundError:  # a running sweep has just stored it
        return []


def _parsed(line: bytes) -> Record | None:
    try:
        record = Record(**json.loads(line))
        return record if record.tags["config"] and record.tags["seed"].isdecimal() else None
    except ValueError, TypeError, KeyError, AttributeError:
        return None


def _save(folder: Path, name: str, lines: Iterable[bytes]) -> Path:
    with replacing(path := folder / f"{name}.json") as draft:
        draft.write_bytes(b"\n".join(lines))
    return path
