"""How the best score of a search rises: its steps, when it meets a target, and bands over runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray

AXES = ("evaluations", "seconds")
POINTS = 100
CURVE_COLUMNS = ["dataset", "fitness", "variant", "axis", "at", "median", "low", "high"]


def steps(search: Any) -> FloatArray:
    """Rows of (evaluations, seconds, best score) at each improvement of a run, and at its end."""
    evaluations, best = search.logbook_.select("evaluations", "best")
    is_kept = np.diff(best, prepend=np.nan) != 0
    is_kept[-1] = True
    return np.column_stack([evaluations, search.timings_, best]).compress(is_kept, axis=0)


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
