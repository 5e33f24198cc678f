"""Results go to standard output, and progress to standard error if that is a terminal."""

from __future__ import annotations

import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ..utils.errors import SetAsideWarning, listing
from ..utils.wording import cell, printable, short_names, shortened
from .options import as_flags, ignoring_results

if TYPE_CHECKING:
    import pandas as pd

    from ..data.dataset import Dataset
    from ..evaluation.estimates import Estimates

WIDTH_IN_A_PIPE = 120
# A screen is taken to be 100 columns by 40 lines. These share out its lines.
SCREEN_WIDTH, PANEL_ROWS, SET_ASIDE_LINES, REMARK_LINES = 100, 10, 2, 11
OUTLINE = ("Shape", "Classes", "Outcome", "Survival", "Groups", "Batches", "Blocks", "Lacking")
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


def paragraph(text: str, style: str = "") -> None:
    """Print sentences in lines that fit on the screen."""
    for line in textwrap.wrap(printable(as_flags(text)), _width(), break_on_hyphens=False):
        say(line, style)


def _width() -> int:
    return min(_console().width, SCREEN_WIDTH)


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


def outline(data: Dataset) -> None:
    """Print the data's size and outcome, and what was left out or is lacking, a line for each."""
    kept = [line for line in data.describe() if line[0] in OUTLINE]
    # Samples that were left out matter most, and annotations least, since these are still used.
    aside = sorted(
        data.set_aside, key=lambda part: {"sample": 0, "annotation": 2}.get(part.what, 1)
    )
    kept += [("Set aside", as_flags(str(part))) for part in aside[:SET_ASIDE_LINES]]
    pairs(within_a_screen(kept, len(kept)))


def within_a_screen(
    lines: list[tuple[str, str]], most: int = REMARK_LINES
) -> list[tuple[str, str]]:
    """Wrap (heading, text) lines, and cut the longest texts until they take `most` lines in all."""
    if len(lines) > most:
        lines = [
            *lines[: most - 1],
            ("More", f"{len(lines) - most + 1} remarks are in the report."),
        ]
    titles = [shortened(printable(title), 20) for title, _ in lines]
    width = _width() - max(map(len, titles), default=0) - 2
    wrap = partial(textwrap.wrap, width=width, break_on_hyphens=False, placeholder=" …")
    texts = [printable(as_flags(text)) for _, text in lines]
    counts = [len(wrap(text)) for text in texts]
    while sum(counts) > most:
        counts[counts.index(max(counts))] -= 1
    return [
        ("" if row else title, part)
        for title, text, count in zip(titles, texts, counts, strict=True)
        for row, part in enumerate(wrap(text, max_lines=max(count, 1)))
    ]


def fits_a_screen(lines: list[tuple[str, str]]) -> bool:
    """Whether `within_a_screen` would cut nothing from these lines."""
    return len(within_a_screen(lines, REMARK_LINES + 1)) <= REMARK_LINES


def subgroup_lines(result: Estimates) -> list[tuple[str, str]]:
    """Sum up each annotation's subgroups in a (heading, text) line."""
    from ..evaluation.subgroups import leading_rows, metric_name

    lines = []
    for name, (metric, rows) in leading_rows(result.by_subgroup, result.question).items():
        rows = rows.set_axis(short_names(rows.index, 20))
        shown = [
            f"{group} {result.shown(estimate, metric)}"
            for group, estimate in rows["estimate"][~rows["too_small"]].items()
        ]
        if len(small := rows.index[rows["too_small"]]):
            shown.append(f"too small to tell: {listing(small, 3)}")
        lines.append((f"By {name}", f"{metric_name(metric)}: {'; '.join(shown)}"))
    return lines


def narrow_table(frame: pd.DataFrame) -> None:
    """Print the first rows on a line each. Long texts are shortened, and last columns left out."""
    frame = frame.copy()
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            texts = map(cell, frame.iloc[:PANEL_ROWS, place])
            frame.iloc[:PANEL_ROWS, place] = short_names(texts, 32 if place else 24)
    first = [frame.columns[0], *frame.columns.intersection(["high value predicts"])]
    frame = frame[list(dict.fromkeys([*first, *frame.columns]))]
    frame.columns = short_names(frame.columns, 24)
    widths = [
        max(map(cell_len, [name, *map(cell, column[:PANEL_ROWS])])) + 3
        for name, column in frame.items()
    ]
    table(frame.iloc[:, : sum(total <= _width() + 1 for total in accumulate(widths))], PANEL_ROWS)


def read(path: Any, options: dict[str, Any]) -> Dataset:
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
