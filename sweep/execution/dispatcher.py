"""Keeping Ray fed with truths and groups of trials, and minding those that die or hang."""

import itertools
import re
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray

from sweep.execution import internals, tasks
from sweep.execution.backlog import LARGE, Backlog, Pace
from sweep.model.options import Options
from sweep.model.plan import Kit
from sweep.model.result import Result
from sweep.model.trial import Trial, problem_titles
from sweep.support.console import duration
from sweep.trials import cost
from sweep.trials.shelf import Shelf

_TRIES = 4  # when a worker or node dies; an exception in a trial is not retried
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LONG = 10  # seconds of waiting that deserve a word

# Ray's own retries would repeat a whole group, and an out-of-memory kill for ever.
_truth_task: Any = ray.remote(max_retries=0)(tasks.truth_task)
_trial_task: Any = ray.remote(max_retries=0)(tasks.trial_task)
_warm_up_task: Any = ray.remote(max_retries=0)(tasks.warm_up_task)

Finished = list[tuple[Trial, Result]]


@dataclass
class _Job:
    trials: list[Trial]  # for a truth, one trial that needs it
    is_truth: bool
    memory: float
    patience: float = 0.0  # seconds before it is worth a call to ask how far it has come
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    sent: float = field(default_factory=time.monotonic)
    stage: str | None = None  # what it last posted
    since: float = field(default_factory=time.monotonic)
    handed_over: set[int] = field(default_factory=set)  # trials that another job has taken


class Dispatcher:
    """For one sweep, on a Ray that has been started."""

    def __init__(self, options: Options, kit: Kit) -> None:
        self._options, self._kit = options, kit
        self._shelf, self._pace = Shelf(options, kit), Pace()
        self._jobs: dict[Any, _Job] = {}
        self._truths: dict[str, Any] = {}  # None while it is being computed
        self._deaths: Counter[object] = Counter()
        self._cores, self._most_memory = 1, 0.0
        self._warming: list[Any] | None = None
        self._sent_kit: tuple[int, Any] = -1, None
        self.notes: list[str] = []  # what is being waited for

    def run(self, trials: Sequence[Trial]) -> Iterator[Finished]:
        """Yields what has finished, several times a second, even if that is nothing."""
        self._backlog, looked = Backlog(trials, self._pace), 0.0
        if self._sent_kit[0] != len(self._kit.truth_bytes):  # a search can add worlds
            self._sent_kit = len(self._kit.truth_bytes), ray.put(self._kit)
        while self._backlog.queues or self._jobs:
            finished = []
            if time.monotonic() - looked > 0.5:
                looked = time.monotonic()
                self._count_nodes()
                finished += self._mind_jobs()
            self._fill()
            self._warm_up(trials)
            ray.wait(list(self._jobs), timeout=0.2)
            ready, _ = ray.wait(list(self._jobs), num_returns=len(self._jobs), timeout=0)
            finished += [pair for task in ready for pair in self._collect(task)]
            self._fill()
            yield finished

    def cancel(self) -> None:
        """Leave nothing running in a Ray that goes on after us."""
        while self._jobs:
            self._kill(next(iter(self._jobs)))
        for task in self._warming or ():
            ray.cancel(task, force=True)

    def _kill(self, task: Any) -> None:
        key = self._jobs.pop(task).key
        ray.cancel(task, force=True)
        internals.take_down(key)

    def _count_nodes(self) -> None:
        """They come and go, and one without a core runs nothing."""
        usable = [n["Resources"] for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]
        self._cores = max(int(sum(node["CPU"] for node in usable)), 1)
        self._most_memory = max((node.get("memory", 0) for node in usable), default=0)

    @property
    def _allowed(self) -> int:
        """The cores that we may use."""
        return min(self._options.workers or self._cores, self._cores)

    def _fill(self) -> None:
        # Twice the cores keeps them busy and shows an autoscaler that there is demand.
        cores = self._allowed
        while len(self._jobs) < (cores if cores < self._cores else 2 * cores):
            soon = list(itertools.islice(self._backlog.queues, cores + 1))
            if absent := [key for key in soon if key not in self._truths]:
                self._fetch_truth(self._backlog.queues[absent[0]][0])
            elif ready := [key for key in soon if self._truths[key] is not None]:
                group = self._backlog.take(ready[0], cores)
                job = _Job(group, False, max(cost.memory(trial.config) for trial in group))
                job.patience = min(3 + 2 * sum(self._pace.seconds(t.config) for t in group), _LONG)
                inputs = group, self._truths[ready[0]], self._sent_kit[1], job.key
                self._send(_trial_task, job, *inputs, self._options.timeout)
                if ready[0] not in self._backlog.queues and group[0] in self._shelf:
                    del self._truths[ready[0]]
            else:
                return

    def _warm_up(self, trials: Sequence[Trial]) -> None:
        """Once, on the cores that the first jobs leave idle. It could overstep `workers`."""
        if self._warming is None and self._allowed == self._cores:
            bundled = (trial.config for trial in trials if "learner" not in trial.config.source)
            kinds = list({c.settings["learner._target_"]: c for c in bundled}.values())
            idle = min(self._cores, len(trials)) - len(self._jobs)
            self._warming = [_warm_up_task.remote(kinds) for _ in range(idle)]

    def _fetch_truth(self, trial: Trial) -> None:
        arrays = self._shelf.get(trial)
        self._truths[trial.truth_id] = arrays and ray.put(arrays)
        if arrays is None:
            job = _Job([trial], True, self._kit.truth_bytes[trial.config.world_id])
            self._send(_truth_task, job, trial, self._sent_kit[1], job.key)

    def _send(self, task: Any, job: _Job, *arguments: Any) -> None:
        if job.memory >= LARGE:
            if not self._options.ray_address:  # it fits the machine, so let it run alone
                job.memory = min(job.memory, self._most_memory)
            task = task.options(memory=int(job.memory))
        self._jobs[task.remote(*arguments)] = job

    def _collect(self, task: Any) -> Finished:
        job = self._jobs.pop(task)
        try:
            returned = ray.get(task)
        except ray.exceptions.RayTaskError as error:
            return self._lose(job, _COLOUR.sub("", str(error)), died=False)
        except ray.exceptions.RayError as error:
            short = isinstance(error, ray.exceptions.OutOfMemoryError)
            how = "it ran out of memory" if short else "its worker or node died"
            reason = f"{error}\n{type(error).__name__}: {how} on all {_TRIES} tries"
            return self._lose(job, reason, died=True)
        if job.is_truth:
            self._shelf.put(job.trials[0], returned)
            self._truths[job.trials[0].truth_id] = ray.put(returned)  # ours outlives any node
            return []
        self._pace.learn(job.trials, returned.seconds)
        pairs = enumerate(zip(job.trials, returned.results, strict=True))
        return [pair for index, pair in pairs if index not in job.handed_over]

    def _lose(self, job: _Job, reason: str, died: bool) -> Finished:
        first = job.trials[0]
        if job.is_truth:
            del self._truths[first.truth_id]
        elif len(job.trials) > 1:  # which one is to blame shows when each runs alone
            self._hand_over(job, alone=True)
            return []
        self._deaths[culprit := first.truth_id if job.is_truth else first.key] += 1
        if died and self._deaths[culprit] < _TRIES:
            self._backlog.put_back([] if job.is_truth else [first], alone=True)
            return []
        lost = self._backlog.drop(first.truth_id) if job.is_truth else [first]
        return [(trial, Result("failed", reason=reason)) for trial in lost]

    def _hand_over(self, job: _Job, but: int = -1, alone: bool = False) -> None:
        others = [i for i in range(len(job.trials)) if i != but and i not in job.handed_over]
        self._backlog.put_back([job.trials[i] for i in others], alone)
        job.handed_over.update(others)

    def _mind_jobs(self) -> Finished:
        """Say what is taking long, and end the trials that are past their timeout."""
        now, timeout, failed = time.monotonic(), self._options.timeout, []
        notes, started = [], False
        for task, job in list(self._jobs.items()):
            if now - job.sent < job.patience and not timeout:
                started = True
                continue
            if (stage := internals.posted(job.key)) != job.stage:
                job.stage, job.since = stage, now
            started, waited = started or stage is not None, now - job.since
            if stage is None:
                if job.memory > max(self._most_memory, LARGE) and self._most_memory:
                    notes.append(f"waiting for a node with {job.memory / 1e9:.1f} GB of memory")
            elif job.is_truth:
                notes.append(_truth_note(job, now))
            elif stage == tasks.PREPARING:
                notes += ["compiling the learners, which happens once a machine"] * (waited > 3)
            elif timeout and waited > timeout:
                self._kill(task)
                self._hand_over(job, but=int(stage))
                failed.append((job.trials[int(stage)], Result.timed_out(timeout)))
            else:
                trial = job.trials[int(stage)]
                if waited > _LONG + 10 * self._pace.seconds(trial.config):
                    slow = f"{trial.name()} has run for {duration(waited)}"
                    notes.append(f"{slow}; timeout= would end it")
                    if trial.config.source:  # it may never end, and must not hold up the others
                        self._hand_over(job, but=int(stage))
        if not (started or notes) and any(now - job.sent > _LONG for job in self._jobs.values()):
            notes.append("waiting for a free core in the cluster")
        self.notes = list(dict.fromkeys(notes))
        return failed


def _truth_note(job: _Job, now: float) -> str:
    (title,) = problem_titles([job.trials[0].config]).values()
    share = 0.0 if job.stage == tasks.PREPARING else float(job.stage or 0)
    left = f", about {duration((now - job.sent) * (1 / share - 1))} more" if share > 0.01 else ""
    return f"computing the ground truth for {title}, {share:.0%}{left}"
