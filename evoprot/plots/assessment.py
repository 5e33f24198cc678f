"""What `evoprot.assess` found. All of it comes from held-out predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..core.errors import InputError
from ..core.features import Features
from ..evaluation.estimates import Estimates
from .style import (
    ACCENT,
    FAINT,
    GREY,
    INK,
    axes,
    legend_above,
    line_style,
    name_columns,
    name_rows,
    plain,
    wrapped,
)

if TYPE_CHECKING:
    from ..evaluation.assessment.result import Assessment


def baselines(result: Assessment, ax: Axes | None = None) -> Axes:
    """The headline with its 95% interval, beside that of each baseline and of guessing."""
    outcome, chance = result.outcome, result.outcome.chance
    ax = axes(ax, f"Held-out {outcome.metric_name}", "Method")
    rivals = result.baselines.iloc[:, :3].sort_values(outcome.metric, ascending=False)
    rows: list[Any] = [("this search", *result.headline), *rivals.itertuples()]
    for row, (_, estimate, low, high) in enumerate(rows):
        shade = GREY if row else ACCENT
        ax.plot([low, high], [row, row], color=shade, linewidth=2, solid_capstyle="round")
        ax.plot(estimate, row, "o", color=shade, markersize=6 if row else 7.5, clip_on=False)
        place = ax.get_yaxis_transform()
        ax.text(
            1.05,
            row,
            outcome.shown(estimate),
            va="center",
            c=INK if row else shade,
            transform=place,
        )
    ax.axvline(chance, color=GREY, linestyle=":", linewidth=1)
    ax.text(chance, -0.65, "guessing", ha="center", va="bottom", size="small", color=GREY)
    ax.set_xlim(min(chance, *(low for _, _, low, _ in rows)) - 0.05, 1)
    ax.xaxis.set(
        major_formatter=lambda at, _: outcome.shown(at, True), major_locator=_round_steps()
    )
    name_rows(ax, [plain(name) for name, *_ in rows])
    ax.spines["left"].set_visible(False)
    return ax


def roc(result: Estimates, ax: Axes | None = None) -> Axes:
    """The ROC curve of the positive class, or of each class against the rest."""
    ax = axes(ax, "1 - specificity", "Sensitivity")
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    for label, curve in result.roc.items():
        area = (
            f", AUC {result.summary.loc['auc', 'estimate']:.3f}" if result.roc.shape[1] == 1 else ""
        )
        style = line_style(result.classes.index(label))
        ax.plot(np.r_[0, curve.index], np.r_[0, curve], label=plain(label, 24) + area, **style)
    ax.set(xlim=(-0.02, 1), ylim=(0, 1.02))
    ax.legend(loc="lower right", edgecolor="none")
    return ax


def confusion(result: Estimates, ax: Axes | None = None) -> Axes:
    """The subjects of each class by their predicted class, averaged over the repeats."""
    ax = axes(ax, "Predicted class", "True class")
    counts = result.confusion.to_numpy()
    shares, edges = counts / counts.sum(axis=1, keepdims=True), np.arange(len(counts) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white")
    for (row, column), count in np.ndenumerate(counts):
        if len(counts) <= 5 or count >= 0.05:
            text = f"{count:,.1f}".removesuffix(".0")
            text += f" ({shares[row, column]:.0%})" if len(counts) <= 3 else ""
            shade, size = "white" if shares[row, column] > 0.6 else INK, len(counts) > 6
            ax.text(column, row, text, ha="center", va="center", c=shade, size=7 if size else None)
    labels = [wrapped(label, 14) for label in result.classes]
    name_rows(ax, labels)
    name_columns(ax, labels)
    ax.spines[:].set_visible(False)
    return ax


def error_by_size(result: Assessment, ax: Axes | None = None) -> Axes:
    """The error with its 95% interval, against the most markers that a panel may have."""
    if (table := result.by_size).empty:
        raise InputError("Error by size needs an assessment in which a PanelSearch predicts.")
    ax = axes(ax, "Most markers in the panel", f"Held-out {result.outcome.error.replace('_', ' ')}")
    ax.fill_between(table.index, table["low"], table["high"], color=ACCENT, alpha=0.14, linewidth=0)
    ax.vlines(table.index, table["low"], table["high"], ACCENT, alpha=0.25, linewidth=1)
    ax.plot(table.index, table[result.outcome.error], "o-", color=ACCENT, markersize=4)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.yaxis.set(major_formatter=PercentFormatter(1, 0), major_locator=_round_steps())
    return ax


def selection_frequency(result: Assessment, most: int = 15, ax: Axes | None = None) -> Axes:
    """How often the folds' searches chose each peak, or each set of correlated features."""
    if result.stability is None:
        raise InputError("Nothing in the assessed estimator selects features.")
    top = result.stability.clusters.head(most)
    ax = axes(ax, "Share of searches that chose it", "m/z" if "mz" in top else "Marker")
    ax.barh(range(len(top)), top["frequency"], 0.7, color=ACCENT)
    names = Features.named(top.index).readable(range(len(top)))
    others = [f" +{len(members) - 1}" if len(members) > 1 else "" for members in top["members"]]
    name_rows(ax, [plain(name, 22) + more for name, more in zip(names, others, strict=True)])
    ax.set(xlim=(0, 1), axisbelow=True)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.grid(axis="x", color=FAINT)
    return ax


def _round_steps() -> MaxNLocator:
    return MaxNLocator(7, steps=[1, 2, 5, 10])


def calibration(result: Estimates, ax: Axes | None = None) -> Axes:
    """How often a class was true, against the probability that it was given."""
    if (table := result.calibration) is None:
        raise InputError("The estimator gives no probabilities.")
    ax = axes(ax, "Probability given", "Share that it was true of")
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.plot(table["predicted"], table["observed"], "o-", color=ACCENT, markersize=4, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return ax


def decision_curve(result: Estimates, ax: Axes | None = None) -> Axes:
    """The net benefit of acting on the panel, on everyone, and on no one."""
    if (table := result.decision_curve) is None:
        raise InputError("A decision curve needs probabilities, and a prevalence.")
    ax = axes(ax, "Risk above which one would act", "Net benefit")
    ax.plot(table.index, table["panel"], color=ACCENT, label="by the panel")
    ax.plot(table.index, table["all"], color=GREY, linewidth=1, label="on everyone")
    ax.axhline(0, color=GREY, linestyle=":", linewidth=1, label="on no one")
    ax.set(xscale="log", ylim=(-0.2 * result.prevalence, 1.1 * result.prevalence))
    ax.xaxis.set_major_formatter(lambda risk, _: f"{100 * risk:g}%")
    legend_above(ax)
    return ax
