"""Charts that a paper or a grant asks for: forest plots and learning curves."""

import numpy as np

from ..evaluation.analysis_result import Analysis
from ..evaluation.estimates import Estimates
from ..evaluation.planning import LearningCurve
from ..evaluation.subgroups import leading_rows, metric_name
from ..evaluation.validation import Validation
from ..utils.arrays import BoolArray, FloatArray
from ..utils.errors import InputError, unknown
from .chart import (
    ACCENT,
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    Text,
    dots,
    reference_line,
    row_axis,
    segments,
    short,
    short_apart,
    vertical_line,
)

# A line is cut at this ratio and its inverse, so that the others stay readable, but never before
# the furthest estimate.
FURTHEST_RATIO = 100


def effects(validation: Validation, most: int = 40) -> Chart:
    """Plot the markers' odds or hazard ratios, or slopes, with 95% intervals: a forest plot.

    If no marker has one beside the others, those of the markers alone are shown.
    """
    table, effect = validation.effects.head(most), validation.outcome.effect
    found, is_ratio = table.iloc[:, :3].to_numpy(), "ratio" in table
    if np.isnan(found[:, 0]).all():
        found, effect = table.iloc[:, 3:6].to_numpy(), f"{effect} alone"
    names = short_apart(marker_names(validation)[: len(table)], 28)
    if (units := table["per"]).nunique() > 1:
        names = [f"{name}, per {unit}" for name, unit in zip(names, units, strict=True)]
    of = ""
    if "contrast" in table:
        classes, reference = compared(validation)
        if len(set(classes)) > 1:
            names = list(map("{}: {}".format, names, short_apart(classes[: len(names)], 24)))
            of = f", versus {short(reference)}"
        else:
            of = ", " + " versus ".join(short_apart(filter(None, [classes[0], reference]), 28))
    per = f" per {units.iloc[0]}" if units.nunique() == 1 else ""
    reach = np.r_[1 / FURTHEST_RATIO, FURTHEST_RATIO, found[:, 0] / 2, found[:, 0] * 2]
    shown = found.clip(np.nanmin(reach), np.nanmax(reach)) if is_ratio else found
    texts = list(map(with_interval, found))
    x = Axis(f"{effect.capitalize()}{per}{of}", is_log=is_ratio)
    chart = _forest(Chart(x, row_axis("Marker", names)), shown, texts, np.isnan(found[:, 0]))
    return chart.add(vertical_line(float(is_ratio)))


def compared(validation: Validation) -> tuple[list[str], str]:
    """Return the class of each row of `effects`, and the one that all are set against, if any."""
    outcome, contrasts = validation.outcome, validation.effects["contrast"]
    # A class may have the word in its own name, as graft versus host disease has.
    base = outcome.stratum_names[outcome.contrasts()[1].sum(axis=0).argmin()]
    classes = contrasts.str.removesuffix(f" versus {base}")
    return classes.tolist(), "" if classes.equals(contrasts) else base


def with_interval(found: FloatArray) -> str:
    """Write an (estimate, low, high) to three digits.

    >>> with_interval(np.array([2, 0.5, 1234.5]))
    '2.00 (0.500 to 1.23e+03)'
    """
    texts = (f"{value:#.3g}".removesuffix(".") for value in found)
    return "unknown" if np.isnan(found[0]) else "{} ({} to {})".format(*texts)


def marker_names(validation: Validation) -> list[str]:
    """Name the marker of each row of a validation's `effects`, with an m/z rounded."""
    predictor = validation.predictor
    names = dict(zip(predictor.markers, predictor.features.readable(predictor.panel), strict=True))
    return [names[marker] for marker in validation.effects.index]


def subgroups(result: Estimates, annotation: str | None = None) -> Chart:
    """Plot the result in each group of one annotation, with 95% intervals. Grey is too few."""
    if not (tables := leading_rows(result.by_subgroup, result.question)):
        raise InputError("This result has no subgroups. Ask for them with subgroups=.")
    if (annotation := annotation or next(iter(tables))) not in tables:
        raise unknown("annotation", annotation, tables)
    metric, table = tables[annotation]
    found = table[["estimate", "low", "high"]].to_numpy()
    names = list(map("{} ({:,})".format, short_apart(table.index, 22), table["subjects"]))
    texts = [
        "too few" if is_small else result.shown(value, metric)
        for value, is_small in zip(table["estimate"], table["too_small"], strict=True)
    ]
    x = _metric_axis(result, metric)
    chart = _forest(Chart(x, row_axis("Group", names)), found, texts, table["too_small"].to_numpy())
    return chart.add(vertical_line(result.summary.loc[metric, "estimate"]))


def blocks(analysis: Analysis) -> Chart:
    """Plot the result of each table of measurements alone, and of all together."""
    if (table := analysis.by_block).empty:
        raise InputError("These data are not of several tables.")
    result, found = analysis.assessment, table[["estimate", "low", "high"]].to_numpy()
    chart = Chart(
        _metric_axis(result, result.question), row_axis("Block", short_apart(table.index))
    )
    texts = list(map(result.shown, table["estimate"]))
    return _forest(chart, found, texts, np.zeros(len(table), bool)).add(vertical_line(found[-1, 0]))


def _metric_axis(result: Estimates, metric: str) -> Axis:
    name = metric_name(metric)
    axis = Axis(name[0].upper() + name[1:], 0, steps=5)
    if metric not in ("rmse", "mean_error"):
        axis.high, axis.format = 1, lambda at: result.shown(at, metric).replace(".0%", "%")
    return axis


def _forest(chart: Chart, found: FloatArray, texts: list[str], are_faint: BoolArray) -> Chart:
    """Draw a row for each (estimate, low, high), with its text to the right."""
    # An R² may lie far below 0, where the axis ends.
    for row, (estimate, low, high) in enumerate(found.clip(-np.inf if chart.x.low is None else 0)):
        shade, is_known = GREY if are_faint[row] else ACCENT, not np.isnan(estimate)
        text = texts[row] if is_known else "unknown"
        chart.add(
            Text(1.025, row, text, GREY if are_faint[row] else INK, align="left", relative="x")
        )
        if is_known:
            chart.add(
                Line([low, high], [row, row], shade, width=2), dots(estimate, row, shade, size=7)
            )
    return chart


def learning(curve: LearningCurve) -> Chart:
    """Plot the held-out result against the number of subjects, and its forecast with a band."""
    table, outcome = curve.table, curve.outcome
    measured = table[~table["extrapolated"]]
    ahead, sizes = table.iloc[len(measured) - 1 :], measured["subjects"]
    y = Axis(f"Held-out {metric_name(curve.question)}", format=lambda at: outcome.shown(at, True))
    return Chart(Axis("Subjects to learn from", 0, is_whole=True), y, legend="above").add(
        Band(ahead["subjects"], ahead["low"], ahead["high"]),
        reference_line([0, 1], [curve.guessing] * 2, relative="x"),
        Line(segments(sizes, sizes), segments(measured["low"], measured["high"]), alpha=0.4),
        Line(sizes, measured["estimate"], marker="o", size=5, label="measured"),
        Line(ahead["subjects"], ahead["estimate"], dash="--", label="forecast"),
    )


def stability(curve: LearningCurve) -> Chart:
    """Plot how alike the folds' panels are, against the number of subjects."""
    if (table := curve.table.dropna(subset="stability")).empty:
        raise InputError("The stability is unknown, as where nothing selects features.")
    y = Axis("Stability of the panel", min(0, table["stability"].min()), 1.02)
    chart = Chart(Axis("Subjects to learn from", 0, is_whole=True), y)
    return chart.add(Line(table["subjects"], table["stability"], marker="o", size=5))
