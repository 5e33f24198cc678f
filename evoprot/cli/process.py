"""How a command starts quickly, and how it ends with a short message when something is wrong."""

import _thread
import atexit
import gc
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from ..utils.errors import EvoprotError
from ..utils.wording import printable
from .options import as_flags

# These libraries start idle threads as they are imported. A process with other threads cannot
# fork, and each of its workers would spend about two seconds on imports of its own.
NO_IDLE_THREADS = {
    "OPENBLAS_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}

INTERRUPTED_STATUS = 130  # as shells report Ctrl-C


@contextmanager
def importing() -> Iterator[None]:
    """Import the large libraries in this block, without idle threads or garbage collection.

    Imports leave no garbage, yet searching for it would take a tenth of a short command's time.
    """
    os.environ.update(NO_IDLE_THREADS)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # so that later collections pass it over
        gc.enable()


class Commands(click.Group):
    """A group whose commands need no error handling of their own."""

    def invoke(self, ctx: click.Context) -> Any:
        # Otherwise Python spends 0.3 s at exit on garbage that the system frees anyway.
        atexit.register(gc.freeze)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            sys.unraisablehook = _unraisable
            # A name that the terminal's encoding lacks must not end a finished run.
            getattr(sys.stdout, "reconfigure", dict)(errors="backslashreplace")
            try:
                return super().invoke(ctx)
            except click.UsageError as error:
                path = (error.ctx or ctx).command_path
                _fail(f"Error: {error.format_message()}", f"See '{path} --help'.", status=2)
            except BrokenPipeError:
                raise  # click ends quietly
            except (EvoprotError, OSError, MemoryError) as error:
                if ctx.params["traceback"]:
                    raise
                _fail(f"Error: {_cause(error)}")
            except KeyboardInterrupt as stop:
                _fail(f"Interrupted. {stop}".strip(), status=INTERRUPTED_STATUS)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order in which a newcomer needs them


def _unraisable(event: Any) -> None:
    """Send a Ctrl-C again that Python dropped, as it does in a finaliser or a callback from C."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(event)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"Out of memory. {error}" if isinstance(error, MemoryError) else as_flags(str(error))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {_one_line(str(message))}", file=sys.stderr)


def _one_line(text: str) -> str:
    return printable(" ".join(line.strip() for line in text.splitlines()))


def _fail(*lines: str, status: int = 1) -> NoReturn:
    for line in lines:
        click.echo(_one_line(line), err=True)
    raise click.exceptions.Exit(status)
