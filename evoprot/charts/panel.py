"""Charts of the training data behind a panel, and of its search. None estimates accuracy."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..data.features import Features
from ..search.base import BaseSearch
from ..utils.arrays import FloatArray, IntArray, quantiles
from ..utils.errors import InputError
from .chart import (
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    Text,
    boxes,
    colour,
    compact,
    dots,
    line_style,
    row_axis,
    segments,
    short_apart,
    stairs,
    wrapped,
)

# A close-up reaches this fraction of the marker's m/z to either side, which shows a whole peak.
CLOSE_UP_WIDTH = 0.015
# On either side, it has enough points to show a shape, and no more than a small plot can resolve.
MIN_POINTS, MAX_POINTS = 12, 200
MAX_DOTS = 150  # More dots in a class would hide each other.
MAX_LABELS = 40  # More labels do not fit side by side above a spectrum.
SPECTRA_HEIGHT = 0.76  # The rest of the plot's height is for the markers' labels.


def spectra(X: pd.DataFrame, y: Any, markers: Iterable[Any] = ()) -> Chart:
    """Plot each class's mean spectrum, with the markers' positions."""
    (mz, order), classes = _mz_axis(X), _classes(X, y)
    means = _means(X.to_numpy(), np.array(list(classes.values())))[:, order]
    x = Axis("m/z", mz[0], mz[-1], format=_format_mz, steps=10)
    chart = Chart(x, Axis("Mean intensity", format=compact), legend="above")
    names = short_apart(classes)
    for position, members in enumerate(classes.values()):
        style, label = line_style(position), f"{names[position]} ({members.sum():,})"
        chart.add(Line(mz, means[position], *style, width=0.9, alpha=0.9, label=label))
    if len(positions := np.sort([float(marker) for marker in markers])):
        low = float(np.nanmin(means))
        span = float(np.nanmax(means)) - low or 1
        chart.y.low, chart.y.high = low - 0.05 * span, low + (1.1 / SPECTRA_HEIGHT - 0.05) * span
        _label_markers(chart, positions, mz[0], mz[-1] - mz[0])
    return chart


def _label_markers(chart: Chart, positions: FloatArray, start: float, span: float) -> None:
    """Draw a line at each marker, with its label above the spectra."""
    foot = np.full(len(positions), SPECTRA_HEIGHT)
    chart.add(
        Line(segments(positions, positions), segments(0, foot), GREY, ":", width=0.7, relative="y")
    )
    if len(positions) > MAX_LABELS:
        return
    from scipy.optimize import isotonic_regression

    # Isotonic regression moves the labels as little as it can while it keeps a gap between them.
    gaps = np.arange(len(positions)) * 0.022
    shares = isotonic_regression((positions - start) / span - gaps).x.clip(0.012, 0.988 - gaps[-1])
    moved = start + span * (shares + gaps)
    chart.add(Line(segments(positions, moved), segments(foot, 0.82), GREY, width=0.7, relative="y"))
    for marker_mz, x in zip(positions, moved, strict=True):
        chart.add(
            Text(x, 0.835, f"{marker_mz:.5g}", align="left", scale=0.83, angle=90, relative="y")
        )


def close_up(X: pd.DataFrame, y: Any, marker: Any) -> Chart:
    """Plot the spectra around one marker: each class's mean and interquartile range."""
    (mz, columns), marker_mz = _mz_axis(X), float(marker)
    start, middle, end = np.searchsorted(
        mz, marker_mz * np.array([1 - CLOSE_UP_WIDTH, 1, 1 + CLOSE_UP_WIDTH])
    )
    before, after = np.clip([middle - start, end - middle], MIN_POINTS, MAX_POINTS)
    near = slice(max(middle - before, 0), middle + after + 1)
    mz, values = mz[near], X.iloc[:, columns[near]].to_numpy()
    x = Axis("m/z", mz[0], mz[-1], format=_format_mz, steps=4)
    chart, classes = Chart(x, Axis("Intensity", format=compact, steps=4)), _classes(X, y)
    means = _means(values, np.array(list(classes.values())))
    names = short_apart(classes)
    for position, members in enumerate(classes.values()):
        low, high = _quartiles(values[members])
        chart.add(
            Band(mz, low, high, colour(position)),
            Line(mz, means[position], *line_style(position), width=1.3, label=names[position]),
        )
    return chart.add(Line([marker_mz, marker_mz], [0, 1], INK, ":", width=0.9, relative="y"))


def marker_values(X: pd.DataFrame, y: Any, marker: Any) -> Chart:
    """Plot one marker by class: a dot for each sample, and the median and quartiles.

    In a class of more than 150 samples, 150 evenly spaced ranks get a dot.
    """
    if isinstance(marker, float):
        mz, columns = _mz_axis(X)
        column = columns[np.abs(mz - marker).argmin()]
    else:
        column = _features(X).locate(Features.named([marker]))[0]
    values, classes = X.iloc[:, column].to_numpy(float), _classes(X, y)
    measured, rng = values[~np.isnan(values)], np.random.default_rng(0)
    spans_decades = len(measured) and 0 < 100 * measured.min() < measured.max()
    is_log = bool(spans_decades and measured.max() > 5 * np.median(measured))
    x = Axis("Value (log scale)" if is_log else "Value", format=compact, steps=4, is_log=is_log)
    chart = Chart(x, row_axis("Class", wrapped(classes, 12)))
    for row, members in enumerate(classes.values()):
        known = np.sort(values[members & ~np.isnan(values)])
        if len(known):
            shown = known[np.linspace(0, len(known) - 1, min(len(known), MAX_DOTS)).astype(int)]
            heights = row + rng.uniform(-0.26, 0.26, len(shown))
            low, middle, high = quantiles(known, [0.25, 0.5, 0.75])
            across, up = [low, high, np.nan, middle, middle], np.array([0, 0, 0, -0.3, 0.3])
            chart.add(dots(shown, heights, colour(row), size=3, alpha=0.55))
            chart.add(Line(across, row + up, INK, width=1.2))
        if n_missing := members.sum() - len(known):
            note = f"{n_missing:,} missing"
            chart.add(Text(1, row - 0.42, note, GREY, align="right", scale=0.7, relative="x"))
    return chart


def _features(X: pd.DataFrame) -> Features:
    if not isinstance(X, pd.DataFrame):
        raise InputError("This plot finds markers by name or m/z, so X must be a DataFrame.")
    return Features.of(X)


def _mz_axis(X: pd.DataFrame) -> tuple[FloatArray, IntArray]:
    """Return the m/z values in ascending order, and their columns."""
    if (features := _features(X)).mz is None:
        raise InputError("This plot is for spectra, but the columns of X are no m/z values.")
    return features.numbers[features.points], features.points


def _classes(X: pd.DataFrame, y: Any) -> dict[Any, Any]:
    """Return a mask of each class's samples, by class."""
    if len(y) != len(X):
        raise InputError(f"X has {len(X)} samples, but y has {len(y)}.")
    codes, names = pd.factorize(y if isinstance(y, pd.Series) else np.asarray(y), sort=True)
    return {name: codes == position for position, name in enumerate(names)}


def _means(values: Any, members: Any) -> FloatArray:
    """Return each class's column means without missing values. Blocks keep the memory small."""
    weights, means = members.astype(np.float32), []
    for block in np.array_split(values, values.size // 2**20 + 1, axis=1):
        known = ~np.isnan(block := block.astype(np.result_type(block, np.float32), copy=False))
        if known.all():
            means.append(weights @ block / members.sum(axis=1, keepdims=True))
        else:
            with np.errstate(invalid="ignore"):
                means.append(weights @ np.where(known, block, 0) / (weights @ known))
    return np.hstack(means)


def _quartiles(values: FloatArray) -> FloatArray:
    """Return each column's lower and upper quartile, much faster than `np.nanquantile`."""
    ordered = np.sort(values, axis=0)  # Missing values are sorted last.
    ranks = np.outer([0.25, 0.75], (~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    below = np.take_along_axis(ordered, np.floor(ranks).astype(int), 0)
    above = np.take_along_axis(ordered, np.ceil(ranks).astype(int), 0)
    return np.asarray(below + (above - below) * (ranks % 1))


def _format_mz(value: float) -> str:
    return f"{value:.10g}"


def convergence(search: BaseSearch) -> Chart:
    """Plot the best score so far, and each generation's mean score."""
    generations, best, mean = search.logbook_.select("gen", "best", "mean")
    marker = "o" if len(generations) == 1 else ""
    return Chart(
        Axis("Generation", is_whole=True),
        Axis(f"Search {'score' if search.maximize_ else 'cost'} (not accuracy)"),
        legend="above",
    ).add(
        Line(*stairs(generations, best), marker=marker, label="best so far"),
        Line(generations, mean, GREY, width=1, marker=marker, label="mean of the generation"),
    )


def clusters(search: BaseSearch) -> Chart:
    """Plot the training samples of each class in each cluster of a leader model."""
    if not has_clusters(search):
        raise InputError("This model has no clusters. The recipe 'leader' makes one that has.")
    table = search.model_table_
    x = Axis("Cluster", 0.4, len(table) + 0.6, is_whole=True, steps=12)
    chart = Chart(x, Axis("Training samples", 0, is_whole=True), legend="above")
    positions, top = table["cluster"].to_numpy(), np.zeros(len(table))
    labels = short_apart(names := search.predictor_.outcome.stratum_names, 24)
    for position, name in enumerate(names):
        below, top = top, top + table[f"n {name}"].to_numpy()
        edges = (edge[top > below] for edge in (positions - 0.375, positions + 0.375, below, top))
        chart.add(boxes(edges, colour(position), 1, labels[position]))
    return chart


def has_clusters(search: BaseSearch) -> bool:
    names = search.predictor_.outcome.stratum_names
    return {"cluster", *(f"n {name}" for name in names)} <= set(search.model_table_)
