"""The plots of the reports. Each draws on Matplotlib's axes `ax`, or on new ones, and returns them.

Matplotlib's global settings are left alone.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes

from .charts import assessment, markers, outcomes, search, study
from .charts.chart import Axis, Band, Chart, Line, Mark, slant


def _on_axes(chart: Callable[..., Chart]) -> Callable[..., Axes]:
    """The function with a last argument `ax`, on which it draws its chart."""
    own = list(inspect.signature(chart).parameters.values())
    ax = inspect.Parameter("ax", own[-1].kind, default=None, annotation="Axes | None")
    signature = inspect.Signature([*own, ax], return_annotation="Axes")

    @wraps(chart, assigned=("__name__", "__qualname__", "__doc__"))
    def plot(*data: Any, **options: Any) -> Axes:
        arguments = signature.bind(*data, **options).arguments
        given = arguments.pop("ax", None)
        return _draw(chart(**arguments), given)

    plot.__module__, plot.__signature__ = __name__, signature  # type: ignore[attr-defined]
    return plot


def _draw(chart: Chart, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    for mark in chart.marks:
        _mark(ax, mark)
    _axis(ax, "x", chart.x)
    _axis(ax, "y", chart.y)
    ax.spines[["top", "right"]].set_visible(False)
    if chart.legend == "above":
        tight = {"borderaxespad": 0, "borderpad": 0, "handlelength": 1.4, "columnspacing": 1.4}
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=3, frameon=False, **tight)
    elif chart.legend:
        ax.legend(frameon=False, fontsize="small")
    return ax


def _mark(ax: Axes, mark: Mark) -> None:
    style: dict[str, Any] = {"color": mark.colour, "zorder": 2}  # all alike, so in their order
    if isinstance(mark, Band):
        style |= {"alpha": mark.alpha, "label": _literal(mark.label), "linewidth": 0}
        ax.fill_between(mark.x, mark.low, mark.high, **style)
        return
    if mark.relative:
        blended = ax.get_yaxis_transform if mark.relative == "x" else ax.get_xaxis_transform
        style["transform"] = blended()
    if isinstance(mark, Line):
        style |= {"alpha": mark.alpha, "label": _literal(mark.label), "clip_on": not mark.marker}
        style |= {"marker": mark.marker, "markersize": mark.size, "markeredgewidth": 0}
        ax.plot(mark.x, mark.y, linestyle=mark.dash, linewidth=mark.width, **style)
    else:
        style |= {"rotation": mark.angle, "rotation_mode": "anchor", "va": "center"}
        text = ax.text(mark.x, mark.y, _literal(mark.text), ha=mark.align, **style)
        text.set_fontsize(mark.scale * float(text.get_fontsize()))


def _axis(ax: Axes, side: str, axis: Axis) -> None:
    target = getattr(ax, f"{side}axis")
    ax.set(**{f"{side}label": _literal(axis.label)})
    if axis.names:
        angle = slant(axis.names) if side == "x" else 0
        turned = {"rotation": angle, "ha": "right", "rotation_mode": "anchor"} if angle else {}
        target.set_ticks(range(len(axis.names)), map(_literal, axis.names), linespacing=1, **turned)
        target.set_tick_params(length=0)
        ax.spines["bottom" if side == "x" else "left"].set_visible(False)
    else:
        if axis.is_log:
            ax.set(**{f"{side}scale": "log"})
            target.set_minor_formatter(ticker.NullFormatter())
        else:
            steps = {"steps": [1, 2, 5, 10], "min_n_ticks": 1 if axis.is_whole else 2}
            most: Any = axis.steps if axis.steps < Axis.steps else "auto"  # as many as fit
            target.set_major_locator(ticker.MaxNLocator(most, integer=axis.is_whole, **steps))
        target.set_major_formatter(lambda value, _: ticker.Formatter.fix_minus(axis.format(value)))
    if axis.low is not None or axis.high is not None:
        ax.set(**{f"{side}lim": (axis.low, axis.high)})


def _literal(text: str) -> str:
    """Text that Matplotlib neither typesets nor hides."""
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


agreement = _on_axes(outcomes.agreement)
baselines = _on_axes(assessment.baselines)
by_generation = _on_axes(study.by_generation)
calibration = _on_axes(outcomes.calibration)
close_up = _on_axes(markers.close_up)
clusters = _on_axes(search.clusters)
confusion = _on_axes(outcomes.confusion)
convergence = _on_axes(search.convergence)
convergence_bands = _on_axes(study.convergence_bands)
critical_difference = _on_axes(study.critical_difference)
decision_curve = _on_axes(outcomes.decision_curve)
ecdf = _on_axes(study.ecdf)
error_against_size = _on_axes(study.error_against_size)
error_by_size = _on_axes(assessment.error_by_size)
horizon_calibration = _on_axes(outcomes.horizon_calibration)
marker_values = _on_axes(markers.marker_values)
mean_ranks = _on_axes(study.mean_ranks)
paired_differences = _on_axes(study.paired_differences)
risk_groups = _on_axes(outcomes.risk_groups)
roc = _on_axes(outcomes.roc)
selection_frequency = _on_axes(assessment.selection_frequency)
spectra = _on_axes(markers.spectra)

__all__ = [
    "agreement",
    "baselines",
    "by_generation",
    "calibration",
    "close_up",
    "clusters",
    "confusion",
    "convergence",
    "convergence_bands",
    "critical_difference",
    "decision_curve",
    "ecdf",
    "error_against_size",
    "error_by_size",
    "horizon_calibration",
    "marker_values",
    "mean_ranks",
    "paired_differences",
    "risk_groups",
    "roc",
    "selection_frequency",
    "spectra",
]
