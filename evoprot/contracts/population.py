"""Scored individuals: many as arrays, and one as a finding."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Genomes, IntArray, read_only
from .panels import Panels, join_genomes


@dataclass(frozen=True, eq=False)
class Finding:
    """A scored panel, and when in the run it was found. The score is no estimate of accuracy.

    If the encoding derives features, `sources` has a row of columns for each.
    """

    panel: IntArray
    score: float
    metrics: Mapping[str, Any] = field(default_factory=dict)
    generation: int = 0
    seconds: float = 0.0
    sources: IntArray | None = None


@dataclass(frozen=True, eq=False)
class Population:
    """How each individual stands: its score as the fitness gave it, and its panel's size.

    Individuals with equal `keys` have the same panel. Each of `metrics` has a row for each.
    """

    scores: FloatArray
    sizes: IntArray
    keys: IntArray
    maximize: bool = True
    metrics: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def merit(self) -> FloatArray:
        """The scores turned so that higher is better, with NaN as minus infinity."""
        return read_only(_merit(self.scores, self.maximize))

    @cached_property
    def shares(self) -> FloatArray:
        """Shares in proportion to a score, or to the reciprocal of a cost. Failures get none.

        Values that are not all positive are first shifted to lie one range above zero.
        """
        valid = ~np.isnan(self.scores)
        values, weights = self.scores[valid], np.zeros(len(self))
        if not len(values) or values.min() == values.max():
            weights[valid if len(values) else slice(None)] = 1
        else:
            values = values / np.abs(values).max()
            if values.min() <= 0:
                values = values - values.min() + np.ptp(values)
            weights[valid] = values if self.maximize else values.min() / values
        return read_only(weights / weights.sum())

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: IntArray | slice) -> Population:
        metrics = {name: values[rows] for name, values in self.metrics.items()}
        parts = self.scores[rows], self.sizes[rows], self.keys[rows]
        return Population(*parts, self.maximize, metrics)

    def __add__(self, other: Any) -> Population:
        return Population(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.keys, other.keys]),
            self.maximize,
            {key: np.concatenate([one, other.metrics[key]]) for key, one in self.metrics.items()},
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(Population):
    """A population with its repaired `genomes`, their `panels`, and their `objectives`.

    `objectives` has a column for each of the strategy's, in which higher is better: by default
    the merit, and minus the size. `take` picks rows, `+` joins two, and an index gives a `Finding`.
    """

    genomes: Genomes
    panels: Panels
    objectives: FloatArray

    @classmethod
    def of(
        cls, genomes: Genomes, panels: Panels, values: Mapping[str, Any], maximize: bool
    ) -> Scored:
        """`values` has the "score" and each metric."""
        metrics = dict(values)
        scores, objectives = metrics.pop("score"), np.empty((len(panels), 2))
        objectives[:, 0], objectives[:, 1] = _merit(scores, maximize), -panels.sizes
        standing = scores, panels.sizes, panels.keys(), maximize, metrics
        return cls(*standing, genomes=genomes, panels=panels, objectives=objectives)

    def take(self, rows: IntArray | slice) -> Scored:
        parts = self.genomes[rows], self.panels.take(rows), self.objectives[rows]
        return _completed(super().take(rows), *parts)

    def __add__(self, other: Scored) -> Scored:
        if not self or not other:
            return self or other
        both = super().__add__(other)
        return _completed(
            both,
            join_genomes([self.genomes, other.genomes]),
            Panels(join_genomes([self.panels.columns, other.panels.columns]), both.sizes),
            np.concatenate([self.objectives, other.objectives]),
        )

    def best(self, count: int) -> Scored:
        """Up to `count` different panels, best first. Failed ones are left out."""
        rows = np.argsort(-self.merit, kind="stable")[: np.isfinite(self.merit).sum()]
        return self.take(rows[np.sort(np.unique(self.keys[rows], return_index=True)[1])][:count])

    def finding(self, row: int, generation: int = 0, seconds: float = 0.0) -> Finding:
        metrics = {
            name: values[row].item() if values.ndim == 1 else values[row].copy()
            for name, values in self.metrics.items()
        }
        score = float(self.scores[row])
        return Finding(self.panels[row].copy(), score, metrics, generation, seconds)

    def __getitem__(self, row: int) -> Finding:
        return self.finding(row)

    def __iter__(self) -> Iterator[Finding]:
        return map(self.finding, range(len(self)))


def _merit(scores: FloatArray, maximize: bool) -> FloatArray:
    return np.fmax(scores if maximize else -scores, -np.inf)


def _completed(one: Population, genomes: Genomes, panels: Panels, objectives: FloatArray) -> Scored:
    standing = one.scores, one.sizes, one.keys, one.maximize, one.metrics
    return Scored(*standing, genomes=genomes, panels=panels, objectives=objectives)
