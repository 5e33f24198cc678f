"""Charts of what `evoprot.compare` found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..studies.convergence import ALL_DATASETS, GRID_POINTS, RUN_COLUMNS
from ..studies.fronts import HYPERVOLUME, IGD
from ..studies.hypotheses import SCORE
from ..utils.errors import InputError, listing, unknown
from .chart import (
    ACCENT,
    FAINT,
    GREY,
    INK,
    Axis,
    Band,
    Chart,
    Line,
    dots,
    line_style,
    percent,
    row_axis,
    short,
    short_apart,
    stairs,
    vertical_line,
    wrapped,
)

if TYPE_CHECKING:
    from ..studies.study import Study

MEASURES = {
    "size": "panel size",
    "evaluations_to_target": "evaluations to the target",
    HYPERVOLUME: "hypervolume",
    IGD: "IGD",
}
SHAPES = "osD^v<"
MAX_PAIRS = 15  # More rows do not fit in a plot.
NAME_WIDTH = 40  # This many letters hold the name of a variant in a grid of two or three settings.


def convergence_bands(
    study: Study,
    against: str = "evaluations",
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot the median and quartiles of each variant's best score as the runs go on."""
    curves = _filter(study.curves, axis=against, dataset=dataset, fitness=fitness)
    word = "score" if study.maximize[curves["fitness"].iloc[0]] else "cost"
    x, y = Axis(against.capitalize(), steps=5), Axis(f"Best search {word} (not accuracy)")
    chart = Chart(x, y, legend="anywhere")
    for name, curve in curves.groupby("variant", sort=False):
        line = _variant_line(study, name, curve["at"], curve["median"])
        chart.add(Band(curve["at"], curve["low"], curve["high"], line.colour), line)
    return chart


def ecdf(study: Study, *, dataset: str | None = None, fitness: str | None = None) -> Chart:
    """Plot the fraction of runs and targets that each variant has reached, against evaluations."""
    table = _filter(study.ecdf, dataset=dataset, fitness=fitness)
    x, y = Axis("Evaluations", is_log=True), Axis("Targets reached", 0, 1.02, format=percent)
    chart = Chart(x, y, legend="anywhere")
    for name, curve in table.groupby("variant", sort=False):
        chart.add(_variant_line(study, name, curve["evaluations"], curve["reached"]))
    return chart


def fronts(
    study: Study,
    objectives: tuple[str, str] | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot the Pareto front of each variant, on the split where the fronts are most typical.

    That split has the median hypervolume. Of several seeds, each variant's median run is drawn.
    """
    known = _filter(study.references, dataset=dataset, fitness=fitness).set_index("objective")
    up, across = objectives or known.index[:2]
    for name in {up, across} - set(known.index):
        raise unknown("objective:", name, known.index)
    chosen = known.iloc[0][["dataset", "fitness"]].to_dict()
    runs = _filter(study.trials, **chosen).dropna(subset=HYPERVOLUME)
    runs = runs[runs["split"] == _median_of(runs.groupby("split")[HYPERVOLUME].mean())]
    labels = {"score": "Search score (not accuracy)", "size": "Markers in the panel"}
    x, y = (
        Axis(labels.get(name, short(name)), is_whole=name == "size", steps=5)
        for name in (across, up)
    )
    chart = Chart(x, y, legend="anywhere")
    for name, part in runs.groupby("variant", sort=False):
        run = part.loc[[_median_of(part[HYPERVOLUME])], RUN_COLUMNS]
        front = study.fronts.merge(run).sort_values(across, ascending=not known.maximize[across])
        dot = _variant_dot(study, name, front[across], front[up])
        if len(known) == 2:  # With more objectives, the points are no staircase in these two.
            chart.add(Line(*stairs(front[across].to_numpy(), front[up].to_numpy()), dot.colour))
        chart.add(dot)
    return chart


def _median_of(values: pd.Series) -> Any:
    """Return the label of the middle value."""
    return values.sort_values(kind="stable").index[len(values) // 2]


def by_generation(
    study: Study,
    column: str = "diversity",
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot the mean of a column of the logbooks as the runs go on.

    Generations differ in size, so the axis counts evaluations. By default all data sets count.
    """
    logs = _filter(study.logs, fitness=fitness, **({} if dataset is None else {"dataset": dataset}))
    if column not in (columns := logs.columns.drop(RUN_COLUMNS)):
        raise unknown("column of the logs:", column, columns)
    y = Axis(short(column.replace("_", " ").capitalize()))
    chart = Chart(Axis("Evaluations", steps=5), y, legend="anywhere")
    for name, part in logs.dropna(subset=column).groupby("variant", sort=False):
        evaluations, values = part["evaluations"].to_numpy(), part[column].to_numpy()
        grid = np.linspace(evaluations.min(), evaluations.max(), GRID_POINTS)
        runs = [
            np.interp(grid, evaluations[run], values[run])
            for run in part.groupby(RUN_COLUMNS).indices.values()
        ]
        chart.add(_variant_line(study, name, grid, np.mean(runs, axis=0)))
    return chart


def paired_differences(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot the differences between variants, with their 95% confidence intervals.

    A filled dot is significant after Holm's correction. Of more than 15 pairs, those with the
    smallest p-values are drawn.
    """
    measure = measure or _main_measure(study)
    tests = _filter(study.tests, measure=measure, dataset=dataset, fitness=fitness)
    tests = tests.sort_values("p_value", kind="stable").head(MAX_PAIRS).sort_index()
    x = Axis(f"Difference in {in_words(measure)}")
    if measure == study.error:
        x = Axis(f"{x.label} (points)", format=lambda share: percent(share)[:-1])
    pairs = zip(tests["first"], tests["second"], strict=True)
    names = [" \N{MINUS SIGN} ".join(_label(study, name) for name in pair) for pair in pairs]
    chart = Chart(x, row_axis("Pair of variants", names), [vertical_line(0)])
    intervals = tests[["low", "difference", "high", "better"]].to_numpy()
    for row, (low, middle, high, better) in enumerate(intervals):
        shade = GREY if pd.isna(better) else ACCENT
        chart.add(Line([low, high], [row, row], shade, width=2), dots(middle, row, shade, size=7.5))
        if pd.isna(better):
            chart.add(dots(middle, row, "white", size=4.5))
    return chart


def error_against_size(study: Study, *, dataset: str | None = None) -> Chart:
    """Plot each variant's held-out error and its confidence interval against its panel size.

    A variant that selects no features is a horizontal line.
    """
    summary = study.summary.reset_index()
    summary = summary if "dataset" in summary else summary.assign(dataset=next(iter(study.folds)))
    summary = _filter(summary.dropna(subset=study.error), dataset=dataset)
    x = Axis("Markers in the panel (mean)", 0, 1.1 * summary["size"].fillna(1).max(), is_whole=True)
    chart = Chart(x, Axis(in_words(study.error).capitalize(), 0, format=percent), legend="anywhere")
    columns = ["variant", "size", study.error, "low", "high"]
    for name, size, error, low, high in summary[columns].to_numpy():
        dot = _variant_dot(study, name, size, error)
        if pd.isna(size):
            chart.add(Line([0, 1], [error] * 2, dot.colour, "--", label=dot.label, relative="x"))
        else:
            chart.add(Line([size, size], [low, high], dot.colour, width=1.2, alpha=0.6), dot)
    return chart


def mean_ranks(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot each variant's mean rank over splits, runs or data sets."""
    table, label = _ranks(study, measure, dataset, fitness)
    names = wrapped(table["variant"], 24)
    chart = Chart(Axis(f"{label} (1 is best)", is_whole=True), row_axis("Variant", names))
    for row, (name, rank) in enumerate(table[["variant", "mean_rank"]].to_numpy()):
        chart.add(Line([1, len(table)], [row, row], FAINT), _variant_dot(study, name, rank, row))
    return chart


def critical_difference(
    study: Study,
    measure: str | None = None,
    *,
    dataset: str | None = None,
    fitness: str | None = None,
) -> Chart:
    """Plot mean ranks, with a bar across the variants that Nemenyi's test does not separate."""
    table, label = _ranks(study, measure, dataset, fitness)
    ranks, critical = table["mean_rank"].to_numpy(), table["critical_difference"].iloc[0]
    if np.isnan(critical):
        raise InputError(
            "The splits of one data set overlap, so its errors have no critical difference. Plot "
            '"search_score", or compare on several data sets.'
        )
    x = Axis(f"{label} (critical difference {critical:.2f})", 0.8, len(ranks) + 0.2, steps=10)
    chart = Chart(x, row_axis("Variant", short_apart(table["variant"], NAME_WIDTH)))
    ends = np.searchsorted(ranks, ranks + critical, "right") - 1
    groups = [(n, end) for n, end in enumerate(ends) if end > max(n, ends[n - 1] if n else 0)]
    heights = -1 - 0.4 * np.arange(len(groups))
    chart.y.high = top = heights.min(initial=0) - 0.6
    for row, (name, rank) in enumerate(zip(table["variant"], ranks, strict=True)):
        chart.marks.insert(0, Line([0.8, rank, rank], [row, row, top], FAINT, width=1))
        chart.add(_variant_dot(study, name, rank, row))
    for height, (start, end) in zip(heights, groups, strict=True):
        chart.add(Line(ranks[[start, end]], [height] * 2, INK, width=3))
    return chart


def in_words(measure: str) -> str:
    words = measure.replace("_", " ")
    return words if measure == SCORE else MEASURES.get(measure, f"held-out {words}")


def _main_measure(study: Study) -> str:
    return study.error if study.optimum is None else SCORE


def _ranks(
    study: Study, measure: str | None, dataset: str | None, fitness: str | None
) -> tuple[pd.DataFrame, str]:
    """Return the variants from best to worst, and a label for their ranks."""
    measure = measure or _main_measure(study)
    table = _filter(study.ranks, measure=measure, dataset=dataset, fitness=fitness)
    return table.sort_values("mean_rank", kind="stable"), f"Mean rank by {in_words(measure)}"


def _position(study: Study, variant: Any) -> int:
    """Return a variant's number, which gives it one colour and shape in all plots."""
    return int(study.trials["variant"].unique().tolist().index(variant))


def _label(study: Study, variant: Any) -> str:
    return short_apart(study.trials["variant"].unique(), NAME_WIDTH)[_position(study, variant)]


def _variant_line(study: Study, variant: Any, x: Any, y: Any) -> Line:
    marker = "o" if np.ptp(x) == 0 else ""  # A line without length would not show.
    style = line_style(_position(study, variant))
    return Line(x, y, *style, marker=marker, label=_label(study, variant))


def _variant_dot(study: Study, variant: Any, x: Any, y: Any) -> Line:
    position = _position(study, variant)
    shade, shape = line_style(position)[0], SHAPES[position % len(SHAPES)]
    return dots(x, y, shade, shape, size=7, label=_label(study, variant))


def _filter(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """Return the rows with these values. None means the only choice, or all data sets."""
    if table.empty:
        raise InputError("The study has no results of this kind to plot.")
    for column, value in wanted.items():
        choices = table[column].dropna().unique().tolist()
        if value is None and len(choices) > 1:
            if ALL_DATASETS not in choices:
                raise InputError(f"Say which {column} to plot: {listing(choices)}.")
            value = ALL_DATASETS
        if value is not None:
            if value not in choices:
                raise unknown(f"{column} in this study:", value, choices)
            table = table[table[column] == value]
    return table
