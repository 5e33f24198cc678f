"""A fitted search's own view of its training data. None of it estimates accuracy."""

import numpy as np

from ..core.errors import InputError
from ..search.base import BaseSearch
from .chart import GREY, Axis, Chart, Line, boxes, colour, short, stairs


def convergence(search: BaseSearch) -> Chart:
    """The best score so far, and each generation's mean."""
    generations, best, mean = search.logbook_.select("gen", "best", "mean")
    dot = "o" if len(generations) == 1 else ""
    return Chart(
        Axis("Generation", is_whole=True),
        Axis(f"Search {'score' if search.maximize_ else 'cost'} (not accuracy)"),
        legend="above",
    ).add(
        Line(*stairs(generations, best), marker=dot, label="best so far"),
        Line(generations, mean, GREY, width=1, marker=dot, label="mean of the generation"),
    )


def clusters(search: BaseSearch) -> Chart:
    """The training samples of each class in each cluster of a leader model."""
    if not has_clusters(search):
        raise InputError("This model has no clusters. The recipe 'leader' makes one that has.")
    table = search.model_table_
    x = Axis("Cluster", 0.4, len(table) + 0.6, is_whole=True, steps=12)
    chart = Chart(x, Axis("Training samples", 0, is_whole=True), legend="above")
    places, top = table["cluster"].to_numpy(), np.zeros(len(table))
    for position, name in enumerate(search.predictor_.outcome.stratum_names):
        below, top = top, top + table[f"n {name}"].to_numpy()
        edges = (edge[top > below] for edge in (places - 0.375, places + 0.375, below, top))
        chart.add(boxes(edges, colour(position), 1, short(name, 24)))
    return chart


def has_clusters(search: BaseSearch) -> bool:
    names = search.predictor_.outcome.stratum_names
    return {"cluster", *(f"n {name}" for name in names)} <= set(search.model_table_)
