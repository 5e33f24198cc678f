"""Parsing on several cores. NumPy and Arrow release the interpreter while they work."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(4, os.cpu_count() or 1)


def map_in_threads(work: Callable[[Item], Result], items: Collection[Item]) -> Iterator[Result]:
    """`map` in threads, which run only a little ahead so that few results are held at a time."""
    if len(items) < 4:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
