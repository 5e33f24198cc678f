"""Predictions of classes, numbers or survival, against what was observed in untrained samples."""

import numpy as np

from ..core.errors import InputError
from ..evaluation.estimates import Estimates
from .chart import (
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    Text,
    boxes,
    dots,
    dotted,
    line_style,
    percent,
    rows,
    segments,
    short,
    stairs,
    upright,
    wrapped,
)

MOST_DOTS = 1000
DIAGONAL = dotted([0, 1], [0, 1])


def roc(result: Estimates) -> Chart:
    """The ROC curve of the positive class, or of each class against the rest."""
    x, y = Axis("1 - specificity", -0.02, 1), Axis("Sensitivity", 0, 1.02)
    chart, curves = Chart(x, y, [DIAGONAL], "anywhere"), result.roc
    area = f", AUC {result.summary.loc['auc', 'estimate']:.3f}" if curves.shape[1] == 1 else ""
    for name, curve in curves.items():
        style, label = line_style(result.classes.index(name)), short(name, 24) + area
        chart.add(Line(np.r_[0, curve.index], np.r_[0, curve], *style, label=label))
    return chart


def confusion(result: Estimates) -> Chart:
    """The subjects of each class by their predicted class, averaged over the repeats."""
    size = len(counts := result.confusion.to_numpy())
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    names = [wrapped(one, 14) if size <= 5 else short(one, 18) for one in result.classes]
    chart = Chart(Axis("Predicted class", -0.5, size - 0.5, names=names), rows("True class", names))
    for (row, column), count in np.ndenumerate(counts):
        share, edges = shares[row, column], (column - 0.49, column + 0.49, row - 0.49, row + 0.49)
        chart.add(boxes(edges, "#0a5aa5", 0.04 + 0.96 * share))
        if size <= 5 or count >= 0.05:
            text = f"{count:,.1f}".removesuffix(".0") + (f" ({share:.0%})" if size <= 3 else "")
            shade = "white" if share > 0.6 else INK
            chart.add(Text(column, row, text, shade, scale=0.78 if size > 6 else 1))
    return chart


def calibration(result: Estimates) -> Chart:
    """How often a class was true, against the probability that it was given."""
    if (table := result.calibration) is None:
        raise InputError("The estimator gives no probabilities.")
    chart = Chart(Axis("Probability given", 0, 1), Axis("Share that it was true of", 0, 1))
    return chart.add(DIAGONAL, Line(table["predicted"], table["observed"], marker="o", size=5))


def decision_curve(result: Estimates) -> Chart:
    """The net benefit of acting on the panel, on everyone, and on no one."""
    if (table := result.decision_curve) is None:
        raise InputError("A decision curve needs probabilities, and a prevalence.")
    return Chart(
        Axis("Risk above which one would act", format=percent, is_log=True),
        Axis("Net benefit", -0.2 * result.prevalence, 1.1 * result.prevalence),
        legend="above",
    ).add(
        Line(table.index, table["panel"], label="by the panel"),
        Line(table.index, table["all"], GREY, width=1, label="on everyone"),
        dotted([0, 1], [0, 0], label="on no one", relative="x"),
    )


def agreement(result: Estimates) -> Chart:
    """Observed against predicted values, with the 95% prediction interval."""
    table, (low, high) = result.agreement, result.prediction_interval
    some, ends = table.iloc[:: len(table) // MOST_DOTS + 1], np.quantile(table, [0, 1])
    return Chart(Axis("Predicted"), Axis("Observed")).add(
        Band(ends, ends + low, ends + high, alpha=0.1),
        dotted(ends, ends),
        dots(some["predicted"], some["observed"], size=4, alpha=0.6),
    )


def risk_groups(result: Estimates) -> Chart:
    """Kaplan-Meier curves of the thirds of the predicted risk."""
    chart = Chart(Axis("Time", 0), Axis("Share free of the event", 0, 1.02), legend="above")
    for position, (name, curve) in enumerate(result.risk_groups.groupby("group", sort=False)):
        steps = stairs(np.r_[0, curve.index.get_level_values("time")], np.r_[1, curve["survival"]])
        label = f"{name} ({curve['at_risk'].iloc[0]:,.0f})"
        chart.add(Line(*steps, *line_style(position), label=label))
    return chart.add(upright(result.horizon))


def horizon_calibration(result: Estimates) -> Chart:
    """For each risk group, the share with the event by the horizon against the predicted one."""
    if (table := result.horizon_calibration) is None:
        raise InputError("This needs a PanelSurvival, and a horizon within the follow-up.")
    x, given = f"Predicted chance of the event by {result.horizon:g}", table["predicted"]
    return Chart(Axis(x, 0, 1), Axis("Observed share", 0, 1)).add(
        DIAGONAL,
        Line(segments(given, given), segments(table["low"], table["high"]), alpha=0.4),
        Line(given, table["observed"], marker="o", size=5),
    )
