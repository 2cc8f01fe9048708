"""Giving trials a stored result: the lock, the store, Ray and the outbox, in the right order."""

import atexit
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from sweep.model.plan import Plan
from sweep.model.result import Result
from sweep.model.trial import Trial
from sweep.service import workspace
from sweep.support.background import in_background
from sweep.support.errors import ServiceError
from sweep.support.signals import Signals
from sweep.tracking.ledger import Ledger
from sweep.tracking.outbox import Outbox
from sweep.tracking.records import Run
from sweep.tracking.store import Store
from sweep.tracking.trial_runs import TrialRecords

if TYPE_CHECKING:
    from sweep.execution.cluster import Cluster
    from sweep.execution.dispatcher import Dispatcher

_GRACE = 1.2  # seconds to go on storing after a signal: `ray job stop` kills after three


class Session:
    """Made by `session_for`. Ray starts only when there is something to run."""

    def __init__(self, plan: Plan, signals: Signals, stack: ExitStack, keep_ray: bool) -> None:
        self.plan, self._signals, self._keep_ray = plan, signals, keep_ray
        self._cluster: Cluster | None = None
        self._dispatcher: Dispatcher | None = None
        self._released: Future[None] | None = None
        self._outbox = Outbox(plan.options)
        self._failed: set[tuple[str, int]] = set()  # in this sweep
        self.summary: Run | None = None  # while it is open
        self.posting: Future[None] | None = None  # of progress, which must not follow the end
        self.store = stack.enter_context(Store(plan.options, writable=True))
        stack.callback(self._wind_down)
        self.ledger = Ledger.read(self.store)
        self._outbox.recover(self.store, self.ledger.stored)

    def missing(self, trials: Sequence[Trial]) -> list[Trial]:
        """A trial that has just failed waits for the next sweep."""
        return [t for t in trials if not self.ledger.reuse(t) and t.key not in self._failed]

    def run(
        self, trials: Sequence[Trial]
    ) -> Iterator[tuple[list[tuple[Trial, Result]], list[str]]]:
        """Yields what has finished and what is being waited for, several times a second."""
        if not trials:
            return
        dispatcher = self._ray()
        assert self.store.experiment
        summary_id = self.summary.id if self.summary else ""
        records = TrialRecords(self.plan, summary_id, self.store.experiment.id)
        self._outbox.open(self.store, self.ledger.stored)
        with self._signals.held():
            for finished in dispatcher.run(trials):
                if self._signals.received:  # one to the whole group kills workers too
                    finished = [pair for pair in finished if pair[1].outcome != "failed"]
                for trial, result in finished:
                    self.ledger.add(trial, result)
                    if result.outcome == "failed":
                        self._failed.add(trial.key)
                self._outbox.put([records.of(*pair) for pair in finished])
                yield finished, dispatcher.notes
                self._signals.check()

    def map(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """`function(kit, *job)` for each job, on Ray. Nothing is stored."""
        from sweep.execution.calls import call_each

        self._ray()
        calls = call_each(function, self.plan.kit, jobs, self.plan.options.workers)
        results: dict[int, Any] = {}
        with self._signals.held(), closing(calls):
            for finished in calls:
                results |= finished
                self._signals.check()
        return [results[index] for index in range(len(jobs))]

    def settle(self) -> None:
        """Let Ray go, and return when the store has every result and no debris."""
        self._release_ray(patient=True)
        self._outbox.flush()
        wait([self.posting] if self.posting else [])
        self.store.discard(self.ledger.debris(alone=self.store.location.database is not None))

    def end_summary(self, status: str, tags: dict[str, str] | None = None) -> None:
        run, self.summary = self.summary, None
        if run:
            self.store.amend(run, tags or {}, status)

    def _ray(self) -> Dispatcher:
        from sweep.execution.cluster import Cluster
        from sweep.execution.dispatcher import Dispatcher

        if not self._dispatcher:
            options = self.plan.options
            self._cluster = Cluster(
                options.ray_address, None if self._keep_ray else options.workers
            )
            try:
                self._cluster.start()
            finally:
                self._signals.install()
            self._signals.check()
            self._dispatcher = Dispatcher(options, self.plan.kit)
        return self._dispatcher

    def _release_ray(self, patient: bool) -> None:
        """In the background, so that reporting need not wait for it."""
        cluster, dispatcher, self._cluster, self._dispatcher = (
            self._cluster,
            self._dispatcher,
            None,
            None,
        )
        if cluster and cluster.connected and not (self._keep_ray and patient):
            self._released = in_background(lambda: cluster.close(5 if patient else 1))
        elif cluster and dispatcher:
            wait([in_background(dispatcher.cancel)], timeout=1)
            atexit.register(cluster.close)

    def _wind_down(self) -> None:
        self._release_ray(patient=False)
        self._outbox.abandon(_GRACE)
        if self.summary and self.summary.status == "RUNNING":  # an idle rerun shares a finished one
            wait([in_background(lambda: self.end_summary("KILLED"))], timeout=0.6)
        if self._released:
            self._released.result()


@contextmanager
def session_for(plan: Plan, keep_ray: bool = False) -> Iterator[Session]:
    """However the block ends, finished results are kept and no trial is left running."""
    try:
        with Signals() as signals, workspace.claimed(plan.options), ExitStack() as stack:
            yield Session(plan, signals, stack, keep_ray)
    except OSError as error:
        raise ServiceError(f"cannot go on: {error}. What had finished is kept.") from error
