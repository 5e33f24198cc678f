"""Workers that are copies of this process. They start at once, and share its data."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.pool import ExceptionWithTraceback  # type: ignore[attr-defined]
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from ..core.process_state import at_rest, single_threaded

# Other code may use OpenMP, numba's threads or a GPU, none of which survives a fork.
SAFE_PACKAGES = {"evoprot", "evoprot_plugins", "deap", "numpy", "pandas", "pyarrow", "sklearn"}


def can_fork(modules: set[str]) -> bool:
    """Whether work that is made of these modules' objects may run in forks."""
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    is_worker = multiprocessing.current_process().daemon
    return sys.platform == "linux" and packages <= SAFE_PACKAGES and not is_worker


def in_forks(
    call: Callable[[Any], Any], workers: int, tasks: Iterator[Any], killed: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Yield each task with its result, but for those whose worker died: they go to `killed`."""
    processes: list[Any] = []
    running: dict[Any, Any] = {}

    def hand_out(pipe: Connection | None) -> None:
        for task in islice(tasks, 1):
            running[pipe := pipe or _start(call, processes)] = task
            with suppress(OSError):  # it has died, as reading from it will show
                pipe.send(task)

    # For as long as they work: BLAS would otherwise start threads anew in each, and here.
    limit = ExitStack()
    try:
        limit.enter_context(single_threaded())
        for _ in range(workers):
            hand_out(None)
        while running:
            pipe: Any = wait(list(running))[0]
            task = running.pop(pipe)
            try:
                result, error = pipe.recv()
            except (EOFError, OSError):
                killed.append(task)
                hand_out(None)
                continue
            if error is not None:
                raise error
            hand_out(pipe)
            yield task, result
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
        limit.close()


def _start(call: Callable[[Any], Any], processes: list[Any]) -> Connection:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    # Python warns that another thread may hold a lock. Those that the work needs are ours now.
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
    with theirs, ExitStack() as locks:
        locks.enter_context(at_rest())
        locks.enter_context(global_compiler_lock)
        process = context.Process(target=_serve, args=(call, theirs, locks), daemon=True)
        process.start()
    processes.append(process)
    return ours


def _serve(call: Callable[[Any], Any], pipe: Connection, locks: ExitStack) -> None:
    locks.close()
    warnings.filterwarnings("ignore", "Loky-backed")  # a daemon's own n_jobs is 1, as it should be
    gc.freeze()  # a collection would copy every page of objects
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    sys.stderr = open(2, "w", 1, closefd=False)  # noqa: SIM115  # a progress bar may have held it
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
