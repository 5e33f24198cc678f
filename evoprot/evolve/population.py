"""Scored individuals: many as arrays, and one as a finding."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..utils.arrays import FloatArray, Genomes, IntArray, read_only
from .parameter_table import as_bytes, row_of
from .space import Panels, join_genomes

_LEFT_OUT: Any = None


@dataclass(frozen=True, eq=False)
class Finding:
    """A scored panel, and when in the run it was found.

    Attributes
    ----------
    panel : array of int
        The positions of its columns.
    score, metrics : float, dict
        What the fitness made of it on the training rows. The score is no estimate of accuracy.
    generation, seconds : int, float
        When it was found.
    sources : array of int, or None
        If the encoding derives features, a row of measured columns for each.
    parameters : dict
        What the encoding and `param_distributions` gave the fitness beside the columns.
    """

    panel: IntArray
    score: float
    metrics: Mapping[str, Any] = field(default_factory=dict)
    generation: int = 0
    seconds: float = 0.0
    sources: IntArray | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def is_same(self, other: Finding) -> bool:
        """Tell whether `other` has the same panel and parameters, whatever its score."""
        return np.array_equal(self.panel, other.panel) and (
            as_bytes(sorted(self.parameters.items())) == as_bytes(sorted(other.parameters.items()))
        )


@dataclass(frozen=True, eq=False)
class Population:
    """Scored individuals, as arrays with a row for each. `Scored` is another name for it.

    `take` picks rows, `+` joins two populations, and an index or a loop gives a `Finding`.

    Attributes
    ----------
    scores, metrics : array of float, dict of arrays
        As the fitness gave them. A score that failed is NaN.
    sizes, keys : arrays of int
        The size of each panel, and a number that is the same for equal panels and parameters.
    maximize : bool
        Whether a higher score is better.
    genomes, panels : array, Panels
        The repaired genomes, and the panels that they stand for.
    objectives : array of float
        A column for each of the strategy's objectives, in which higher is better. By default they
        are the merit, and minus the size.

    The last three may be left out to try a selection scheme, and then have no columns.
    """

    scores: FloatArray
    sizes: IntArray
    keys: IntArray
    maximize: bool = True
    metrics: Mapping[str, Any] = field(default_factory=dict)
    genomes: Genomes = _LEFT_OUT
    panels: Panels = _LEFT_OUT
    objectives: FloatArray = _LEFT_OUT

    def __post_init__(self) -> None:
        if self.genomes is _LEFT_OUT:
            empty = np.empty((len(self), 0), np.int32)
            vars(self).update(genomes=empty, panels=Panels(empty, self.sizes), objectives=empty)

    @classmethod
    def of(
        cls, genomes: Genomes, panels: Panels, values: Mapping[str, Any], maximize: bool
    ) -> Population:
        """Make a population from scored genomes.

        Parameters
        ----------
        genomes, panels
            One genome a row, and the panels that they stand for.
        values
            An array for the "score", and one for each metric.
        maximize
            Whether a higher score is better.

        Returns
        -------
        Population
            The individuals, with the default objectives.
        """
        metrics = dict(values)
        scores, objectives = metrics.pop("score"), np.empty((len(panels), 2))
        objectives[:, 0], objectives[:, 1] = _merit(scores, maximize), -panels.sizes
        keys = panels.keys()
        return cls(scores, panels.sizes, keys, maximize, metrics, genomes, panels, objectives)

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
        """Select some individuals.

        Parameters
        ----------
        rows
            Their positions, or a slice.

        Returns
        -------
        Population
            Those individuals, in the order of `rows`.
        """
        return Population(
            self.scores[rows],
            self.sizes[rows],
            self.keys[rows],
            self.maximize,
            {name: values[rows] for name, values in self.metrics.items()},
            self.genomes[rows],
            self.panels.take(rows),
            self.objectives[rows],
        )

    def __add__(self, other: Population) -> Population:
        if not self or not other:
            return self or other
        return Population(
            np.concatenate([self.scores, other.scores]),
            sizes := np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.keys, other.keys]),
            self.maximize,
            _joined(self.metrics, other.metrics),
            join_genomes([self.genomes, other.genomes]),
            Panels(
                join_genomes([self.panels.columns, other.panels.columns]),
                sizes,
                _joined(self.panels.parameters, other.panels.parameters),
            ),
            np.concatenate([self.objectives, other.objectives]),
        )

    def best(self, count: int) -> Population:
        """Select the best different panels. Failed ones are left out.

        Parameters
        ----------
        count
            The most to select.

        Returns
        -------
        Population
            Those individuals, best first.
        """
        rows = np.argsort(-self.merit, kind="stable")[: np.isfinite(self.merit).sum()]
        return self.take(rows[np.sort(np.unique(self.keys[rows], return_index=True)[1])][:count])

    def finding(self, row: int, generation: int = 0, seconds: float = 0.0) -> Finding:
        """Copy one individual out of the population.

        Parameters
        ----------
        row
            Its position.
        generation, seconds
            When in the run it was found.

        Returns
        -------
        Finding
            Its panel, score, metrics and parameters.
        """
        metrics = {
            name: values[row].item() if values.ndim == 1 else values[row].copy()
            for name, values in self.metrics.items()
        }
        panel, score = self.panels[row].copy(), float(self.scores[row])
        parameters = row_of(self.panels.parameters, row)
        return Finding(panel, score, metrics, generation, seconds, None, parameters)

    def __getitem__(self, row: int) -> Finding:
        return self.finding(row)

    def __iter__(self) -> Iterator[Finding]:
        return map(self.finding, range(len(self)))


Scored = Population


def _joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.concatenate([values, second[name]]) for name, values in first.items()}


def _merit(scores: FloatArray, maximize: bool) -> FloatArray:
    return np.fmax(scores if maximize else -scores, -np.inf)
