"""What all plots share. Matplotlib's global settings are left alone."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes

from ..core.wording import printable, shortened

# Okabe and Ito's colours, which readers with any common colour blindness tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
ACCENT, INK, GREY, FAINT = COLOURS[0], "#1c2430", "#7b8494", "#e3e6eb"


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The given axes or those of a new figure, labelled, and with a light frame."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set_xlabel(xlabel)
    ax.set_ylabel(ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def line_style(number: int) -> dict[str, Any]:
    """Beyond the last colour, dashes tell the lines apart."""
    return {"color": colour(number), "linestyle": DASHES[number // len(COLOURS) % len(DASHES)]}


def plain(name: object, most: int = 32) -> str:
    """A user's name as a short label that Matplotlib neither typesets nor hides."""
    text = shortened(printable(name), most).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def wrapped(name: object, width: int) -> str:
    """As `plain`, but on two lines if it has words and they need it.

    >>> wrapped("biochemical control", 12).splitlines()
    ['biochemical', 'control']
    """
    first, *rest = textwrap.wrap(printable(name), width, break_long_words=False) or [""]
    return "\n".join(plain(line, width + 2) for line in (first, " ".join(rest)) if line)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Label the heights 0, 1, ... from the top down."""
    ax.set_yticks(range(len(labels)), labels, linespacing=1)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: Axes, labels: Sequence[str], room: int = 36) -> None:
    """Label the positions 0, 1, ..., aslant if they need more than `room` letters."""
    is_tight = longest_line(labels) * len(labels) > room
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    ax.set_xticks(range(len(labels)), labels, minor=False, **slant)
    ax.tick_params(axis="x", length=0)


def longest_line(labels: Iterable[str]) -> int:
    return max(len(line) for label in labels for line in label.split("\n"))


def legend_above(ax: Axes, columns: int = 4) -> None:
    """A legend where it can hide no data."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        borderpad=0,
        handlelength=1.4,
        columnspacing=1.4,
    )
