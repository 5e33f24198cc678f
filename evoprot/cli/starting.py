"""A quicker start for commands that need the large libraries."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """What imports make is no garbage, yet searching it takes a tenth of a short command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # so that later collections pass it over
        gc.enable()
