"""Charts of a model's curves and two-way tables."""

from typing import Any

import numpy as np

from ..model.model import Table, Terms
from ..search.base import BaseSearch
from ..utils.arrays import FloatArray
from ..utils.errors import InputError, listing
from .chart import ACCENT, COLOURS, Axis, Chart, Line, Text, boxes, line_style, row_axis, short

WIDE_RANGE = 100  # A marker whose values span this factor gets a logarithmic axis.


def shaped_markers(search: BaseSearch) -> list[tuple[str, ...]]:
    """Return the names of each marker that has a curve, and of each pair that has a table."""
    terms, names = search.model_.terms(), search.predictor_.markers
    return [tuple(names[at] for at in table.markers) for table in terms.tables] if terms else []


def marker_curve(search: BaseSearch, marker: Any) -> Chart:
    """Plot what a marker's value adds to the model's log odds, apart from any pair."""
    terms, table = _find(search, marker)
    (position,) = table.markers
    knots, levels = terms.knots[position], terms.levels[position]
    # The line bends at the knots of the marker's score, and at the points of its curve.
    values = np.union1d(knots, np.interp(table.grids[0], levels, knots))
    scores = np.zeros((len(values), len(terms.knots)))
    scores[:, position] = np.interp(values, knots, levels)
    added = table.at(scores) + scores @ terms.weights
    name = short(search.predictor_.features.readable(search.panel_)[position])
    is_log = bool(0 < WIDE_RANGE * values[0] <= values[-1])
    odds = _log_odds(search, added - table.at(0 * scores))
    title = f"Log odds of {next(iter(odds))}" if len(odds) == 1 else "Log odds"
    chart = Chart(Axis(name, is_log=is_log, steps=4), Axis(title))
    chart.legend = "above" if len(odds) > 1 else ""
    for number, (label, line) in enumerate(odds.items()):
        chart.add(Line(values, line, *line_style(number), label=label))
    return chart


def pair_table(search: BaseSearch, marker: Any, other: Any) -> Chart:
    """Plot what two markers add to the model's log odds together, beyond their own curves."""
    terms, table = _find(search, marker, other)
    odds = _log_odds(search, table.values)
    label, added = max(odds.items(), key=lambda item: np.ptp(item[1]))
    names = search.predictor_.features.readable(search.panel_[list(table.markers)])
    rows, columns = (
        [f"{value:.3g}" for value in np.interp(grid, terms.levels[at], terms.knots[at])]
        for at, grid in zip(table.markers, table.grids, strict=True)
    )
    x = Axis(f"{short(names[1], 24)} (log odds of {label})", -0.5, len(rows) - 0.5, names=columns)
    chart, largest = Chart(x, row_axis(short(names[0]), rows)), abs(added).max() + 1e-12
    for (row, column), value in np.ndenumerate(added):
        edges = column - 0.49, column + 0.49, row - 0.49, row + 0.49
        chart.add(boxes(edges, COLOURS[1] if value > 0 else ACCENT, 0.6 * abs(value) / largest))
        chart.add(Text(column, row, f"{round(value, 1) + 0:+.1f}"))
    return chart


def _find(search: BaseSearch, *markers: Any) -> tuple[Terms, Table]:
    columns = set(search.predictor_.features.find(markers, "marker"))
    if (terms := search.model_.terms()) is not None:
        for table in terms.tables:
            if set(search.panel_[list(table.markers)].tolist()) == columns:
                return terms, table
    known = [" with ".join(names) for names in shaped_markers(search)]
    has = f"It has them for {listing(known, 14)}." if known else "It has none to draw."
    raise InputError(f"The model has no curve or table for {listing(markers)}. {has}")


def _log_odds(search: BaseSearch, sums: FloatArray) -> dict[str, FloatArray]:
    """Return each class's part of the `sums`, or with two classes the positive one's log odds."""
    outcome = search.predictor_.outcome
    names = [short(name, 18) for name in outcome.stratum_names]
    if len(names) != 2:
        return {name: sums[..., label] for label, name in enumerate(names)}
    positive = 1 if (given := getattr(outcome, "positive", None)) is None else given
    return {names[positive]: sums[..., positive] - sums[..., 1 - positive]}
