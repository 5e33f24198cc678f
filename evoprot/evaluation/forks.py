"""Workers that are copies of this process. They start at once, and share its data."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.pool import ExceptionWithTraceback  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from ..utils.process_state import single_threaded


def can_fork() -> bool:
    """Whether the caller is the only thread of this process, which makes a fork safe.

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
    """Yield each task with its result, for as long as forks can serve.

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
            pipes = [_start(call, processes) for _ in first]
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


def _start(call: Callable[[Any], Any], processes: list[Any]) -> Connection:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(call, theirs), daemon=True)
        process.start()
    processes.append(process)
    return ours


def _serve(call: Callable[[Any], Any], pipe: Connection) -> None:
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
