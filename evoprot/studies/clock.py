"""Times a trial without the compiling that the first trials of each process must wait for."""

import time
from typing import Any

import numpy as np
from numba.core import event

from ..utils.arrays import FloatArray


class Clock(event.Listener):
    """Notes when numba compiles a kernel or loads one from its cache.

    A warm-up run would call the user's fitness outside the budget, and would still miss the
    kernels that a strategy first needs late in a run.
    """

    def __init__(self) -> None:
        self._pauses: list[tuple[float, float]] = []
        self._depth = 0  # Compiling one kernel compiles those that it calls.
        self._start = self._pause_start = time.perf_counter()

    def running(self) -> Any:
        """Return a context manager, inside which compiling is noted."""
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._pause_start = time.perf_counter()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if self._depth == 1:
            self._pauses.append((self._pause_start, time.perf_counter()))
        # Another thread may have begun to compile before this clock was running.
        self._depth = max(self._depth - 1, 0)

    def fit_seconds(self, seconds: float) -> float:
        """Take the compiling out of the seconds that passed after this clock was made."""
        return float(self._without_pauses(self._start, np.array([seconds]))[0])

    def search_seconds(self, search: Any) -> FloatArray:
        """Take the compiling out of the times that the search recorded."""
        return self._without_pauses(search._started_at, search.timings_)

    def _without_pauses(self, start: float, seconds: FloatArray) -> FloatArray:
        pauses = np.reshape(self._pauses, (-1, 2)) - start
        return np.asarray(seconds - np.diff(pauses.clip(0, seconds[:, None, None])).sum((1, 2)))
