"""How searches go: each run's steps and log, when it meets targets, and curves over runs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray

ALL = "all data sets"
LOGGED = ["diversity", "crossover_success", "mutation_success", "hypervolume"]
AXES = ("evaluations", "seconds")
POINTS = 100
LOGGED_ROWS = 50
RUN = ["dataset", "fitness", "variant", "split", "seed"]
# The targets of an ECDF, as shares of the gap between the start and the best known score.
GAPS_LEFT = np.append(np.geomspace(1, 0.001, 20)[1:], 0)
CURVE_COLUMNS = ["dataset", "fitness", "variant", "axis", "at", "median", "low", "high"]


def steps(search: Any) -> FloatArray:
    """Rows of (evaluations, seconds, best score) at each improvement of a run, and at its end."""
    evaluations, best = search.logbook_.select("evaluations", "best")
    is_kept = np.diff(best, prepend=np.nan) != 0
    is_kept[-1] = True
    return np.column_stack([evaluations, search.timings_, best]).compress(is_kept, axis=0)


def log(search: Any) -> dict[str, FloatArray]:
    """The history's numbers, at evenly spaced generations if there are many."""
    history, columns = search.record_.history, dict[str, FloatArray]()
    kept = np.unique(np.linspace(0, len(history) - 1, LOGGED_ROWS).round().astype(int))
    for place, row in enumerate(history[number] for number in kept):
        entries = {name: value for name, value in row.items() if name != "seconds"}
        for title, value in row.get("stats", {}).items():
            if isinstance(value, Mapping):  # a chapter of DEAP's MultiStatistics
                entries |= {f"{title}_{name}": one for name, one in value.items()}
            else:
                entries[f"stats_{title}" if title in row or title in RUN else title] = value
        for name, value in entries.items():
            if isinstance(value, int | float):
                if name not in columns:
                    columns[name] = np.full(len(kept), np.nan)
                columns[name][place] = value
    return columns


def rates(search: Any) -> dict[str, float]:
    """Of the whole run: each operator's success, the mean diversity, and the last hypervolume."""
    found = {}
    for name in LOGGED:
        if values := [one for one in search.logbook_.select(name) if one is not None]:
            found[name] = float(values[-1] if name == "hypervolume" else np.mean(values))
    return found


def stacked(runs: pd.DataFrame, parts: list[dict[str, FloatArray]]) -> pd.DataFrame:
    """Each run's columns, one run below the other and beside its names."""
    lengths = [len(part["evaluations"]) for part in parts]
    table = runs[RUN].iloc[np.repeat(range(len(runs)), lengths)].reset_index(drop=True)
    for name in {name: None for part in parts for name in part}:
        filled = (
            part.get(name, np.full(n, np.nan)) for part, n in zip(parts, lengths, strict=True)
        )
        table[name] = np.concatenate(list(filled))
    return table


def ecdf(runs: pd.DataFrame, maximize: Mapping[str, bool], optimum: float | None) -> pd.DataFrame:
    """The share of all runs and targets that each variant has reached after so many evaluations."""
    rows = []
    hits = pd.DataFrame(_hits(runs, maximize, optimum), columns=[*RUN[:3], "at"])
    if hits.dataset.nunique() > 1:
        hits = pd.concat([hits, hits.assign(dataset=ALL)])
    first, last = min((path[0, 0] for path in runs.steps), default=1), runs.evaluations.max()
    for names, part in hits.groupby(RUN[:3], sort=False):
        grid = np.unique(np.geomspace(first, last, POINTS).round())
        times = np.sort(np.concatenate(part["at"].tolist()))
        shares = np.searchsorted(times, grid, "right") / len(times)
        rows += [(*names, *point) for point in zip(grid, shares, strict=True)]
    return pd.DataFrame(rows, columns=[*RUN[:3], "evaluations", "reached"])


def _hits(
    runs: pd.DataFrame, maximize: Mapping[str, bool], optimum: float | None
) -> Iterator[tuple[Any, ...]]:
    """When each run met each target. Targets belong to a split, as its training rows do."""
    for (dataset, fitness, _), part in runs.groupby(["dataset", "fitness", "split"], sort=False):
        sign = 1 if maximize[fitness] else -1
        start = min(sign * path[0, 2] for path in part.steps)
        best = (sign * part.search_score).max() if optimum is None else optimum
        targets = best - GAPS_LEFT * (best - start)
        for variant, path in zip(part.variant, part.steps, strict=True):
            reached = np.searchsorted(sign * path[:, 2], targets)
            yield dataset, fitness, variant, np.append(path[:, 0], np.inf)[reached]


def evaluations_to_target(
    trials: pd.DataFrame, maximize: Mapping[str, bool], target: float | None
) -> pd.Series:
    """When each run had `target`, or else the worst final score on its split. Never: infinity."""
    runs = trials[trials.steps.notna()]
    signs = pd.Series([1 if maximize[name] else -1 for name in runs.fitness], runs.index, float)
    rivals = [runs[key] for key in ("dataset", "split", "seed", "fitness")]
    worst = (signs * runs.search_score).groupby(rivals).transform("min")
    bars = worst if target is None else signs * target
    found = [
        path[sign * path[:, 2] >= bar, 0].min(initial=np.inf)
        for path, sign, bar in zip(runs.steps, signs, bars, strict=True)
    ]
    return pd.Series(found, runs.index, float)


def curves(trials: pd.DataFrame) -> pd.DataFrame:
    """The median and quartiles of each variant's best score, against evaluations and seconds."""
    parts = []
    for names, runs in trials[trials.steps.notna()].groupby(CURVE_COLUMNS[:3], sort=False):
        for column, axis in enumerate(AXES):
            starts, ends = np.array([path[[0, -1], column] for path in runs.steps]).T
            # The median run sets the span of time: a first one also pays for compiling.
            last = ends.max() if axis == "evaluations" else np.median(ends)
            grid = np.unique(np.linspace(np.median(starts), last, POINTS))
            best = np.empty((len(runs), len(grid)))
            for row, path in enumerate(runs.steps):
                reached = np.searchsorted(path[:, column], grid, "right") - 1
                best[row] = path[np.maximum(reached, 0), 2]
            bands = np.quantile(best, [0.5, 0.25, 0.75], axis=0)
            parts.append(
                pd.DataFrame(dict(zip(CURVE_COLUMNS, (*names, axis, grid, *bands), strict=True)))
            )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=CURVE_COLUMNS)
