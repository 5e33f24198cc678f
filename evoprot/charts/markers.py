"""The data behind a panel. `X` is a DataFrame, and a marker is a column's name or an m/z."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import FloatArray, IntArray, quantiles
from ..core.errors import InputError
from ..core.features import Features
from .chart import (
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    Text,
    colour,
    dots,
    line_style,
    rows,
    segments,
    short,
    wrapped,
)

CLOSE_UP = 0.015  # either side of a marker, as a share of its m/z
FEWEST_POINTS, MOST_POINTS = 12, 200  # either side
MOST_DOTS = 150  # of a class
MOST_LABELS = 40
HEADROOM = 0.76  # of the height is for the spectra, and the rest for the markers' labels


def spectra(X: pd.DataFrame, y: Any, markers: Iterable[Any] = ()) -> Chart:
    """Each class's mean spectrum, with the markers' positions."""
    (mz, order), classes = _points(X), _classes(X, y)
    means = _means(X.to_numpy(), np.array(list(classes.values())))[:, order]
    x = Axis("m/z", mz[0], mz[-1], format=_mz, steps=10)
    chart = Chart(x, Axis("Mean intensity", format=_compact), legend="above")
    for position, (name, members) in enumerate(classes.items()):
        style, label = line_style(position), f"{short(name)} ({members.sum():,})"
        chart.add(Line(mz, means[position], *style, width=0.9, alpha=0.9, label=label))
    if len(places := np.sort([float(marker) for marker in markers])):
        low = float(np.nanmin(means))
        span = float(np.nanmax(means)) - low or 1
        chart.y.low, chart.y.high = low - 0.05 * span, low + (1.1 / HEADROOM - 0.05) * span
        _flag(chart, places, mz[0], mz[-1] - mz[0])
    return chart


def _flag(chart: Chart, places: FloatArray, start: float, span: float) -> None:
    """Lines at the markers, and above the spectra their labels, pushed apart."""
    foot = np.full(len(places), HEADROOM)
    chart.add(Line(segments(places, places), segments(0, foot), GREY, ":", width=0.7, relative="y"))
    if len(places) > MOST_LABELS:
        return
    from scipy.optimize import isotonic_regression

    gaps = np.arange(len(places)) * 0.022
    shares = isotonic_regression((places - start) / span - gaps).x.clip(0.012, 0.988 - gaps[-1])
    moved = start + span * (shares + gaps)
    chart.add(Line(segments(places, moved), segments(foot, 0.82), GREY, width=0.7, relative="y"))
    for place, x in zip(places, moved, strict=True):
        chart.add(Text(x, 0.835, f"{place:.5g}", align="left", scale=0.83, angle=90, relative="y"))


def close_up(X: pd.DataFrame, y: Any, marker: Any) -> Chart:
    """The spectra around one marker: each class's mean, and the middle half of its samples."""
    (mz, columns), place = _points(X), float(marker)
    start, middle, end = np.searchsorted(mz, place * np.array([1 - CLOSE_UP, 1, 1 + CLOSE_UP]))
    before, after = np.clip([middle - start, end - middle], FEWEST_POINTS, MOST_POINTS)
    near = slice(max(middle - before, 0), middle + after + 1)
    mz, values = mz[near], X.iloc[:, columns[near]].to_numpy()
    x = Axis("m/z", mz[0], mz[-1], format=_mz, steps=4)
    chart, classes = Chart(x, Axis("Intensity", format=_compact, steps=4)), _classes(X, y)
    means = _means(values, np.array(list(classes.values())))
    for position, (name, members) in enumerate(classes.items()):
        low, high = _middle_half(values[members])
        chart.add(
            Band(mz, low, high, colour(position)),
            Line(mz, means[position], *line_style(position), width=1.3, label=short(name)),
        )
    return chart.add(Line([place, place], [0, 1], INK, ":", width=0.9, relative="y"))


def marker_values(X: pd.DataFrame, y: Any, marker: Any) -> Chart:
    """One marker by class: a dot for each sample, and the median and quartiles.

    Of a class of more than 150 samples, 150 evenly ranked ones are drawn.
    """
    if isinstance(marker, float):
        mz, columns = _points(X)
        column = columns[np.abs(mz - marker).argmin()]
    else:
        column = _features(X).locate(Features.named([marker]))[0]
    values, classes = X.iloc[:, column].to_numpy(float), _classes(X, y)
    seen, rng = values[~np.isnan(values)], np.random.default_rng(0)
    is_wide = len(seen) and 0 < 100 * seen.min() < seen.max()
    is_log = bool(is_wide and seen.max() > 5 * np.median(seen))
    x = Axis("Value (log scale)" if is_log else "Value", format=_compact, steps=4, is_log=is_log)
    chart = Chart(x, rows("Class", [wrapped(name, 12) for name in classes]))
    for row, members in enumerate(classes.values()):
        known = np.sort(values[members & ~np.isnan(values)])
        if len(known):
            some = known[np.linspace(0, len(known) - 1, min(len(known), MOST_DOTS)).astype(int)]
            heights = row + rng.uniform(-0.26, 0.26, len(some))
            low, middle, high = quantiles(known, [0.25, 0.5, 0.75])
            across, up = [low, high, np.nan, middle, middle], np.array([0, 0, 0, -0.3, 0.3])
            chart.add(dots(some, heights, colour(row), size=3, alpha=0.55))
            chart.add(Line(across, row + up, INK, width=1.2))
        if lost := members.sum() - len(known):
            note = f"{lost:,} missing"
            chart.add(Text(1, row - 0.42, note, GREY, align="right", scale=0.7, relative="x"))
    return chart


def _features(X: pd.DataFrame) -> Features:
    if not isinstance(X, pd.DataFrame):
        raise InputError("This plot finds markers by name or m/z, so X must be a DataFrame.")
    return Features.of(X)


def _points(X: pd.DataFrame) -> tuple[FloatArray, IntArray]:
    """The m/z values in ascending order, and their columns."""
    if (features := _features(X)).mz is None:
        raise InputError("This plot is for spectra, but the columns of X are no m/z values.")
    return features.numbers[features.points], features.points


def _classes(X: pd.DataFrame, y: Any) -> dict[Any, Any]:
    """For each class, which samples are of it."""
    if len(y) != len(X):
        raise InputError(f"X has {len(X)} samples, but y has {len(y)}.")
    codes, names = pd.factorize(y if isinstance(y, pd.Series) else np.asarray(y), sort=True)
    return {name: codes == position for position, name in enumerate(names)}


def _means(values: Any, members: Any) -> FloatArray:
    """Each class's means of the values that are known, without a copy of them all."""
    weights, means = members.astype(np.float32), []
    for block in np.array_split(values, values.size // 2**20 + 1, axis=1):
        known = ~np.isnan(block := block.astype(np.result_type(block, np.float32), copy=False))
        if known.all():
            means.append(weights @ block / members.sum(axis=1, keepdims=True))
        else:
            with np.errstate(invalid="ignore"):
                means.append(weights @ np.where(known, block, 0) / (weights @ known))
    return np.hstack(means)


def _middle_half(values: FloatArray) -> FloatArray:
    """Each column's outer quartiles. NumPy's `nanquantile` takes the columns one by one."""
    ordered = np.sort(values, axis=0)  # gaps come last
    ranks = np.outer([0.25, 0.75], (~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    below = np.take_along_axis(ordered, np.floor(ranks).astype(int), 0)
    above = np.take_along_axis(ordered, np.ceil(ranks).astype(int), 0)
    return np.asarray(below + (above - below) * (ranks % 1))


def _mz(value: float) -> str:
    return f"{value:.10g}"


def _compact(value: float) -> str:
    """
    >>> [_compact(one) for one in (0.25, 9000, -12500, 3e9, 1e20)]
    ['0.25', '9000', '-12.5k', '3G', '1e+20']
    """
    thousands = int(np.log10(abs(value))) // 3 if 1e4 <= abs(value) < 1e15 else 0
    return f"{value / 1000**thousands + 0:.12g}{' kMGT'[thousands]}".strip()
