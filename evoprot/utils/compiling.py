"""The one way in which evoprot and its plugins compile a function."""

import gc
import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(*, uses: Sequence[ModuleType] = (), **options: Any) -> Callable[[Function], Function]:
    """Compile a function with `numba.njit`, so that it releases the GIL and is cached between runs.

    Parameters
    ----------
    uses
        Any other modules whose compiled helpers it calls. By itself, numba notices changes to the
        function's own file only.
    **options
        Further arguments of `numba.njit`.

    Returns
    -------
    callable
        The decorator, to be used as `@kernel()`.
    """

    def compile_lazily(function: Function) -> Function:
        for module in uses:
            # The cache's file is named after the function, so a changed helper gets a new one.
            source = Path(inspect.getfile(module)).read_bytes()
            function.__qualname__ += f"_{hashlib.sha256(source).hexdigest()[:8]}"
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        try:
            compiled = numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # no cache folder is writable
            compiled = numba.njit(**settings)(function)
        if compiled is not function:  # NUMBA_DISABLE_JIT gives the function itself.
            compiled.compile = _without_collection()(compiled.compile)
        return cast(Function, compiled)

    return compile_lazily


@contextmanager
def _without_collection() -> Iterator[None]:
    """Put off garbage collection, which would take an eighth of the time of compiling."""
    with global_compiler_lock:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()
