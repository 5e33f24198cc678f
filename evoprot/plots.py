"""The plots of the reports, drawn with Matplotlib. Its global settings are left alone."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints

from matplotlib import ticker
from matplotlib.axes import Axes

from .charts import panel, paper, performance, shapes, study
from .charts.chart import Axis, Band, Chart, Line, Mark, label_angle
from .evaluation.assessment import Assessment
from .studies.study import Study
from .utils.errors import InputError

__all__: list[str] = []  # `_on_axes` adds each plot.

# The plots share their parameters, so each is explained once here: its type, and its meaning.
_PARAMETERS = {
    "result": ("Assessment or Validation", "What `evoprot.assess` or `evoprot.validate` returned."),
    "validation": ("Validation", "What `evoprot.validate` returned."),
    "analysis": ("Analysis", "What `evoprot.analyse` returned."),
    "curve": ("LearningCurve", "What `evoprot.learning_curve` returned."),
    "annotation": ("str, optional", "One of the result's `subgroups`, by default the first."),
    "search": ("PanelSearch, PanelRegressor or PanelSurvival", "A fitted search."),
    "study": ("Study", "What `evoprot.compare` returned."),
    "X": ("DataFrame", "The values, with a row for each sample."),
    "y": ("array-like", "The class of each sample."),
    "marker": ("str or float", "A column's name or an m/z value."),
    "other": ("str or float", "The same for the second marker of a pair."),
    "markers": ("list of float", "The m/z values to point out."),
    "most": ("int", "The largest number of rows to show."),
    "against": ('{"evaluations", "seconds"}', "What the horizontal axis counts."),
    "column": ("str", 'A column of `study.logs`, such as "mutation_success".'),
    "measure": ("str, optional", "By default the held-out error, or on the suite the score."),
    "objectives": ("pair of str, optional", "The vertical and the horizontal objective."),
    "dataset": ("str, optional", "The data set to show, if the study has several."),
    "fitness": ("str, optional", "The fitness to show, if the study has several."),
    "ax": ("matplotlib.axes.Axes, optional", "The axes to draw on. By default they are new."),
}


def _on_axes(chart: Callable[..., Chart]) -> Callable[..., Axes]:
    """Turn a function that returns a chart into one that draws it on a last argument, `ax`."""
    parameters = list(inspect.signature(chart).parameters.values())
    ax = inspect.Parameter("ax", parameters[-1].kind, default=None, annotation="Axes | None")
    signature = inspect.Signature([*parameters, ax], return_annotation="Axes")

    @wraps(chart, assigned=("__name__", "__qualname__"))
    def plot(*data: Any, **options: Any) -> Axes:
        arguments = signature.bind(*data, **options).arguments
        given, first = arguments.pop("ax", None), parameters[0]
        expected = get_type_hints(chart, localns={"Study": Study})[first.name]
        if first.name != "X" and not isinstance(arguments[first.name], expected):
            (takes, meaning), got = _explained(first), type(arguments[first.name]).__name__
            raise InputError(
                f"plots.{chart.__name__} takes {takes}, not {got}. "
                f"Give it {meaning[0].lower()}{meaning[1:]}"
            )
        return _draw(chart(**arguments), given)

    plot.__module__, plot.__signature__ = __name__, signature  # type: ignore[attr-defined]
    plot.__doc__ = _docstring(chart, signature)
    __all__.append(chart.__name__)
    return plot


def _explained(parameter: inspect.Parameter) -> tuple[str, str]:
    if parameter.annotation is Assessment:
        return "Assessment", "What `evoprot.assess` returned."
    return _PARAMETERS[parameter.name]


def _docstring(chart: Callable[..., Chart], signature: inspect.Signature) -> str:
    lines = [inspect.getdoc(chart) or "", "", "Parameters", "----------"]
    for name, parameter in signature.parameters.items():
        takes, meaning = _explained(parameter)
        lines += [f"{name} : {takes}", f"    {meaning}"]
    lines += ["", "Returns", "-------", "matplotlib.axes.Axes", "    The axes with the plot."]
    return "\n".join(lines)


def _draw(chart: Chart, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    for mark in chart.marks:
        _draw_mark(ax, mark)
    _draw_axis(ax, "x", chart.x)
    _draw_axis(ax, "y", chart.y)
    ax.spines[["top", "right"]].set_visible(False)
    if chart.legend == "above":
        tight = {"borderaxespad": 0, "borderpad": 0, "handlelength": 1.4, "columnspacing": 1.4}
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=3, frameon=False, **tight)
    elif chart.legend:
        ax.legend(frameon=False, fontsize="small")
    return ax


def _draw_mark(ax: Axes, mark: Mark) -> None:
    # Marks of equal zorder are drawn in the order in which they are added.
    style: dict[str, Any] = {"color": mark.colour, "zorder": 2}
    if isinstance(mark, Band):
        style |= {"alpha": mark.alpha, "label": _escape(mark.label), "linewidth": 0}
        ax.fill_between(mark.x, mark.low, mark.high, **style)
        return
    if mark.relative:
        blended = ax.get_yaxis_transform if mark.relative == "x" else ax.get_xaxis_transform
        style["transform"] = blended()
    if isinstance(mark, Line):
        style |= {"alpha": mark.alpha, "label": _escape(mark.label), "clip_on": not mark.marker}
        style |= {"marker": mark.marker, "markersize": mark.size, "markeredgewidth": 0}
        ax.plot(mark.x, mark.y, linestyle=mark.dash, linewidth=mark.width, **style)
    else:
        style |= {"rotation": mark.angle, "rotation_mode": "anchor", "va": "center"}
        text = ax.text(mark.x, mark.y, _escape(mark.text), ha=mark.align, **style)
        text.set_fontsize(mark.scale * float(text.get_fontsize()))


def _draw_axis(ax: Axes, side: str, axis: Axis) -> None:
    target = getattr(ax, f"{side}axis")
    ax.set(**{f"{side}label": _escape(axis.label)})
    if axis.names:
        angle = label_angle(axis.names) if side == "x" else 0
        turned = {"rotation": angle, "ha": "right", "rotation_mode": "anchor"} if angle else {}
        target.set_ticks(range(len(axis.names)), map(_escape, axis.names), linespacing=1, **turned)
        target.set_tick_params(length=0)
        ax.spines["bottom" if side == "x" else "left"].set_visible(False)
    else:
        if axis.is_log:
            ax.set(**{f"{side}scale": "log"})
            target.set_minor_formatter(ticker.NullFormatter())
        else:
            steps = {"steps": [1, 2, 5, 10], "min_n_ticks": 1 if axis.is_whole else 2}
            n_bins: Any = axis.steps if axis.steps < Axis.steps else "auto"
            target.set_major_locator(ticker.MaxNLocator(n_bins, integer=axis.is_whole, **steps))
        target.set_major_formatter(lambda value, _: ticker.Formatter.fix_minus(axis.format(value)))
    if axis.low is not None or axis.high is not None:
        ax.set(**{f"{side}lim": (axis.low, axis.high)})


def _escape(text: str) -> str:
    """Escape text, so that Matplotlib neither reads it as a formula nor hides it in a legend."""
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


agreement = _on_axes(performance.agreement)
baselines = _on_axes(performance.baselines)
blocks = _on_axes(paper.blocks)
by_generation = _on_axes(study.by_generation)
calibration = _on_axes(performance.calibration)
close_up = _on_axes(panel.close_up)
clusters = _on_axes(panel.clusters)
confusion = _on_axes(performance.confusion)
convergence = _on_axes(panel.convergence)
convergence_bands = _on_axes(study.convergence_bands)
critical_difference = _on_axes(study.critical_difference)
decision_curve = _on_axes(performance.decision_curve)
ecdf = _on_axes(study.ecdf)
effects = _on_axes(paper.effects)
error_against_size = _on_axes(study.error_against_size)
error_by_size = _on_axes(performance.error_by_size)
fronts = _on_axes(study.fronts)
horizon_calibration = _on_axes(performance.horizon_calibration)
learning = _on_axes(paper.learning)
marker_curve = _on_axes(shapes.marker_curve)
marker_values = _on_axes(panel.marker_values)
mean_ranks = _on_axes(study.mean_ranks)
pair_table = _on_axes(shapes.pair_table)
paired_differences = _on_axes(study.paired_differences)
risk_groups = _on_axes(performance.risk_groups)
roc = _on_axes(performance.roc)
selection_frequency = _on_axes(performance.selection_frequency)
spectra = _on_axes(panel.spectra)
stability = _on_axes(paper.stability)
subgroups = _on_axes(paper.subgroups)
