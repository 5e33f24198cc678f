"""From the values on one axis of a chart to places in a picture."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ..charts.chart import Axis, Band, Chart, Line
from ..utils.arrays import FloatArray

MARGIN = 0.05  # around the data, where an axis has no limit


class Scale:
    """`low` and `high` are the limits, as logarithms on such an axis. They fall on `span`."""

    span = (0.0, 1.0)

    def __init__(self, chart: Chart, side: Literal["x", "y"]) -> None:
        self.axis: Axis = getattr(chart, side)
        self.low, self.high = self._limits(chart, side)
        self.ticks = self._ticks()
        numbers = (self.axis.format(one).replace("-", "\N{MINUS SIGN}") for one in self.ticks)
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
        low, high = given = self._linear([self.axis.low, self.axis.high])
        if np.isnan(given).any():
            values = np.concatenate([given, *map(self._linear, _coordinates(chart, side))])
            values = values[np.isfinite(values)]
            least, most = (values.min(), values.max()) if len(values) else (0, 1)
            is_level = most - least <= 1e-9 * abs(most)
            margin = MARGIN * (abs(most) or 1 if is_level else most - least)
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
    """The multiples of 1, 2 or 5 times a power of ten that part a range into at most `most` steps.

    >>> round_numbers(-0.02, 1, 7).tolist(), round_numbers(0.9, 3.2, 7, is_whole=True).tolist()
    ([0.0, 0.2, 0.4, 0.6, 0.8, 1.0], [1.0, 2.0, 3.0])
    """
    least = max((high - low) / most, is_whole)
    power = int(np.floor(np.log10(least)))
    step = next(one * 10.0**power for one in (1, 2, 5, 10) if one * 10.0**power >= least)
    ticks = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    if len(ticks) < 2 and not is_whole:  # one number is no scale
        return round_numbers(low, high, most + 1)
    return np.round(ticks, -power) + 0


def _coordinates(chart: Chart, side: str) -> Iterator[Any]:
    for mark in chart.marks:
        if isinstance(mark, Band):
            yield from [mark.x] if side == "x" else [mark.low, mark.high]
        elif isinstance(mark, Line) and mark.relative != side:
            yield getattr(mark, side)
