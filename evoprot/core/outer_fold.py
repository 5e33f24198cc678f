"""Lets a fit know that it is one of many, on a part of the user's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_inside = ContextVar("inside_outer_fold", default=False)


def inside_outer_fold() -> bool:
    """Whether `assess` or `compare` is fitting, so that row numbers are not the user's."""
    return _inside.get()


@contextmanager
def outer_fold() -> Iterator[None]:
    """Mark the fits in this block as parts of a larger job, which Ctrl-C ends as a whole."""
    token = _inside.set(True)
    try:
        yield
    finally:
        _inside.reset(token)
