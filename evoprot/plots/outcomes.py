"""Predictions of a number or of survival, against what was observed in untrained samples."""

import numpy as np
from matplotlib.axes import Axes

from ..core.errors import InputError
from ..evaluation.estimates import Estimates
from .style import ACCENT, GREY, axes, legend_above, line_style

MOST_DOTS = 1000


def agreement(result: Estimates, ax: Axes | None = None) -> Axes:
    """Observed against predicted values, with the 95% prediction interval."""
    ax, table = axes(ax, "Predicted", "Observed"), result.agreement
    dots = table.iloc[:: len(table) // MOST_DOTS + 1]
    ends, (low, high) = np.quantile(table, [0, 1]), result.prediction_interval
    ax.fill_between(ends, ends + low, ends + high, color=ACCENT, alpha=0.1, linewidth=0)
    ax.plot(ends, ends, ":", color=GREY, linewidth=1)
    ax.plot(dots["predicted"], dots["observed"], "o", color=ACCENT, markersize=4, alpha=0.6, mew=0)
    return ax


def risk_groups(result: Estimates, ax: Axes | None = None) -> Axes:
    """Kaplan-Meier curves of the thirds of the predicted risk."""
    ax = axes(ax, "Time", "Share free of the event")
    for number, (name, curve) in enumerate(result.risk_groups.groupby("group", sort=False)):
        steps = np.r_[0, curve.index.get_level_values("time")], np.r_[1, curve["survival"]]
        label = f"{name} ({curve['at_risk'].iloc[0]:,.0f})"
        ax.step(*steps, where="post", label=label, **line_style(number))
    ax.axvline(result.horizon, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    legend_above(ax)
    return ax


def horizon_calibration(result: Estimates, ax: Axes | None = None) -> Axes:
    """For each risk group, the share with the event by the horizon against the predicted one."""
    if (table := result.horizon_calibration) is None:
        raise InputError("This needs a PanelSurvival, and a horizon within the follow-up.")
    ax = axes(ax, f"Predicted chance of the event by {result.horizon:g}", "Observed share")
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.vlines(table["predicted"], table["low"], table["high"], ACCENT, alpha=0.4)
    ax.plot(table["predicted"], table["observed"], "o-", color=ACCENT, markersize=4, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return ax
