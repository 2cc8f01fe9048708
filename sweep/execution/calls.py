"""Running any function of ours on Ray, for work that is not a trial."""

import uuid
from collections.abc import Callable, Generator, Sequence
from typing import Any

import ray

from sweep.execution import tasks
from sweep.model.plan import Kit
from sweep.support.errors import ServiceError


def _call(function: Callable[..., Any], kit: Kit, *arguments: Any) -> Any:
    with tasks.isolated(kit, uuid.uuid4().hex):
        return function(kit, *arguments)


_task: Any = ray.remote(max_retries=3)(_call)  # when a worker or node dies, not on an exception


def call_each(
    function: Callable[..., Any], kit: Kit, jobs: Sequence[tuple[Any, ...]], most: int | None
) -> Generator[dict[int, Any]]:
    """`function(kit, *job)` for each job, at `most` so many at a time.

    Yields what has finished by index, several times a second. Closing it cancels the rest.
    """
    shared, waiting, running = ray.put(kit), list(enumerate(jobs)), dict[Any, int]()
    try:
        while waiting or running:
            while waiting and len(running) != most:
                index, job = waiting.pop(0)
                running[_task.remote(function, shared, *job)] = index
            ready, _ = ray.wait(list(running), timeout=0.2)
            yield {running.pop(task): ray.get(task) for task in ready}
    except ray.exceptions.RayError as error:
        raise ServiceError(f"{function.__name__} failed on a worker: {error}") from error
    finally:
        for task in running:
            ray.cancel(task, force=True)
