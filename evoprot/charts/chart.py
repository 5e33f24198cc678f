"""A plot as plain data. `evoprot.plots` draws it with Matplotlib, and a report writes it as SVG."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import ArrayLike

from ..utils.arrays import FloatArray
from ..utils.wording import printable, short_names, shortened

# Okabe and Ito's colours, which readers with any common colour blindness tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
ACCENT, INK, GREY, FAINT = COLOURS[0], "#1c2430", "#7b8494", "#e3e6eb"
Relative = Literal["", "x", "y"]  # The coordinate, if any, that runs from 0 to 1 across the axes.


def number(value: float) -> str:
    # Adding 0 turns a negative zero into a plain one.
    return f"{value + 0:,.12g}"


def compact(value: float) -> str:
    """Format a number with an SI prefix if it is large.

    >>> [compact(value) for value in (0.25, 9000, -12500, 3e9, 1e20)]
    ['0.25', '9000', '-12.5k', '3G', '1e+20']
    """
    thousands = int(np.log10(abs(value))) // 3 if 1e4 <= abs(value) < 1e15 else 0
    return f"{value / 1000**thousands + 0:.12g}{' kMGT'[thousands]}".strip()


def percent(share: float) -> str:
    return f"{100 * share + 0:.4g}%"


@dataclass
class Axis:
    """An axis of a chart. A limit that is None follows the data."""

    label: str
    low: float | None = None
    high: float | None = None
    _: KW_ONLY
    format: Callable[[float], str] = number
    steps: int = 7  # The largest number of intervals between ticks.
    is_whole: bool = False
    is_log: bool = False
    names: Sequence[str] = ()  # Labels for the positions 0, 1, ..., instead of numbers.


@dataclass
class Line:
    """A line or a set of points. NaN leaves a gap, and styles are named as in Matplotlib."""

    x: ArrayLike
    y: ArrayLike
    colour: str = ACCENT
    dash: str = "-"
    _: KW_ONLY
    width: float = 1.5
    marker: str = ""
    size: float = 6
    alpha: float = 1
    label: str = ""
    relative: Relative = ""


@dataclass
class Band:
    """The area between two lines."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str = ACCENT
    alpha: float = 0.14
    label: str = ""


@dataclass
class Text:
    x: float
    y: float
    text: str
    colour: str = INK
    _: KW_ONLY
    align: Literal["left", "center", "right"] = "center"
    scale: float = 1
    angle: float = 0
    relative: Relative = ""


Mark = Line | Band | Text


@dataclass
class Chart:
    """Two axes, and the marks that are drawn on them in order."""

    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    legend: Literal["", "above", "anywhere"] = ""

    def add(self, *marks: Mark) -> "Chart":
        self.marks += marks
        return self


def row_axis(label: str, names: Sequence[str]) -> Axis:
    """Return an axis of named rows, at the heights 0, 1, ... from the top down."""
    return Axis(label, len(names) - 0.4, -0.6, names=names)


def label_angle(names: Sequence[str]) -> float:
    """Return the angle at which names fit side by side, given room for about 36 letters."""
    longest = max((len(line) for name in names for line in name.split("\n")), default=0)
    return 0 if longest * len(names) <= 36 else 35 if len(names) <= 8 else 90


def dots(x: Any, y: Any, colour: str = ACCENT, marker: str = "o", **style: Any) -> Line:
    return Line(np.ravel(x), np.ravel(y), colour, "", marker=marker, **style)


def reference_line(x: ArrayLike, y: ArrayLike, **style: Any) -> Line:
    """Return a grey dotted line to compare the data with."""
    return Line(x, y, GREY, ":", width=1, **style)


def vertical_line(x: float) -> Line:
    return reference_line([x, x], [0, 1], relative="y")


def segments(start: Any, end: Any) -> FloatArray:
    """Return one coordinate of many separate line segments, with NaN between them.

    >>> segments(0, [1, 2]).tolist()
    [0.0, 1.0, nan, 0.0, 2.0, nan]
    """
    return np.column_stack(np.broadcast_arrays(start, end, np.nan)).astype(float).ravel()


def stairs(x: Any, y: Any) -> tuple[FloatArray, FloatArray]:
    """Return the corners of a step function, which keeps each value until the next."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]


def boxes(edges: Iterable[Any], *style: Any) -> Band:
    """Return rectangles, given their left, right, lower and upper edges."""
    left, right, low, high = np.broadcast_arrays(*edges)
    return Band(segments(left, right), segments(low, low), segments(high, high), *style)


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def line_style(position: int) -> tuple[str, str]:
    """Return the colour and dash of a series. Dashes change once the colours run out."""
    return colour(position), DASHES[position // len(COLOURS) % len(DASHES)]


def short(name: object, width: int = 32) -> str:
    """Shorten a user's name to the width of `width` Latin letters.

    >>> short("血清アミロイド蛋白質A", 12)
    '血清ア…質A'
    """
    return shortened(text := printable(name), _letters_within(width, text))


def _letters_within(width: int, text: str) -> int:
    return width * len(text) // (len(text) + sum(map(is_wide, text))) if text else width


def short_apart(names: Iterable[object], width: int = 32) -> list[str]:
    """Shorten several names as `short` does, but keep what tells them apart."""
    texts = list(map(printable, names))
    rooms = (room for text in texts if (room := _letters_within(width, text)) < len(text))
    return short_names(texts, min(rooms, default=width))


def is_wide(letter: str) -> bool:
    return east_asian_width(letter) in "WF"


def wrapped(names: Iterable[object], width: int) -> list[str]:
    r"""Shorten names as `short_apart` does, but wrap each onto a second line if it needs one.

    >>> wrapped(["biochemical control", "case"], 12)
    ['biochemical\ncontrol', 'case']
    """
    lines = [
        textwrap.wrap(printable(name), width, break_long_words=False) or [""] for name in names
    ]
    firsts = short_apart([own[0] for own in lines], width + 2)
    seconds = short_apart([" ".join(own[1:]) for own in lines], width + 2)
    return [f"{first}\n{second}".strip() for first, second in zip(firsts, seconds, strict=True)]
