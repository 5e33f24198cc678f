"""Results go to standard output, and progress to standard error if that is a terminal."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ..utils.errors import SetAsideWarning
from ..utils.wording import cell, printable
from .options import as_flags, ignoring_results

if TYPE_CHECKING:
    import pandas as pd

    from ..data.dataset import Dataset

WIDTH_IN_A_PIPE = 120
SECONDS_BETWEEN_DRAWINGS = 0.25  # of a progress bar
MOST_FITTED_ROWS = 100  # Fitting 2,000 rows to the terminal would take a second.


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Carry on in silence: `evoprot run ... | head` must still write its results."""
        with suppress(SystemExit):
            super().on_broken_pipe()


def _console(stderr: bool = False) -> Console:
    # Without markup and emoji codes, a name such as "[red]" or ":a:" stays what it is.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else WIDTH_IN_A_PIPE
    return _Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def _print(grid: Table) -> None:
    """Print a table without the spaces that would pad each line to the table's width."""
    console = _console()
    for segments in console.render_lines(grid, pad=False):
        line = Text.assemble(*((part.text, part.style or "") for part in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def say(text: str = "", style: str = "") -> None:
    """Print a sentence. The terminal wraps it, so that a path in it can be copied."""
    _console().print(Text(printable(text), style), soft_wrap=True)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def pairs(lines: Iterable[tuple[str, str]]) -> None:
    """Print (heading, text) lines in two columns."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for title, text in lines:
        grid.add_row(printable(title), printable(text))
    _print(grid)


def dataset(data: Dataset) -> None:
    """Print how the data were understood."""
    pairs((title, as_flags(text)) for title, text in data.describe())


def read(path: str | None, options: dict[str, Any]) -> Dataset:
    """Read or, for None, simulate data. What is set aside gets no warning: `dataset` shows it."""
    from ..reading.read import read
    from ..reading.simulate import simulate

    with (
        progress("Reading", pulses=True),
        warnings.catch_warnings(action="ignore", category=SetAsideWarning),
    ):
        return simulate() if path is None else read(path, **ignoring_results(path, options))


def table(frame: pd.DataFrame, most: int | None = None) -> None:
    """Print the first `most` rows, without the index."""
    if len(rows := frame.iloc[:most]) > MOST_FITTED_ROWS:
        _console().out(rows.map(cell).rename(columns=printable).to_string(index=False))
    else:
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
        for name, dtype in frame.dtypes.items():
            side: Any = "right" if dtype.kind in "iuf" else "left"
            shown.add_column(printable(name), justify=side, overflow="fold")
        for row in rows.itertuples(index=False):
            shown.add_row(*map(cell, row))
        _print(shown)
    if most is not None and len(frame) > most:
        say(f" and {len(frame) - most:,} more", "dim")


@contextmanager
def progress(description: str, pulses: bool = False) -> Iterator[Callable[[float, float], None]]:
    """Show a progress bar for the block, and yield a function that takes `(done, total)`.

    One that `pulses` shows activity by itself. That takes a thread, and while it lives no worker
    can be forked, so it is for work that has no workers.
    """
    console = _console(stderr=True)
    bar = Progress(
        TextColumn(description, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.fields[unit]}"),
        console=console,
        transient=True,
        auto_refresh=pulses,
        refresh_per_second=1 / SECONDS_BETWEEN_DRAWINGS,
        speed_estimate_period=3600,  # a task may take minutes
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task(description, total=None, unit="")
    next_drawing = 0.0

    def tell(done: float, total: float) -> None:
        nonlocal next_drawing
        bar.update(task, completed=done, total=total, unit="left")
        if time.monotonic() >= next_drawing:
            bar.refresh()
            next_drawing = time.monotonic() + SECONDS_BETWEEN_DRAWINGS

    with bar:
        yield tell


class Stages(ExitStack):
    """A progress bar for each stage in turn."""

    stage = ""

    def tell(self, stage: str, done: float, total: float) -> None:
        if stage != self.stage:
            self.close()
            self.stage, self.bar = stage, self.enter_context(progress(stage))
        if done:
            self.bar(done, total)
