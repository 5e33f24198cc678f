"""A fitted search's own view of its training data. None of it estimates accuracy."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.errors import InputError
from .style import ACCENT, GREY, axes, colour, legend_above, plain

if TYPE_CHECKING:
    from ..search.classifier import PanelSearch


def convergence(search: PanelSearch, ax: Axes | None = None) -> Axes:
    """The best score so far, and each generation's mean."""
    ax = axes(ax, "Generation", f"Search {'score' if search.maximize_ else 'cost'} (not accuracy)")
    generations, best, mean = search.logbook_.select("gen", "best", "mean")
    dot = "o" if len(generations) == 1 else ""
    ax.step(generations, best, where="post", color=ACCENT, marker=dot, label="best so far")
    ax.plot(generations, mean, color=GREY, linewidth=1, marker=dot, label="mean of the generation")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    legend_above(ax)
    return ax


def clusters(search: PanelSearch, ax: Axes | None = None) -> Axes:
    """The training samples of each class in each cluster of a leader model."""
    if not has_clusters(search):
        raise InputError("This model has no clusters. The recipe 'leader' makes one that has.")
    ax, table = axes(ax, "Cluster", "Training samples"), search.model_table_
    below = np.zeros(len(table))
    for number, label in enumerate(search.classes_):
        counts = table[f"n {label}"].to_numpy()
        some = counts > 0
        places, name = table["cluster"][some], plain(label, 24)
        ax.bar(places, counts[some], 0.75, below[some], color=colour(number), label=name)
        below += counts
    ax.set(xlim=(0.4, len(table) + 0.6), ylim=(0, 1.05 * below.max()))
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.locator_params(axis="y", integer=True)
    legend_above(ax, 2)
    return ax


def has_clusters(search: PanelSearch) -> bool:
    labels = search.predictor_.outcome.stratum_names
    return {"cluster", *(f"n {label}" for label in labels)} <= set(search.model_table_)
