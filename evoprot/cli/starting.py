"""A quicker start for commands that need the large libraries."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# These libraries start idle threads as they are imported. A process with other threads cannot
# fork, and each of its workers would spend about two seconds on imports of its own.
NO_IDLE_THREADS = {
    "OPENBLAS_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


@contextmanager
def importing() -> Iterator[None]:
    """What imports make is no garbage, yet searching it takes a tenth of a short command."""
    os.environ.update(NO_IDLE_THREADS)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # so that later collections pass it over
        gc.enable()
