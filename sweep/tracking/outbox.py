"""Finished results on their way to MLflow.

Each is a file from the moment it arrives until the store has all of it. So workers never wait
for MLflow, and neither an outage nor a kill loses a result.
"""

import json
import queue
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.model.keys import Options
from sweep.model.trial import digest
from sweep.support.background import in_background
from sweep.support.errors import ServiceError
from sweep.support.shell import redact
from sweep.tracking.ledger import KINDS, Ledger
from sweep.tracking.records import Record

if TYPE_CHECKING:
    from sweep.tracking.store import Store


class Outbox:
    def __init__(self, options: Options) -> None:
        destination = digest(redact(options.tracking_uri or ""), options.experiment)
        self._folder = options.output / "outbox" / destination
        self._queue: queue.SimpleQueue[Path | None] = queue.SimpleQueue()
        self._sender: Future[None] | None = None
        self._closing, self._abandoned = threading.Event(), threading.Event()

    def left_over(self) -> set[str]:
        """The ids of results that an earlier sweep could not store."""
        return {path.stem for path in self._folder.glob("*.json")}

    def recover(self, store: "Store", ledger: Ledger) -> None:
        """Store them now."""
        waiting = self.left_over()
        for trial_id in waiting:
            path = self._folder / f"{trial_id}.json"
            if trial_id not in ledger.complete:
                store.write(_read(path))
            path.unlink()
        ledger.refresh(KINDS if waiting else ())

    def open(self, store: "Store") -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._closing.clear()
        self._sender = in_background(lambda: self._send(store))

    def put(self, record: Record) -> None:
        path = self._folder / f"{record.tags['trial_id']}.json"
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(vars(record)))
        self._queue.put(draft.replace(path))
        if self._sender and self._sender.done():
            self._sender.result()

    def _send(self, store: "Store") -> None:
        while (path := self._queue.get()) and not self._abandoned.is_set():
            while path.exists():
                try:
                    store.write(_read(path))
                    path.unlink()
                except ServiceError as error:  # while trials still run, there is no hurry
                    if self._closing.wait(1):
                        raise ServiceError(
                            f"{error} {len(self.left_over())} results wait in {self._folder}; "
                            "the same command stores them."
                        ) from None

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
            wait([self._sender], 0.75 * seconds)
            self._abandoned.set()
            wait([self._sender], 0.25 * seconds)


def _read(path: Path) -> Record:
    return Record(**json.loads(path.read_text()))
