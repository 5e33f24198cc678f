"""A study's runs, as papers on search algorithms show them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ..core.errors import InputError, unknown
from ..evaluation.comparison.convergence import POINTS, RUN
from .study import in_words, main_measure, number_of, only
from .style import FAINT, INK, axes, colour, line_style, name_rows, plain

if TYPE_CHECKING:
    from ..evaluation.comparison.study import Study


def ecdf(
    study: Study, *, dataset: str | None = None, fitness: str | None = None, ax: Axes | None = None
) -> Axes:
    """The share of runs and targets that each variant has reached, against evaluations."""
    table = only(study.ecdf, dataset=dataset, fitness=fitness)
    ax = axes(ax, "Evaluations", "Targets reached")
    for name, curve in table.groupby("variant", sort=False):
        style = line_style(number_of(study, name))
        ax.plot(curve["evaluations"], curve["reached"], label=plain(name, 40), **style)
    ax.set(xscale="log", ylim=(0, 1.02))
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.legend(frameon=False, fontsize="small")
    return ax


def by_generation(
    study: Study,
    column: str = "diversity",
    *,
    dataset: str | None = None,
    fitness: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean of a column of the logbooks, such as "mutation_success", as the runs go on.

    Generations differ in size, so the axis counts evaluations. By default all data sets count.
    """
    logs = only(study.logs, fitness=fitness, **({} if dataset is None else {"dataset": dataset}))
    if column not in (columns := logs.columns.drop(RUN)):
        raise unknown("column of the logs:", column, columns)
    ax = axes(ax, "Evaluations", plain(column.replace("_", " ").capitalize()))
    for name, part in logs.dropna(subset=column).groupby("variant", sort=False):
        grid = np.linspace(part["evaluations"].min(), part["evaluations"].max(), POINTS)
        runs = [np.interp(grid, run["evaluations"], run[column]) for _, run in part.groupby(RUN)]
        style = line_style(number_of(study, name))
        ax.plot(grid, np.mean(runs, axis=0), label=plain(name, 40), **style)
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.legend(frameon=False, fontsize="small")
    return ax


def critical_difference(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Mean ranks, with a bar across each set of variants that Nemenyi's test does not part."""
    measure = measure or main_measure(study)
    table = only(study.ranks, measure=measure, dataset=dataset, fitness=fitness)
    table = table.sort_values("mean_rank", kind="stable")
    ranks, critical = table["mean_rank"].to_numpy(), table["critical_difference"].iloc[0]
    if np.isnan(critical):
        raise InputError(
            "The splits of one data set overlap, so its errors have no critical difference. Plot "
            '"search_score", or compare on several data sets.'
        )
    label = f"Mean rank by {in_words(measure)} (critical difference {critical:.2f})"
    ax = axes(ax, label, "Variant")
    ends = np.searchsorted(ranks, ranks + critical, "right") - 1
    groups = [(n, end) for n, end in enumerate(ends) if end > max(n, ends[n - 1] if n else 0)]
    heights = -1 - 0.4 * np.arange(len(groups))
    for height, (start, end) in zip(heights, groups, strict=True):
        ax.plot(ranks[[start, end]], [height] * 2, color=INK, lw=3, solid_capstyle="round")
    top = heights.min(initial=0) - 0.6
    for row, (name, rank) in enumerate(zip(table["variant"], ranks, strict=True)):
        ax.plot([0.8, rank, rank], [row, row, top], color=FAINT, lw=1, zorder=0)
        ax.plot(rank, row, "o", color=colour(number_of(study, name)))
    name_rows(ax, [plain(name, 40) for name in table["variant"]])
    ax.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.4, top))
    ax.spines["left"].set_visible(False)
    return ax
