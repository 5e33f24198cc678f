"""What the folds of `evoprot.assess` show of a search."""

from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.features import Features
from ..evaluation.assessment.result import Assessment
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
    percent,
    rows,
    segments,
    short,
    upright,
)


def baselines(result: Assessment) -> Chart:
    """The headline with its 95% interval, beside that of each baseline and of guessing."""
    outcome, chance = result.outcome, result.outcome.chance
    rivals = result.baselines.iloc[:, :3].sort_values(outcome.metric, ascending=False)
    methods: list[Any] = [("this search", *result.headline), *rivals.itertuples()]
    least = min(chance, *(low for _, _, low, _ in methods)) - 0.05
    x = Axis(f"Held-out {outcome.metric_name}", least, 1, format=lambda at: outcome.shown(at, True))
    chart = Chart(x, rows("Method", [short(name) for name, *_ in methods]))
    chart.add(upright(chance), Text(chance, -0.85, "guessing", GREY, scale=0.83))
    for row, (_, estimate, low, high) in enumerate(methods):
        shade, shown = GREY if row else ACCENT, outcome.shown(estimate)
        chart.add(
            Line([low, high], [row, row], shade, width=2),
            dots(estimate, row, shade, size=7 if row else 8.5),
            Text(1.05, row, shown, INK if row else shade, align="left", relative="x"),
        )
    return chart


def error_by_size(result: Assessment) -> Chart:
    """The error with its 95% interval, against the most markers that a panel may have."""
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
    """How often the folds' searches chose each peak, or each set of correlated features."""
    if result.stability is None:
        raise InputError("Nothing in the assessed estimator selects features.")
    top = result.stability.clusters.head(most)
    names = Features.named(top.index).readable(range(len(top)))
    others = [f" +{len(members) - 1}" if len(members) > 1 else "" for members in top["members"]]
    labels = [short(name, 22) + more for name, more in zip(names, others, strict=True)]
    heights, grid = np.arange(len(top)), np.linspace(0, 1, 6)
    return Chart(
        Axis("Share of searches that chose it", 0, 1, format=percent),
        rows("m/z" if "mz" in top else "Marker", labels),
    ).add(
        Line(segments(grid, grid), segments(0 * grid, 1), FAINT, width=0.8, relative="y"),
        boxes((0, top["frequency"], heights - 0.35, heights + 0.35), ACCENT, 1),
    )
