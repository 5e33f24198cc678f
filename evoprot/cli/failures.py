"""How a command ends when something is wrong: with one or two lines, and a non-zero status."""

import _thread
import atexit
import gc
import sys
import threading
import warnings
from typing import Any, NoReturn

import click

from ..utils.errors import EvoprotError
from ..utils.wording import printable
from .options import as_flags

INTERRUPTED_STATUS = 130  # as shells report Ctrl-C


class Commands(click.Group):
    """A group whose commands need no error handling of their own."""

    def invoke(self, ctx: click.Context) -> Any:
        atexit.register(gc.freeze)  # or Python spends 0.3 s on garbage that the system frees anyway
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
    """Python drops a Ctrl-C that meets a finaliser or a callback from C, so it is sent again."""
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
