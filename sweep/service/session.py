"""Giving trials a stored result: the lock, the store, Ray and the outbox, in the right order."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from sr.kernels.location import cache_folder
from sweep.config.plan import Plan
from sweep.model.keys import Options
from sweep.model.trial import Trial
from sweep.service import workspace
from sweep.service.progress import Meter, counted, say
from sweep.support.background import in_background
from sweep.support.errors import ServiceError, unknown
from sweep.support.signals import Signals
from sweep.tracking import records, summary
from sweep.tracking.ledger import Ledger
from sweep.tracking.location import Location
from sweep.tracking.outbox import Outbox

if TYPE_CHECKING:
    from sweep.execution.cluster import Cluster
    from sweep.tracking.store import Store

_GRACE = 1.2  # seconds to go on storing after a signal: `ray job stop` kills after three


def open_store(options: Options, create: bool = False) -> "Store":
    from sweep.tracking.store import Store  # MLflow takes over a second to import

    return Store(options, say, create)


def reuse_note(total: int, missing: Sequence[Trial], ledger: Ledger | None) -> str:
    reused = total - len(missing)
    lines = [f"{counted(total, 'trial')}: {reused:,} reused, {len(missing):,} to run."]
    for reason, count in (ledger.why_stale(missing) if ledger else {}).items():
        lines.append(f"{count:,} stored results are stale: {reason}.")
    return "\n".join(lines)


def open_results(options: Options) -> "Store":
    """The store, for a command that needs it to hold the experiment already."""
    Location.of(options).require()
    store = open_store(options)
    if not store.experiment:
        raise unknown(f"experiment in {store.location}:", options.experiment, store.experiments())
    return store


class Runner:
    """Made by `running`."""

    def __init__(self, plan: Plan, signals: Signals, expects_work: bool, stack: ExitStack) -> None:
        self.plan, self._signals = plan, signals
        self._cluster: Cluster | None = None
        self._outbox = Outbox(plan.options)
        self._summary: records.Run | None = None
        self._released: Future[None] | None = None
        stack.callback(self._wind_down)

        if expects_work and Location.of(plan.options).is_new:  # both take seconds to start
            self._prepare_ray()
            opening = in_background(lambda: open_store(plan.options, create=True))
            self._ray()
            self.store = opening.result()
        else:
            self.store = open_store(plan.options, create=True)
        self.ledger = Ledger(self.store)
        self._outbox.recover(self.store, self.ledger)
        self.ledger.tidy()

    def missing(self, trials: Sequence[Trial]) -> list[Trial]:
        return [trial for trial in trials if trial.id not in self.ledger.complete]

    def begin_summary(self, idle: bool) -> records.Run:
        self._summary = summary.begin(self.store, self.plan, idle)
        return self._summary

    def end_summary(self, status: str) -> None:
        run, self._summary = self._summary, None
        if run:
            self.store.finish(run, status)

    def run(self, trials: Sequence[Trial]) -> None:
        """Run these trials, and return when the store has them all."""
        if not trials:
            return
        if not self.plan.options.ray_address and not any(cache_folder().glob("*.nbc")):
            say("Compiling the learners, which happens once a machine.")
        cluster, sweep = self._ray(), self._summary.id if self._summary else ""
        self._outbox.open(self.store)
        with Meter(trials) as meter, self._signals.held():
            for finished in cluster.run(trials, self.plan.sources):
                for trial, result in finished:
                    # A signal to the whole group kills workers too, which is no fault of a trial's.
                    if result.outcome != "failed" or not self._signals.received:
                        self._outbox.put(records.of_trial(trial, result, sweep))
                        meter.add(trial, result)
                self._signals.check()
                meter.show()
        self._outbox.flush()
        self.ledger.refresh({trial.kind for trial in trials})
        self.ledger.tidy()

    def _prepare_ray(self) -> "Cluster":
        from sweep.execution.cluster import Cluster

        self._cluster = self._cluster or Cluster(self.plan.options, say)
        return self._cluster

    def _ray(self) -> "Cluster":
        cluster = self._prepare_ray()
        try:
            cluster.start()
        finally:
            self._signals.install()
        return cluster

    def release_ray(self) -> None:
        """Begin to let Ray go, so that reporting need not wait for that."""
        if self._cluster:
            self._released, self._cluster = in_background(self._cluster.close), None

    def _wind_down(self) -> None:
        self.release_ray()
        ending = in_background(lambda: self.end_summary("KILLED"))
        self._outbox.abandon(_GRACE)
        wait([ending], timeout=0.3)
        if self._released:
            self._released.result()


@contextmanager
def running(plan: Plan, expects_work: bool = True) -> Iterator[Runner]:
    """However the block ends, finished results are kept and nothing is left running."""
    try:
        with Signals() as signals, workspace.claimed(plan.options, say), ExitStack() as stack:
            yield Runner(plan, signals, expects_work, stack)
    except OSError as error:
        raise ServiceError(f"cannot go on: {error}. What had finished is kept.") from error
