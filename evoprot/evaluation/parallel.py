"""Many tasks over the same data: here, in worker processes, or on a Dask cluster."""

import pickle
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend

from ..core.errors import EvoprotError, InputError
from ..core.process_state import single_threaded

Task = TypeVar("Task")
Result = TypeVar("Result")

SMALLEST_SHARED_ARRAY = 2**16  # bytes
MOST_TASKS_ON_A_CLUSTER = 2_000
CRASH = "Worker processes died each time they ran this task: it crashes, or needs more memory."


def run_tasks(
    function: Callable[[Any, Task], Result],
    shared: Any,
    tasks: Iterable[Task],
    n_jobs: int | None = 1,
    if_crashed: Callable[[Task], Result] | None = None,
) -> Iterator[tuple[Task, Result]]:
    """Yield `(task, function(shared, task))` for each task, in the order in which they finish.

    They run in `n_jobs` processes or, while joblib's Dask backend is active, on its whole cluster.
    `shared` goes to each worker once: treat it as read-only. BLAS keeps to one thread. The tasks
    of a worker that dies run again. One that kills its worker is an error, unless `if_crashed`
    gives its result.

    >>> list(run_tasks(pow, 2, [3, 4]))
    [(3, 8), (4, 16)]
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs is a number of cores, or -1 for all, not {n_jobs!r}.")
    backend, _ = get_active_backend()
    if hasattr(backend, "client"):
        return _on_cluster(
            backend.client, _pack(function, shared), iter(tasks), if_crashed or _refuse
        )
    if (workers := effective_n_jobs(n_jobs)) > 1:
        return _in_processes(workers, _pack(function, shared), tasks, if_crashed or _refuse)
    return ((task, _run((function, shared), task)) for task in tasks)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the block's tasks to the Dask scheduler at `address`. None changes nothing."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs Dask. In a checkout of evoprot, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
    with client, parallel_config(backend="dask", client=client):
        yield


def _refuse(task: Any) -> Any:
    raise EvoprotError(CRASH)


def _run(job: tuple[Callable[[Any, Task], Result], Any], task: Task) -> Result:
    function, shared = job
    with single_threaded():
        return function(shared, task)


def _pack(*job: Any) -> list[Any]:
    """A pickle and its large buffers, each as an array, which joblib maps into its workers."""
    buffers: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        small = buffer.raw().nbytes < SMALLEST_SHARED_ARRAY
        buffers.extend([] if small else [buffer.raw()])
        return small

    try:
        head = cloudpickle.dumps(job, protocol=5, buffer_callback=is_small)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The work cannot be sent to other processes: {error}.") from error
    return [np.frombuffer(part, np.uint8) for part in (head, *buffers)]


def _unpack(parcel: list[Any]) -> Any:
    return pickle.loads(parcel[0], buffers=parcel[1:])


def _run_packed(parcel: list[Any], number: int, task: Any) -> tuple[int, Any]:
    return number, _run(_unpack(parcel), task)


def _in_processes(
    workers: int, parcel: list[Any], tasks: Iterable[Task], if_crashed: Callable[[Task], Result]
) -> Iterator[tuple[Task, Result]]:
    running: dict[int, Task] = {}

    def calls(numbered: Iterable[tuple[int, Task]]) -> Iterator[Any]:
        for number, task in numbered:
            running[number] = task
            yield delayed(_run_packed)(parcel, number, task)

    def results(numbered: Iterable[tuple[int, Task]]) -> Iterator[tuple[Task, Result]]:
        # Whatever backend is active: not all of them give results as they come.
        pool = Parallel(
            workers,
            "loky",
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=SMALLEST_SHARED_ARRAY,
        )
        for number, result in pool(calls(numbered)):
            yield running.pop(number), result

    waiting = enumerate(tasks)
    while True:
        try:
            yield from results(waiting)
            return
        except BrokenProcessPool as error:
            if not running or error.__cause__:  # a worker that died leaves no traceback
                raise
        for suspect in list(running.items()):  # alone, so that a second death names its cause
            try:
                yield from results([suspect])
            except BrokenProcessPool:
                yield running.pop(suspect[0]), if_crashed(suspect[1])


def _on_cluster(
    client: Any, parcel: list[Any], tasks: Iterator[Task], if_crashed: Callable[[Task], Result]
) -> Iterator[tuple[Task, Result]]:
    # Through the backend's client: `Parallel` would scatter the data, which die with the worker
    # that holds them, and would wait for ever on a task that the scheduler gives up.
    from distributed import KilledWorker, as_completed

    submit = partial(client.submit, pure=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        job = submit(_unpack, parcel, key=f"evoprot-data-{uuid.uuid4().hex}")
    running: dict[Any, Task] = {}

    def results(waiting: Iterator[Task], killed: list[Task]) -> Iterator[tuple[Task, Result]]:
        finished = as_completed(loop=client.loop)
        while True:
            for task in islice(waiting, MOST_TASKS_ON_A_CLUSTER - len(running)):
                running[future := submit(partial(_run, task=task), job)] = task
                finished.add(future)
            if not running:
                return
            task = running.pop(future := next(finished))
            try:
                yield task, future.result()
            except KilledWorker:
                killed.append(task)

    try:
        suspects: list[Task] = []
        yield from results(tasks, suspects)
        for suspect in suspects:  # alone: the scheduler also blames a killer's neighbours
            guilty: list[Task] = []
            yield from results(iter([suspect]), guilty)
            yield from ((task, if_crashed(task)) for task in guilty)
    finally:
        for future in (*running, job):
            future.release()
