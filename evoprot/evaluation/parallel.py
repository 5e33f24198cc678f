"""Many tasks over the same data: here, in worker processes, or on a Dask cluster."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from multiprocessing.connection import Connection, wait
from multiprocessing.pool import ExceptionWithTraceback  # type: ignore[attr-defined]
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend

from ..utils.errors import EvoprotError, InputError
from ..utils.process_state import claiming_workers, single_threaded

Task = TypeVar("Task")
Result = TypeVar("Result")

SMALLEST_SHARED_ARRAY = 2**16  # Arrays of fewer bytes are copied to a worker, and not mapped.
MOST_TASKS_ON_A_CLUSTER = 2_000  # This bounds what the scheduler holds at one time.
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
    client, job = getattr(get_active_backend()[0], "client", None), (function, shared)
    if client is None and (workers := effective_n_jobs(n_jobs)) == 1:
        return ((task, _run(job, task)) for task in tasks)
    parcel = _pack(job)
    if client is not None:
        return _retrying(partial(_on_cluster, client, parcel), iter(tasks), [], if_crashed)
    return _on_this_machine(job, parcel, workers, iter(tasks), if_crashed)


def _on_this_machine(
    job: Any,
    parcel: list[Any],
    workers: int,
    tasks: Iterator[Task],
    if_crashed: Callable[[Task], Result] | None,
) -> Iterator[tuple[Task, Result]]:
    """Use forks where they are safe, and new processes for all that they leave."""
    suspects: list[Task] = []
    yield from in_forks(partial(_run, job), workers, tasks, suspects)
    yield from _retrying(partial(_in_processes, job, parcel, workers), tasks, suspects, if_crashed)


def _retrying(
    results: Callable[[Iterator[Task], list[Task]], Iterator[tuple[Task, Result]]],
    tasks: Iterator[Task],
    suspects: list[Task],
    if_crashed: Callable[[Task], Result] | None,
) -> Iterator[tuple[Task, Result]]:
    """Run the tasks, and then singly those whose worker died, to find the one at fault."""
    yield from results(tasks, suspects)
    for suspect in suspects:
        died_again: list[Task] = []
        yield from results(iter([suspect]), died_again)
        if died_again:
            if if_crashed is None:
                raise EvoprotError(CRASH)
            yield suspect, if_crashed(suspect)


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


def _run(job: tuple[Callable[[Any, Task], Result], Any], task: Task) -> Result:
    function, shared = job
    with single_threaded():
        return function(shared, task)


def _pack(job: Any) -> list[Any]:
    """Return a pickle and its large buffers, as arrays that joblib can map into its workers."""
    buffers: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        small = buffer.raw().nbytes < SMALLEST_SHARED_ARRAY
        buffers.extend([] if small else [buffer.raw()])
        return small

    try:
        head = cloudpickle.dumps(job, 5, is_small)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The work cannot be sent to other processes: {error}.") from error
    return [np.frombuffer(part, np.uint8) for part in (head, *buffers)]


def _unpack(parcel: list[Any]) -> Any:
    try:
        return pickle.loads(parcel[0], buffers=parcel[1:])
    except (AttributeError, ImportError) as error:
        # Some objects, such as a function under `functools.cache`, travel by their name alone.
        raise InputError(
            f"A worker cannot import something that the work uses: {error}. "
            "Put it in a module that the workers can import, or run in one process."
        ) from error


def _run_packed(parcel: list[Any], number: int, task: Any) -> tuple[int, Any]:
    return number, _run(_unpack(parcel), task)


def _in_processes(
    job: Any, parcel: list[Any], workers: int, tasks: Iterator[Any], killed: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Run the tasks in joblib's workers or, while another thread has those, in this process."""
    for task in tasks:
        with claiming_workers() as are_ours:
            if are_ours:
                yield from _in_pool(parcel, workers, chain([task], tasks), killed)
            else:
                yield task, _run(job, task)


def _in_pool(
    parcel: list[Any], workers: int, tasks: Iterator[Any], killed: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Run the tasks in joblib's workers, and put in `killed` all that ran when one died."""
    running: dict[int, Any] = {}
    waiting = enumerate(tasks)

    def calls() -> Iterator[Any]:
        for number, task in waiting:
            running[number] = task
            yield delayed(_run_packed)(parcel, number, task)

    # Loky is used whatever backend is active, since not all give results as they come.
    options = {"return_as": "generator_unordered", "max_nbytes": SMALLEST_SHARED_ARRAY}
    while True:
        try:
            for number, result in Parallel(workers, "loky", batch_size=1, **options)(calls()):
                yield running.pop(number), result
            return
        except BrokenProcessPool as error:
            if not running or error.__cause__:  # a worker that died leaves no traceback
                raise
            killed += running.values()
            running.clear()


def _on_cluster(
    client: Any, parcel: list[Any], tasks: Iterator[Any], killed: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Run the tasks through the Dask backend's own client.

    `Parallel` would scatter the data, which die with the worker that holds them, and would wait for
    ever on a task that the scheduler gives up.
    """
    from distributed import KilledWorker, as_completed

    submit, finished = partial(client.submit, pure=False), as_completed(loop=client.loop)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        job = submit(_unpack, parcel, key=f"evoprot-data-{uuid.uuid4().hex}")
    running: dict[Any, Any] = {}
    try:
        while True:
            for task in islice(tasks, MOST_TASKS_ON_A_CLUSTER - len(running)):
                running[future := submit(partial(_run, task=task), job)] = task
                finished.add(future)
            if not running:
                return
            task = running.pop(future := next(finished))
            try:
                yield task, future.result()
            except KilledWorker:
                killed.append(task)
    finally:
        for future in (*running, job):
            future.release()


def can_fork() -> bool:
    """Tell whether the caller is the only thread of this process, which makes a fork safe.

    A fork inherits the locks that other threads hold, and would wait for them for ever. The
    kernel is asked, since Python does not list the threads of compiled libraries. While there
    is one thread, only that thread can start another, so the answer cannot go stale.
    """
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def in_forks(
    call: Callable[[Any], Any], workers: int, tasks: Iterator[Any], killed: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Yield each task with its result, from workers that are forks of this process.

    Forks start at once, and share the data without copying them.
    The task of a worker that dies goes to `killed`. The others then finish their present tasks,
    and the rest stay in `tasks`, as all do if this process may not fork.
    """
    processes: list[Any] = []
    running: dict[Any, Any] = {}

    def hand_out(pipe: Connection, task: Any) -> None:
        running[pipe] = task
        with suppress(OSError):  # If the worker has died, reading from it will show that.
            pipe.send(task)

    # Restoring the limit between forks would make BLAS start its threads.
    with single_threaded():
        try:
            first = list(islice(tasks, workers if can_fork() else 0))
            pipes = [_start_fork(call, processes) for _ in first]
            for new, task in zip(pipes, first, strict=True):
                hand_out(new, task)
            while running:
                pipe: Any = wait(list(running))[0]
                task = running.pop(pipe)
                try:
                    result, error = pipe.recv()
                except (EOFError, OSError):
                    killed.append(task)
                    continue
                if error is not None:
                    raise error
                for following in islice(tasks, 0 if killed else 1):
                    hand_out(pipe, following)
                yield task, result
        finally:
            for process in processes:
                process.kill()
            for process in processes:
                process.join()


def _start_fork(call: Callable[[Any], Any], processes: list[Any]) -> Connection:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(call, theirs), daemon=True)
        process.start()
    processes.append(process)
    return ours


def _serve(call: Callable[[Any], Any], pipe: Connection) -> None:
    """Run the tasks that come through the pipe, until the parent ends this fork."""
    warnings.filterwarnings("ignore", "Loky-backed")  # A worker's own n_jobs is rightly 1.
    gc.freeze()  # A garbage collection would copy every page of objects.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C, the parent ends its workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        task = pipe.recv()
        try:
            pipe.send((call(task), None))
        except Exception as error:
            pipe.send((None, ExceptionWithTraceback(error, error.__traceback__)))


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
