"""Borrowing state that the whole process shares, and giving it back as it was."""

import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_generators_lock, _blas_lock = threading.RLock(), threading.RLock()
_workers_lock = threading.Lock()


@contextmanager
def claiming_workers() -> Iterator[bool]:
    """Claim joblib's worker processes for the block, without waiting. Yields whether it did.

    A process has one pool of them. A second user would replace it, or end it after an error,
    under the feet of the first. So whoever comes second must work without it.
    """
    is_claimed = _workers_lock.acquire(blocking=False)
    try:
        yield is_claimed
    finally:
        if is_claimed:
            _workers_lock.release()


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` inside a `with` block, and restore both afterwards.

    This makes foreign code repeatable if it draws from those global generators.

    Parameters
    ----------
    seed
        A whole number from 0 to 2**32 - 1.
    """
    with borrowed_globals():
        seed_globals(seed)
        yield


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Keep `random` and `numpy.random` from other runs in the block, and restore both afterwards.

    This takes ten times as long as `seed_globals`, so borrow once for many short calls.
    """
    with _generators_lock:
        python_state = random.getstate()
        numpy_state = np.random.get_state(legacy=False)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def seed_globals(seed: int) -> None:
    """Seed `random` and `numpy.random`, which the caller must have borrowed."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


class _SharedBlasLimit:
    """Limits BLAS, whose one setting all threads share, until the last of its users has left."""

    def __init__(self) -> None:
        self._users, self._limit = 0, ExitStack()

    def __enter__(self) -> None:
        with _blas_lock:
            if not self._users:
                self._limit.enter_context(_thread_pools("blas").limit(limits=1))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with _blas_lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_blas_limit = _SharedBlasLimit()


@cache
def _thread_pools(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep BLAS and OpenMP to one thread, so that `n_jobs` is the number of cores in use."""
    with _blas_limit, _thread_pools("openmp").limit(limits=1):
        yield


_inside = ContextVar("inside_outer_fold", default=False)


def inside_outer_fold() -> bool:
    """Return whether `assess` or `compare` is fitting, and so on a part of the user's rows."""
    return _inside.get()


@contextmanager
def outer_fold() -> Iterator[None]:
    """Mark the fits in this block as parts of a larger job, which Ctrl-C ends as a whole."""
    token = _inside.set(True)
    try:
        yield
    finally:
        _inside.reset(token)
