"""Charts of performance on held-out samples, for classes, numbers and survival."""

from typing import Any

import numpy as np

from ..data.features import Features
from ..evaluation.assessment import Assessment
from ..evaluation.estimates import Estimates
from ..utils.errors import InputError
from .chart import (
    ACCENT,
    FAINT,
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    Text,
    boxes,
    dots,
    line_style,
    percent,
    reference_line,
    row_axis,
    segments,
    short_apart,
    stairs,
    vertical_line,
    wrapped,
)

MAX_DOTS = 1000  # More dots would hide each other, and only make the page larger.
DIAGONAL = reference_line([0, 1], [0, 1])


def roc(result: Estimates) -> Chart:
    """Plot the ROC curve of the positive class, or of each class against the rest."""
    x, y = Axis("1 - specificity", -0.02, 1), Axis("Sensitivity", 0, 1.02)
    chart, curves = Chart(x, y, [DIAGONAL], "anywhere"), result.roc
    area = f", AUC {result.summary.loc['auc', 'estimate']:.3f}" if curves.shape[1] == 1 else ""
    names = short_apart(result.classes, 24)
    for name, curve in curves.items():
        position = result.classes.index(name)
        style, label = line_style(position), names[position] + area
        chart.add(Line(np.r_[0, curve.index], np.r_[0, curve], *style, label=label))
    return chart


def confusion(result: Estimates) -> Chart:
    """Plot the confusion matrix, counted in subjects and averaged over the repeats."""
    size = len(counts := result.confusion.to_numpy())
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    names = wrapped(result.classes, 14) if size <= 5 else short_apart(result.classes, 18)
    chart = Chart(
        Axis("Predicted class", -0.5, size - 0.5, names=names), row_axis("True class", names)
    )
    for (row, column), count in np.ndenumerate(counts):
        share, edges = shares[row, column], (column - 0.49, column + 0.49, row - 0.49, row + 0.49)
        chart.add(boxes(edges, "#0a5aa5", 0.04 + 0.96 * share))
        if size <= 5 or count >= 0.05:
            text = f"{count:,.1f}".removesuffix(".0") + (f" ({share:.0%})" if size <= 3 else "")
            shade = "white" if share > 0.6 else INK
            chart.add(Text(column, row, text, shade, scale=0.78 if size > 6 else 1))
    return chart


def calibration(result: Estimates) -> Chart:
    """Plot the calibration curve: how often a class was true, by its predicted probability."""
    if (table := result.calibration) is None:
        raise InputError("The estimator gives no probabilities.")
    chart = Chart(Axis("Probability given", 0, 1), Axis("Share that it was true of", 0, 1))
    return chart.add(DIAGONAL, Line(table["predicted"], table["observed"], marker="o", size=5))


def decision_curve(result: Estimates) -> Chart:
    """Plot the net benefit of acting on the panel, on everyone, and on no one."""
    if (table := result.decision_curve) is None:
        raise InputError("A decision curve needs probabilities, and a prevalence.")
    return Chart(
        Axis("Risk above which one would act", format=percent, is_log=True),
        Axis("Net benefit", -0.2 * result.prevalence, 1.1 * result.prevalence),
        legend="above",
    ).add(
        Line(table.index, table["panel"], label="by the panel"),
        Line(table.index, table["all"], GREY, width=1, label="on everyone"),
        reference_line([0, 1], [0, 0], label="on no one", relative="x"),
    )


def agreement(result: Estimates) -> Chart:
    """Plot observed against predicted values, with the 95% prediction interval."""
    table, (low, high) = result.agreement, result.prediction_interval
    shown, ends = table.iloc[:: len(table) // MAX_DOTS + 1], np.quantile(table, [0, 1])
    return Chart(Axis("Predicted"), Axis("Observed")).add(
        Band(ends, ends + low, ends + high, alpha=0.1),
        reference_line(ends, ends),
        dots(shown["predicted"], shown["observed"], size=4, alpha=0.6),
    )


def risk_groups(result: Estimates) -> Chart:
    """Plot the Kaplan-Meier curve of each third of the predicted risk."""
    chart = Chart(Axis("Time", 0), Axis("Share free of the event", 0, 1.02), legend="above")
    for position, (name, curve) in enumerate(result.risk_groups.groupby("group", sort=False)):
        steps = stairs(np.r_[0, curve.index.get_level_values("time")], np.r_[1, curve["survival"]])
        label = f"{name} ({curve['at_risk'].iloc[0]:,.0f})"
        chart.add(Line(*steps, *line_style(position), label=label))
    return chart.add(vertical_line(result.horizon))


def horizon_calibration(result: Estimates) -> Chart:
    """Plot each risk group's observed against its predicted event rate at the horizon."""
    if (table := result.horizon_calibration) is None:
        raise InputError("This needs a PanelSurvival, and a horizon within the follow-up.")
    x, given = f"Predicted chance of the event by {result.horizon:g}", table["predicted"]
    return Chart(Axis(x, 0, 1), Axis("Observed share", 0, 1)).add(
        DIAGONAL,
        Line(segments(given, given), segments(table["low"], table["high"]), alpha=0.4),
        Line(given, table["observed"], marker="o", size=5),
    )


def baselines(result: Assessment) -> Chart:
    """Plot the main metric with its 95% confidence interval, beside the baselines and chance."""
    outcome, chance = result.outcome, result.outcome.chance
    rivals = result.baselines.iloc[:, :3].sort_values(outcome.metric, ascending=False)
    methods: list[Any] = [("this search", *result.headline), *rivals.itertuples()]
    lowest = min(chance, *(low for _, _, low, _ in methods)) - 0.05
    x = Axis(
        f"Held-out {outcome.metric_name}", lowest, 1, format=lambda at: outcome.shown(at, True)
    )
    chart = Chart(x, row_axis("Method", short_apart(name for name, *_ in methods)))
    chart.add(vertical_line(chance), Text(chance, -0.85, "guessing", GREY, scale=0.83))
    for row, (_, estimate, low, high) in enumerate(methods):
        shade, shown = GREY if row else ACCENT, outcome.shown(estimate)
        chart.add(
            Line([low, high], [row, row], shade, width=2),
            dots(estimate, row, shade, size=7 if row else 8.5),
            Text(1.05, row, shown, INK if row else shade, align="left", relative="x"),
        )
    return chart


def error_by_size(result: Assessment) -> Chart:
    """Plot the error with its 95% confidence interval, against the limit on the panel's size."""
    if (table := result.by_size).empty:
        raise InputError("Error by size needs an assessment in which a PanelSearch predicts.")
    sizes, low, high, error = table.index, table["low"], table["high"], result.outcome.error
    return Chart(
        Axis("Most markers in the panel", is_whole=True, steps=10),
        Axis(f"Held-out {error.replace('_', ' ')}", 0, format=percent),
    ).add(
        Band(sizes, low, high),
        Line(segments(sizes, sizes), segments(low, high), alpha=0.25, width=1),
        Line(sizes, table[error], marker="o", size=5),
    )


def selection_frequency(result: Assessment, most: int = 15) -> Chart:
    """Plot how often the folds' searches chose each peak, or each set of correlated features."""
    if result.stability is None:
        raise InputError("Nothing in the assessed estimator selects features.")
    top = result.stability.clusters.head(most)
    names = Features.named(top.index).readable(range(len(top)))
    others = [f" +{len(members) - 1}" if len(members) > 1 else "" for members in top["members"]]
    labels = [name + more for name, more in zip(short_apart(names, 22), others, strict=True)]
    heights, grid = np.arange(len(top)), np.linspace(0, 1, 6)
    return Chart(
        Axis("Share of searches that chose it", 0, 1, format=percent),
        row_axis("m/z" if "mz" in top else "Marker", labels),
    ).add(
        Line(segments(grid, grid), segments(0 * grid, 1), FAINT, width=0.8, relative="y"),
        boxes((0, top["frequency"], heights - 0.35, heights + 0.35), ACCENT, 1),
    )
