"""What a way into MLflow must offer. tests/sweep/test_backends.py runs on each one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from sweep.tracking.records import Record, Run

type Point = tuple[str, str, int, float]  # run id, metric, step, value


class Experiment(NamedTuple):
    id: str
    name: str
    active: bool
    artifacts: str


class Passing(Exception):
    """The store is down, busy or locked. The same call may work later."""


class Refused(Exception):
    """The store will not do this, and waiting will not help."""


class Unstorable(Refused):
    """Something in a record is at fault."""


class Backend(Protocol):
    """Its methods raise the three errors above, and no library's own."""

    def experiments(self, name: str | None = None) -> list[Experiment]:
        """All of them, deleted ones too, or the one with this name."""

    def create_experiment(self, name: str, artifacts: str | None) -> None: ...

    def experiment_tags(self, experiment: Experiment) -> list[str]:
        """Their names."""

    def tag_experiment(self, experiment: Experiment, tags: Mapping[str, str]) -> None: ...

    def runs(self, experiment: Experiment, kind: str, tags: Collection[str] = ()) -> list[Run]:
        """The live runs of one kind, oldest first. It may leave out tags that are not in `tags`."""

    def write(
        self,
        experiment: Experiment,
        records: Sequence[Record],
        place_files: Callable[[Run, Record], None],
        again: bool,
    ) -> list[Run]:
        """A run gets its final status only once all of it is there.

        With `again`, an earlier call may have written any part of these: each is stored once.
        """

    def amend(self, run_id: str, tags: Mapping[str, str], status: str | None) -> None: ...

    def discard(self, run_ids: Sequence[str]) -> None:
        """Move runs to MLflow's bin."""

    def points(self, wanted: Mapping[str, Collection[str]]) -> list[Point]:
        """The history of these metrics of these runs, in any order."""

    def close(self) -> None: ...
