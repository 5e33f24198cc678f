"""Convergence of searches: each run's curve and log, when it reaches targets, and averages."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..utils.arrays import FloatArray

ALL_DATASETS = "all data sets"
LOGGED_RATES = ["diversity", "crossover_success", "mutation_success"]
AXES = ("evaluations", "seconds")
GRID_POINTS = 100  # A curve over runs has this many points, which look smooth in a plot.
LOGGED_ROWS = 50  # A trial keeps this many rows of its log, so that large studies stay small.
RUN_COLUMNS = ["dataset", "fitness", "variant", "split", "seed"]
# The targets of the empirical cumulative distribution function (ECDF). Each is the fraction that
# remains of the gap between the first generation and the best known score.
ECDF_TARGETS = np.append(np.geomspace(1, 0.001, 20)[1:], 0)
CURVE_COLUMNS = ["dataset", "fitness", "variant", "axis", "at", "median", "low", "high"]


def steps(search: Any, seconds: FloatArray) -> FloatArray:
    """Return rows of (evaluations, seconds, best score): at each improvement, and at the end."""
    evaluations, best = search.logbook_.select("evaluations", "best")
    is_kept = np.diff(best, prepend=np.nan) != 0
    is_kept[-1] = True
    return np.column_stack([evaluations, seconds, best]).compress(is_kept, axis=0)


def log(search: Any) -> dict[str, FloatArray]:
    """Return the numeric columns of a run's history, at evenly spaced generations."""
    history, columns = search.record_.history, dict[str, FloatArray]()
    kept = np.unique(np.linspace(0, len(history) - 1, LOGGED_ROWS).round().astype(int))
    for index, row in enumerate(history[number] for number in kept):
        entries = {name: value for name, value in row.items() if name != "seconds"}
        for title, value in row.get("stats", {}).items():
            if isinstance(value, Mapping):  # This is a chapter of DEAP's MultiStatistics.
                entries |= {f"{title}_{name}": value[name] for name in value}
            else:
                entries[f"stats_{title}" if title in row or title in RUN_COLUMNS else title] = value
        for name, value in entries.items():
            if isinstance(value, int | float):
                if name not in columns:
                    columns[name] = np.full(len(kept), np.nan)
                columns[name][index] = value
    return columns


def rates(search: Any) -> dict[str, float]:
    """Return a run's mean diversity, and each operator's mean success."""
    result = {}
    for name in LOGGED_RATES:
        if values := [value for value in search.logbook_.select(name) if value is not None]:
            result[name] = float(np.mean(values))
    return result


def stacked(runs: pd.DataFrame, parts: list[dict[str, FloatArray]]) -> pd.DataFrame:
    """Put each run's columns into one long table, beside the columns that identify the run."""
    lengths = [len(part["evaluations"]) for part in parts]
    table = runs[RUN_COLUMNS].iloc[np.repeat(range(len(runs)), lengths)].reset_index(drop=True)
    for name in {name: None for part in parts for name in part}:
        table[name] = np.concatenate(
            [part.get(name, np.nan * part["evaluations"]) for part in parts]
        )
    return table


def ecdf(runs: pd.DataFrame, maximize: Mapping[str, bool], optimum: float | None) -> pd.DataFrame:
    """Return the fraction of runs and targets that each variant has reached, by evaluations."""
    rows = []
    hits = pd.DataFrame(_hitting_times(runs, maximize, optimum), columns=[*RUN_COLUMNS[:3], "at"])
    if hits.dataset.nunique() > 1:
        hits = pd.concat([hits, hits.assign(dataset=ALL_DATASETS)])
    first, last = min((curve[0, 0] for curve in runs.steps), default=1), runs.evaluations.max()
    for names, part in hits.groupby(RUN_COLUMNS[:3], sort=False):
        grid = np.unique(np.geomspace(first, last, GRID_POINTS).round())
        times = np.sort(np.concatenate(part["at"].tolist()))
        shares = np.searchsorted(times, grid, "right") / len(times)
        rows += [(*names, *point) for point in zip(grid, shares, strict=True)]
    return pd.DataFrame(rows, columns=[*RUN_COLUMNS[:3], "evaluations", "reached"])


def _hitting_times(
    runs: pd.DataFrame, maximize: Mapping[str, bool], optimum: float | None
) -> Iterator[tuple[Any, ...]]:
    """Yield when each run reached each target. Each split has targets of its own."""
    for (dataset, fitness, _), part in runs.groupby(["dataset", "fitness", "split"], sort=False):
        sign = 1 if maximize[fitness] else -1
        start = min(sign * curve[0, 2] for curve in part.steps)
        best = (sign * part.search_score).max() if optimum is None else optimum
        targets = best - ECDF_TARGETS * (best - start)
        for variant, curve in zip(part.variant, part.steps, strict=True):
            # The best score can fall, if the strategy revises its scores.
            reached = np.searchsorted(np.maximum.accumulate(sign * curve[:, 2]), targets)
            yield dataset, fitness, variant, np.append(curve[:, 0], np.inf)[reached]


def evaluations_to_target(
    runs: pd.DataFrame, maximize: Mapping[str, bool], target: float | None
) -> pd.Series:
    """Return when each run reached the target, or infinity if it never did.

    Without a `target`, it is the worst final score of any variant on the same split and seed.
    """
    signs = pd.Series([1 if maximize[name] else -1 for name in runs.fitness], runs.index, float)
    same_conditions = [runs[key] for key in ("dataset", "split", "seed", "fitness")]
    worst = (signs * runs.search_score).groupby(same_conditions).transform("min")
    targets = worst if target is None else signs * target
    evaluations = [
        curve[sign * curve[:, 2] >= run_target, 0].min(initial=np.inf)
        for curve, sign, run_target in zip(runs.steps, signs, targets, strict=True)
    ]
    return pd.Series(evaluations, runs.index, float)


def curves(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the median and quartiles of each variant's best score, by evaluations and time."""
    parts = []
    for names, group in runs.groupby(CURVE_COLUMNS[:3], sort=False):
        for column, axis in enumerate(AXES):
            starts, ends = np.array([curve[[0, -1], column] for curve in group.steps]).T
            # The median run sets the span of time, so that one slow run does not squeeze the rest.
            last = ends.max() if axis == "evaluations" else np.median(ends)
            grid = np.unique(np.linspace(np.median(starts), last, GRID_POINTS))
            best = np.empty((len(group), len(grid)))
            for row, curve in enumerate(group.steps):
                reached = np.searchsorted(curve[:, column], grid, "right") - 1
                best[row] = curve[np.maximum(reached, 0), 2]
            bands = np.quantile(best, [0.5, 0.25, 0.75], axis=0)
            parts.append(
                pd.DataFrame(dict(zip(CURVE_COLUMNS, (*names, axis, grid, *bands), strict=True)))
            )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=CURVE_COLUMNS)
