"""Charts of a model's curves and two-way tables."""

from typing import Any

import numpy as np

from ..model.model import Table, Terms
from ..search.base import BaseSearch
from ..utils.arrays import FloatArray
from ..utils.errors import InputError, listing
from .chart import (
    ACCENT,
    COLOURS,
    Axis,
    Chart,
    Line,
    Text,
    boxes,
    colour,
    compact,
    dots,
    line_style,
    number,
    row_axis,
    short,
    short_apart,
)

WIDE_RANGE = 100  # A marker whose values span this factor gets a logarithmic axis.
LogOdds = list[tuple[str, FloatArray]]  # Each class's name, and what is added for it.


def shaped_markers(search: BaseSearch) -> list[tuple[str, ...]]:
    """Return the names of each marker that has a curve, and of each pair that has a table."""
    terms, names = search.model_.terms(), search.predictor_.markers
    return [tuple(names[at] for at in table.markers) for table in terms.tables] if terms else []


def marker_curve(search: BaseSearch, marker: Any) -> Chart:
    """Plot what a marker's value adds to the model's log odds, apart from any pair."""
    terms, table = _find(search, marker)
    values, odds = _curve(search, terms, table)
    name = _names(search)[table.markers[0]]
    # All of a model's curves have one scale, so that the wiggles of an idle marker look small.
    others = [_curve(search, terms, other)[1] for other in terms.tables if len(other.markers) == 1]
    heights = np.concatenate([line for lines in others for _, line in lines])
    margin = 0.05 * (np.ptp(heights) or 1)
    title = f"Log odds of {odds[0][0]}" if len(odds) == 1 else "Log odds"
    measured = values[values != 0]
    is_log = bool(len(measured) and 0 < WIDE_RANGE * measured[0] <= measured[-1])
    chart = Chart(
        Axis(name, format=compact if is_log else number, is_log=is_log, steps=4),
        Axis(title, heights.min() - margin, heights.max() + margin),
        legend="above" if len(odds) > 1 else "",
    )
    shown = (values > 0) | (not is_log)
    for count, (label, line) in enumerate(odds):
        chart.add(Line(values[shown], line[shown], *line_style(count), label=label))
        if not shown[0]:
            chart.add(dots(measured[0] / 3, line[0], colour(count), size=4))
            chart.x.label = f"{short(name, 24)} (dot: 0)"
    return chart


def pair_table(search: BaseSearch, marker: Any, other: Any) -> Chart:
    """Plot what two markers add to the model's log odds together, beyond their own curves."""
    terms, table = _find(search, marker, other)
    label, added = max(_log_odds(search, table.values), key=lambda item: np.ptp(item[1]))
    down, across = (_names(search)[at] for at in table.markers)
    rows, columns = (
        _told_apart(np.interp(grid, terms.levels[at], terms.knots[at]))
        for at, grid in zip(table.markers, table.grids, strict=True)
    )
    x, y = Axis(across, -0.5, len(rows) - 0.5, names=columns), row_axis(down, rows)
    y.high, largest = -0.9, abs(added).max() + 1e-12
    chart = Chart(x, y).add(Text(1, -0.7, f"Log odds of {label}", align="right", relative="x"))
    for (row, column), value in np.ndenumerate(added):
        edges = column - 0.49, column + 0.49, row - 0.49, row + 0.49
        chart.add(boxes(edges, COLOURS[1] if value > 0 else ACCENT, 0.6 * abs(value) / largest))
        chart.add(Text(column, row, f"{round(value, 1) + 0:+.1f}"))
    return chart


def _curve(search: BaseSearch, terms: Terms, table: Table) -> tuple[FloatArray, LogOdds]:
    """Return the values at which a marker's curve bends, and what it adds there."""
    (position,) = table.markers
    knots, levels = terms.knots[position], terms.levels[position]
    # The line bends at the knots of the marker's score, and at the points of its curve.
    values = np.union1d(knots, np.interp(table.grids[0], levels, knots))
    scores = np.zeros((len(values), len(terms.knots)))
    scores[:, position] = np.interp(values, knots, levels)
    added = table.at(scores) + scores @ terms.weights
    return values, _log_odds(search, added - table.at(0 * scores))


def _names(search: BaseSearch) -> list[str]:
    return short_apart(search.predictor_.features.readable(search.panel_))


def _told_apart(values: FloatArray) -> list[str]:
    """Write the values with three digits, or with more where two would look the same."""
    for digits in range(3, 10):
        texts = [compact(float(f"{value:.{digits}g}")) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _find(search: BaseSearch, *markers: Any) -> tuple[Terms, Table]:
    columns = set(search.predictor_.features.find(markers, "marker"))
    if (terms := search.model_.terms()) is not None:
        for table in terms.tables:
            if set(search.panel_[list(table.markers)].tolist()) == columns:
                return terms, table
    known = [" with ".join(names) for names in shaped_markers(search)]
    has = f"It has them for {listing(known, 14)}." if known else "It has none to draw."
    raise InputError(f"The model has no curve or table for {listing(markers)}. {has}")


def _log_odds(search: BaseSearch, sums: FloatArray) -> LogOdds:
    """Return each class's part of the `sums`, or with two classes the positive one's log odds."""
    outcome = search.predictor_.outcome
    names = short_apart(outcome.stratum_names, 18)
    if len(names) != 2:
        return [(name, sums[..., label]) for label, name in enumerate(names)]
    positive = 1 if (given := getattr(outcome, "positive", None)) is None else given
    return [(names[positive], sums[..., positive] - sums[..., 1 - positive])]
