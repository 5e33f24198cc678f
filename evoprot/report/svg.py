"""Charts as SVG. Matplotlib would take longer to draw a page than the analysis takes to run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from typing import Any, Literal

import numpy as np

from ..charts.chart import GREY, INK, Axis, Band, Chart, Line, Mark, Text, is_wide, label_angle
from ..utils.arrays import FloatArray

FONT, LEADING, TICK, GAP = 9, 11, 3.5, 4  # in points, as is all that follows
DASHES = {"--": (3.7, 1.6), ":": (1, 1.65), "-.": (6.4, 1.6, 1, 1.6)}  # in line widths
ANCHORS = {"left": "start", "center": "middle", "right": "end"}
SHAPES = {  # outlines of markers, a point wide
    "s": [(-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)],
    "D": [(0, -0.6), (0.6, 0), (0, 0.6), (-0.6, 0)],
    "^": [(0, -0.55), (0.55, 0.45), (-0.55, 0.45)],
    "v": [(0, 0.55), (0.55, -0.45), (-0.55, -0.45)],
    "<": [(-0.55, 0), (0.45, 0.55), (0.45, -0.55)],
}
MARGIN = 0.05  # around the data, where an axis has no limit


class Scale:
    """Maps the values on one axis of a chart to places in a picture.

    The limits `low` and `high`, which are logarithms on a log axis, fall on the ends of `span`.
    """

    span = (0.0, 1.0)

    def __init__(self, chart: Chart, side: Literal["x", "y"]) -> None:
        self.axis: Axis = getattr(chart, side)
        self.low, self.high = self._limits(chart, side)
        self.ticks = self._ticks()
        numbers = (self.axis.format(tick).replace("-", "\N{MINUS SIGN}") for tick in self.ticks)
        self.labels = list(self.axis.names or numbers)

    def __call__(self, values: Any, is_relative: bool = False) -> FloatArray:
        shares = np.asarray(values, float) if is_relative else self.share(values)
        return self.span[0] + shares * (self.span[1] - self.span[0])

    def share(self, values: Any) -> FloatArray:
        return (self._linear(values) - self.low) / (self.high - self.low)

    def _linear(self, values: Any) -> FloatArray:
        values = np.asarray(values, float)
        return np.log10(np.where(values > 0, values, np.nan)) if self.axis.is_log else values

    def _limits(self, chart: Chart, side: str) -> tuple[float, float]:
        """Return the axis's own limits, or where it has none, those of the marks with a margin."""
        low, high = given = self._linear([self.axis.low, self.axis.high])
        if np.isnan(given).any():
            values = np.concatenate([given, *map(self._linear, _coordinates(chart, side))])
            values = values[np.isfinite(values)]
            least, most = (values.min(), values.max()) if len(values) else (0, 1)
            is_constant = most - least <= 1e-9 * abs(most)
            margin = MARGIN * ((abs(most) or 1) if is_constant else most - least)
            low, high = np.where(np.isnan(given), [least - margin, most + margin], given)
        return (low, high) if low != high else (low - 0.5, high + 0.5)

    def _ticks(self) -> FloatArray:
        axis = self.axis
        if axis.names:
            return np.arange(len(axis.names), dtype=float)
        if not axis.is_log:
            return round_numbers(self.low, self.high, axis.steps, axis.is_whole)
        if len(powers := round_numbers(self.low, self.high, axis.steps, is_whole=True)) > 1:
            return 10**powers
        ticks = np.outer(10 ** (np.floor(self.low) + np.arange(3)), [1, 2, 5]).ravel()
        ticks = ticks[abs(self.share(ticks) - 0.5) <= 0.5]
        return ticks if len(ticks) > 1 else round_numbers(10**self.low, 10**self.high, axis.steps)


def round_numbers(low: float, high: float, most: int, is_whole: bool = False) -> FloatArray:
    """Return ticks in at most `most` steps of 1, 2 or 5 times a power of ten.

    >>> round_numbers(-0.02, 1, 7).tolist(), round_numbers(0.9, 3.2, 7, is_whole=True).tolist()
    ([0.0, 0.2, 0.4, 0.6, 0.8, 1.0], [1.0, 2.0, 3.0])
    >>> round_numbers(-4.7, 4.7, 4, is_whole=True).tolist()
    [-4.0, -2.0, 0.0, 2.0, 4.0]
    """
    least = max((high - low) / most, is_whole)
    power = int(np.floor(np.log10(least)))
    step = next(digit * 10.0**power for digit in (1, 2, 5, 10) if digit * 10.0**power >= least)
    ticks = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    if len(ticks) < 2 and (step > 1 or not is_whole):  # one number is no scale
        return round_numbers(low, high, most + 1)
    return np.round(ticks, -power) + 0


def _coordinates(chart: Chart, side: str) -> Iterator[Any]:
    for mark in chart.marks:
        if isinstance(mark, Band):
            yield from [mark.x] if side == "x" else [mark.low, mark.high]
        elif isinstance(mark, Line) and mark.relative != side:
            yield getattr(mark, side)


def svg(charts: Sequence[Chart], width: float, height: float, description: str) -> str:
    """Draw charts side by side. A legend is above its chart, and adds height if it needs to."""
    parts, tops, width = [], [0.0], width / len(charts)
    for position, chart in enumerate(charts):
        content, top = _chart(chart, width, height)
        parts.append(f'<g transform="translate({position * width:.1f})">{content}</g>')
        tops.append(top)
    box = f"0 {min(tops):.1f} {width * len(charts):.1f} {height - min(tops):.1f}"
    return (
        f'<svg viewBox="{box}" role="img" aria-label="{escape(description)}" font-size="{FONT}" '
        f'fill="{INK}">{"".join(parts)}</svg>'
    )


def most_lines(labels: Sequence[str]) -> int:
    return max((label.count("\n") + 1 for label in labels), default=1)


def _chart(chart: Chart, width: float, height: float) -> tuple[str, float]:
    """Return a chart's elements, and how far up they reach. Its texts decide the margins."""
    x, y, angle = Scale(chart, "x"), Scale(chart, "y"), label_angle(chart.x.names)
    texts = [mark for mark in chart.marks if isinstance(mark, Text)]
    beside = [_width(text.text) + 3 * GAP for text in texts if text.relative == "x" and text.x > 1]
    x_widest, y_widest = (max([2 * FONT, *map(_width, scale.labels)]) for scale in (x, y))
    y_scale = min(1, 0.5 * width / y_widest)
    left = y_scale * y_widest + 2 * GAP + (LEADING + GAP) * bool(chart.y.label)
    right = width - max([GAP if chart.x.names else x_widest / 2, *beside])
    room, sine = (right - left) / max(len(x.labels), 1), np.sin(np.radians(angle))
    x_scale = min(1, room / (FONT * most_lines(x.labels) / sine if angle else x_widest + 2))
    below = x_scale * (LEADING * most_lines(x.labels) + x_widest * sine)
    bottom = height - below - LEADING - 3 * GAP
    is_headed = chart.legend or any(not text.relative and y.share(text.y) > 1 for text in texts)
    top = LEADING + 2 * GAP if is_headed else GAP
    x.span, y.span = (left, right), (bottom, top)

    parts = [part for mark in chart.marks for part in _mark(mark, x, y)]
    ruler = f'fill="none" stroke="{GREY}" stroke-width="0.8"'
    if not chart.x.names:
        ticks = "".join(f"M{place:.1f} {bottom:.1f}v{TICK}" for place in x(x.ticks))
        parts.append(f'<path d="M{left:.1f} {bottom:.1f}H{right:.1f}{ticks}" {ruler}/>')
    if not chart.y.names:
        ticks = "".join(f"M{left:.1f} {place:.1f}h{-TICK}" for place in y(y.ticks))
        parts.append(f'<path d="M{left:.1f} {bottom:.1f}V{top:.1f}{ticks}" {ruler}/>')
    down = bottom + GAP + 2.5 + x_scale * FONT / 2 * (1 if angle else most_lines(x.labels))
    labels = [
        Text(place, down, label, align="right" if angle else "center", scale=x_scale, angle=angle)
        for place, label in zip(x(x.ticks), x.labels, strict=True)
    ] + [
        Text(left - TICK - 3, place, label, align="right", scale=y_scale)
        for place, label in zip(y(y.ticks), y.labels, strict=True)
    ]
    middle = min((left + right) / 2, width - _width(chart.x.label) / 2)
    labels.append(Text(middle, height - FONT / 2 - GAP, chart.x.label))
    labels.append(Text(FONT / 2 + 2, (top + bottom) / 2, chart.y.label, angle=90))
    legend, reach = _legend(chart, left, width) if chart.legend else ("", 0)
    return "".join([*parts, *map(_text, labels), legend]), reach


def _mark(mark: Mark, x: Scale, y: Scale) -> Iterator[str]:
    if isinstance(mark, Band):
        yield _band(mark, x(mark.x), y(mark.low), y(mark.high))
        return
    across, up = x(mark.x, mark.relative == "x"), y(mark.y, mark.relative == "y")
    if isinstance(mark, Text):
        yield _text(replace(mark, x=float(across), y=float(up)))
    elif (up > y.span[0] + 1).any():  # it leaves the axes, and an inner picture cuts it off
        size = f'width="{x.span[1]:.1f}" height="{y.span[0]:.1f}"'
        yield f'<svg {size} overflow="hidden">{"".join(_line(mark, across, up))}</svg>'
    else:
        yield from _line(mark, across, up)


def _line(line: Line, x: FloatArray, y: FloatArray) -> Iterator[str]:
    stroke = f'fill="none" stroke="{line.colour}"'
    stroke += f' stroke-opacity="{line.alpha}"' if line.alpha < 1 else ""
    if line.dash:
        dashes = " ".join(f"{line.width * length:.3g}" for length in DASHES.get(line.dash, ()))
        ends = f'stroke-dasharray="{dashes}"' if dashes else 'stroke-linecap="round"'
        path = "".join(_path(*_thinned(*run)) for run in _runs(x, y))
        yield f'<path d="{path}" {stroke} stroke-width="{line.width}" {ends}/>'
    points = np.c_[x, y][np.isfinite(x) & np.isfinite(y)] if line.marker else np.empty((0, 2))
    if line.marker == "o":  # a stroke of no length is a dot, and separate ones darken each other
        dots = "".join(f'<path d="M{a:.1f} {b:.1f}h0"/>' for a, b in points.tolist())
        yield f'<g {stroke} stroke-width="{line.size}" stroke-linecap="round">{dots}</g>'
    elif line.marker:
        outline = line.size * np.array(SHAPES[line.marker])
        path = "".join(_path(*(point + outline).T) for point in points)
        yield f'<path d="{path}" fill="{line.colour}"/>'


def _band(band: Band, x: FloatArray, low: FloatArray, high: FloatArray) -> str:
    outlines = (
        (np.concatenate([along, along[::-1]]), np.concatenate([below, above[::-1]]))
        for along, below, above in _runs(x, low, high)
    )
    path = "".join(_path(*outline) for outline in outlines)
    return f'<path d="{path}" fill="{band.colour}" fill-opacity="{band.alpha:.2g}"/>'


def _runs(*coordinates: FloatArray) -> Iterator[list[FloatArray]]:
    """Yield the stretches of a line between its missing values."""
    is_known = np.concatenate([[False], np.isfinite(coordinates).all(axis=0), [False]])
    for start, end in np.flatnonzero(is_known[1:] != is_known[:-1]).reshape(-1, 2).tolist():
        yield [values[start:end] for values in coordinates]


def _thinned(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Thin a dense line to its highest and lowest value in each third of a point's width."""
    if len(x) < 6 * abs(x[-1] - x[0]) + 100:
        return x, y
    starts = np.flatnonzero(np.diff(np.floor(3 * x), prepend=np.nan))
    low, high = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
    is_rising = y[starts] < y[np.append(starts[1:], len(y)) - 1]
    return x[starts].repeat(2), np.where(is_rising, [low, high], [high, low]).T.ravel()


def _path(x: FloatArray, y: FloatArray) -> str:
    tenths = np.rint(np.array([x, y]).T * 10)
    steps = (tenths[1:] - tenths[:-1]) / 10  # which are shorter to write than places
    numbers = steps[steps.any(axis=1)].ravel().tolist() or [0, 0]
    return f"M{tenths[0, 0] / 10:g} {tenths[0, 1] / 10:g}l" + " ".join(map("{:g}".format, numbers))


def _text(text: Text) -> str:
    """Draw text centred on its height. It stays text, so the browser can show any script."""
    size, lines = FONT * text.scale, text.text.split("\n")
    style = f'x="{text.x:.1f}" text-anchor="{ANCHORS[text.align]}"'
    style += f' fill="{text.colour}"' if text.colour != INK else ""
    style += f' font-size="{size:.1f}"' if size != FONT else ""
    style += f' transform="rotate({-text.angle} {text.x:.1f} {text.y:.1f})"' if text.angle else ""
    first = text.y + size * (0.85 - len(lines) / 2)
    return "".join(
        f'<text {style} y="{first + row * size:.1f}">{escape(line)}</text>'
        for row, line in enumerate(lines)
        if line
    )


def _legend(chart: Chart, left: float, right: float) -> tuple[str, float]:
    """Draw a legend whose entries wrap. Its last row is in the picture, and the others above."""
    entries: list[tuple[Line | Band, float, int]] = []  # each with its x and its row
    x, row, room = left, 0, right - left - 2 * FONT
    for mark in chart.marks:
        if not isinstance(mark, Text) and mark.label:
            width = 2 * FONT + min(_width(mark.label), room)
            x, row = (left, row + 1) if entries and x + width > right else (x, row)
            entries.append((mark, x, row))
            x += width + 1.4 * FONT
    parts = []
    for mark, x, own in entries:
        y, ends = FONT - (row - own) * (LEADING + 1), x + np.array([0, 1.4 * FONT])
        if isinstance(mark, Band):
            parts.append(_band(mark, ends, np.full(2, y - 3), np.full(2, y + 3)))
        else:
            places = ends if mark.dash else ends.mean(keepdims=True)
            parts += _line(mark, places, np.full(len(places), y))
        scale = min(1, room / _width(mark.label))
        parts.append(_text(Text(x + 2 * FONT, y, mark.label, align="left", scale=scale)))
    return "".join(parts), -row * (LEADING + 1)


def _width(text: str) -> float:
    """Estimate a text's width generously, since the reader's font is unknown."""
    return FONT * max(sum(map(_letter, line)) for line in text.split("\n"))


def _letter(letter: str) -> float:
    if letter in "MWmw%@…" or is_wide(letter):
        return 1
    return 0.36 if letter in " .,:;()'-Ifijlrt" else 0.72 if letter.isupper() else 0.62
