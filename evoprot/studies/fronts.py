"""Pareto fronts of a study's searches, with their hypervolume and inverted generational distance.

A trial's front holds the panels of its generations that no other of them dominates. It is thus
defined for any strategy, whether or not that keeps an archive.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import moocore
import numpy as np
import pandas as pd

from ..evolve.context import Context
from ..evolve.population import Population
from ..evolve.records import pareto_front
from ..evolve.strategy import Strategy
from ..plugin.hookspecs import hookimpl
from ..search.pipelines import search_in
from ..utils.arrays import FloatArray, IntArray
from .convergence import RUN_COLUMNS
from .variants import Variant, names_by_fitness, unique_name

HYPERVOLUME = "hypervolume"
IGD = "igd"
FRONT_MEASURES: tuple[str, ...] = (HYPERVOLUME, IGD)
SCORE_AND_SIZE = ("score", "size")
# The reference point lies this far along the way from the best value of an objective to the worst.
# It is beyond the worst, so that the ends of a front add to the volume too.
REFERENCE = 1.1
REFERENCE_COLUMNS = ["dataset", "fitness", "objective", "maximize", "best", "worst", "reference"]


@dataclass(frozen=True, eq=False)
class Objectives:
    """What all the searches of one fitness are measured by."""

    names: tuple[str, ...]
    maximize: tuple[bool, ...]
    are_declared: bool = False  # Whether a strategy searches for a front of them.
    # The strategy that computes them. The score and the size need none, since every run has them.
    strategy: Strategy | None = None

    @classmethod
    def of(cls, searches: Sequence[Any]) -> Self:
        """Take those of the first strategy that names any, or else the score and the size."""
        maximize = searches[0].fitness.maximize
        for search in searches:
            if declared := search.strategy.objective_directions(maximize):
                names: list[str] = []
                for name, _ in declared:
                    names.append(unique_name(name, [*RUN_COLUMNS, "panel", *names]))
                is_usual = list(declared) == [("score", maximize), ("size", False)]
                directions = tuple(is_maximized for _, is_maximized in declared)
                return cls(tuple(names), directions, True, None if is_usual else search.strategy)
        return cls(SCORE_AND_SIZE, (maximize, False))

    @property
    def signs(self) -> FloatArray:
        return np.where(self.maximize, 1.0, -1.0)


def objectives_by_fitness(variants: Mapping[str, Variant]) -> dict[str, Objectives]:
    return {
        fitness: Objectives.of([search_in(variants[name].estimator) for name in names])
        for fitness, names in names_by_fitness(variants).items()
    }


def size_front(search: Any) -> tuple[list[IntArray], FloatArray]:
    """Return the panels that score better than every smaller one, and their score and size."""
    found = pareto_front(search.by_size_, search.maximize_)
    values = [(finding.score, len(finding.panel)) for finding in found]
    return [finding.panel for finding in found], np.array(values)


class Archive:
    """Observes a run, and keeps its front by the objectives of some other run's strategy."""

    def __init__(self, objectives: Objectives) -> None:
        self._objectives = objectives
        self._state: dict[Any, Any] = {}
        self._panels: list[IntArray] = []
        self._points = np.empty((0, len(objectives.names)))

    @hookimpl
    def evoprot_generation_end(self, context: Context, scored: Population) -> None:
        if not (scored := scored.best(len(scored))):
            return
        strategy: Any = self._objectives.strategy
        new = np.asarray(strategy.objectives_of(scored, replace(context, state=self._state)), float)
        rows = np.flatnonzero(np.isfinite(new).all(axis=1))
        if not len(rows):
            return
        points, n_old = np.concatenate([self._points, new[rows]]), len(self._points)
        is_kept = moocore.is_nondominated(points, maximise=True)
        self._panels = [self._panels[row] for row in np.flatnonzero(is_kept[:n_old])]
        self._panels += [
            context.space.columns_of(scored.panels[row]).copy() for row in rows[is_kept[n_old:]]
        ]
        self._points = points[is_kept]

    def front(self) -> tuple[list[IntArray], FloatArray]:
        """Return the panels, smallest first, and their objectives in the users' own units."""
        order = np.argsort(list(map(len, self._panels)), kind="stable")
        return [self._panels[row] for row in order], self._points[order] * self._objectives.signs


def front_table(runs: pd.DataFrame, objectives: Mapping[str, Objectives]) -> pd.DataFrame:
    """Return a row for each panel of each run's front, under the index of that run."""
    parts = []
    for fitness, group in runs.dropna(subset="front").groupby("fitness", sort=False):
        panels = [front["panels"] for front in group.front]
        part = group.loc[group.index.repeat(list(map(len, panels))), RUN_COLUMNS]
        values = np.concatenate([front["objectives"] for front in group.front])
        columns = dict(zip(objectives[fitness].names, values.T, strict=True))
        parts.append(part.assign(panel=[panel for own in panels for panel in own], **columns))
    if not parts:
        return pd.DataFrame(columns=[*RUN_COLUMNS, "panel", *SCORE_AND_SIZE])
    return pd.concat(parts).sort_index(kind="stable")


def indicators(
    fronts: pd.DataFrame, objectives: Mapping[str, Objectives]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each run's hypervolume and IGD, and the references that they were measured against.

    All runs of a fitness on a data set share one scale and one reference point. The reference
    front is that of all runs on a split, since no run could reach another training set's scores.
    """
    measures, references = {}, []
    for (dataset, fitness), part in fronts.groupby(["dataset", "fitness"], sort=False):
        own = objectives[fitness]
        costs = -own.signs * part[list(own.names)].to_numpy()
        best, worst = costs.min(axis=0), costs.max(axis=0)
        span = np.where(worst > best, worst - best, 1.0)
        bounds = -own.signs * np.array([best, worst, best + REFERENCE * span])
        rows = zip(own.names, own.maximize, *bounds, strict=True)
        references += [(dataset, fitness, *row) for row in rows]
        scaled, corner = (costs - best) / span, np.full(len(best), REFERENCE)
        for in_split in part.groupby("split").indices.values():
            points, runs = scaled[in_split], part.index.to_numpy()[in_split]
            best_known = points[moocore.is_nondominated(points)]
            for run in np.unique(runs):
                front = points[runs == run]
                volume = moocore.hypervolume(front, ref=corner) / corner.prod()
                measures[run] = volume, moocore.igd(front, ref=best_known)
    return (
        pd.DataFrame(list(measures.values()), list(measures), FRONT_MEASURES, float),
        pd.DataFrame(references, columns=REFERENCE_COLUMNS),
    )
