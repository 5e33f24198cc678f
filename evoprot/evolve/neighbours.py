"""Scoring panels while a strategy is still making its generation, within the budget."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, IntArray
from .component import blaming
from .encoding import Encoding
from .parameter_table import table_of
from .population import Finding, Population
from .scoring import Evaluator, Scores
from .setups import Draw
from .space import Panels, SearchSpace


@dataclass
class Explorer:
    """Scores panels for a strategy during `generate`. A strategy has it as `context.explorer`.

    Each score counts as an evaluation. The answers are merits, so higher is better. A panel is
    not scored, and gets minus infinity, if it breaks the limits, if the encoding cannot express it,
    or if the budget or the time is used up. To put a panel into the results of the run, return it
    from `generate`. With `param_distributions`, new panels are tried with the best one's values.

    Attributes
    ----------
    spent
        The evaluations that it has made in this generation.
    reserve
        The evaluations that it leaves for the genomes that `generate` returns. A strategy may
        raise it, and each generation starts with 1.
    """

    evaluator: Evaluator
    encoding: Encoding
    space: SearchSpace
    spent: int = 0
    reserve: int = 1
    _evaluations: float = field(default=0, repr=False)
    _deadline: float = field(default=math.inf, repr=False)
    _best: Finding | None = field(default=None, repr=False)
    # These are the values from `param_distributions` that `score` has used in this generation.
    _tried: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._is_direct = self.encoding.is_direct
        self._is_offered = self._is_direct and self.evaluator.fitness.offers_neighbours
        self._is_offered &= not (self.encoding.has_parameters or self.evaluator.setups.tuning)

    def _allow(self, evaluations: float, seconds: float) -> None:
        self.reserve, self._evaluations = 1, evaluations
        self._deadline = time.perf_counter() + seconds

    @property
    def left(self) -> float:
        """The evaluations that it may still make. It is 0 once the time is up."""
        if self.evaluator.interrupted or time.perf_counter() >= self._deadline:
            return 0
        return max(self._evaluations - self.spent - max(self.reserve, 1), 0)

    def score(self, panels: IntArray, repeat: int = 0, fidelity: float = 1.0) -> FloatArray:
        """Score panels, in their order for as long as the budget lasts.

        Parameters
        ----------
        panels
            A row of column indices for each panel. Negative entries are padding.
        repeat, fidelity
            As for `rescore`. By default they are scored as a generation is.

        Returns
        -------
        ndarray
            The merit of each row.
        """
        columns = np.array(panels, np.int32).clip(-1)
        given = Panels(columns, (columns >= 0).sum(axis=1, dtype=np.int32)).sorted()
        draw = _checked_draw(repeat, fidelity)
        rows = np.flatnonzero(self._are_valid(given))[: int(min(self.left / fidelity, len(given)))]
        if not self._is_direct:
            rows = rows[np.array([self._is_expressible(given[row]) for row in rows], bool)]
        merit = np.full(len(given), -np.inf)
        if len(rows):
            scores = self._counted(self._with_parameters(given.take(rows)), draw)["score"]
            merit[rows[: len(scores)]] = self._merit(scores)
        return merit

    def rescore(self, scored: Population, repeat: int, fidelity: float = 1.0) -> Population:
        """Score individuals again with other folds and seeds, for as long as the budget lasts.

        Parameters
        ----------
        scored
            Individuals of this run. They keep their parameters.
        repeat
            A number from 0 that picks the folds and seeds. Generations are scored with 0, and the
            same number gives the same scores. The fitness's `prepare` runs once for each.
        fidelity
            The share of the training subjects to use, which is also the share of an evaluation
            that each score costs. The cost of a call is rounded up.

        Returns
        -------
        Population
            The first of them, or all, with their new scores and metrics.
        """
        draw = _checked_draw(repeat, fidelity)
        if not (scored := scored.take(slice(int(min(self.left / fidelity, len(scored)))))):
            return scored
        values = self._counted(scored.panels, draw)
        done = scored.take(slice(len(values["score"])))
        return Population.of(done.genomes, done.panels, values, done.maximize)

    def _counted(self, panels: Panels, draw: Draw) -> Scores:
        values = self.evaluator(panels, self._deadline, draw)
        # Without the rounding, 30 scores at a tenth would cost 4.
        self.spent += math.ceil(round(len(values["score"]) * draw.fidelity, 9))
        return values

    def _with_parameters(self, panels: Panels) -> Panels:
        tuning = self.evaluator.setups.tuning
        best = self._best.parameters if self._best else tuning.middle()
        self._tried = {name: best[name] for name in tuning.choices}
        table = dict(table_of([self._tried] * len(panels))) if tuning else {}
        if self.encoding.has_parameters:
            with blaming(self.encoding):
                table |= self.encoding.parameters_all(
                    self.encoding.encode_all(panels.columns, self.space)
                )
        return replace(panels, parameters=table) if table else panels

    def score_neighbours(self, panel: IntArray, columns: IntArray, adding: bool) -> FloatArray:
        """Score the panels that differ from one by a column, all at once if the fitness offers to.

        Parameters
        ----------
        panel
            A valid panel, which begins with `space.include`.
        columns
            The distinct, allowed columns to try. If the budget is short, the first ones are tried.
        adding
            Whether each column is added. Otherwise it replaces each marker in turn, except for
            those in `space.include`.

        Returns
        -------
        ndarray
            Merits, with a column for each of `columns`. There is one row if `adding`, and otherwise
            one for each marker that may be replaced.
        """
        size, space = len(panel), self.space
        slots = range(size, size + 1) if adding else range(len(space.include), size)
        count = int(min(len(columns), self.left / max(len(slots), 1)))
        if not (slots and count and space.min_size <= size + adding <= space.max_size):
            return np.full((len(slots), len(columns)), -np.inf)
        tried = columns if count == len(columns) else columns[:count]
        if self._is_offered:
            merit = self._offered(panel, slots, tried)
        else:
            rows = np.empty((len(slots), count, size + adding), np.int32)
            rows[:, :, :size] = panel
            rows[np.arange(len(slots)), :, np.array(slots)] = tried
            rows[:, np.isin(tried, panel)] = -1
            merit = self.score(rows.reshape(-1, size + adding)).reshape(len(slots), count)
        if count < len(columns):
            return np.pad(merit, ((0, 0), (0, len(columns) - count)), constant_values=-np.inf)
        return merit

    def _offered(self, panel: IntArray, slots: range, columns: IntArray) -> FloatArray:
        fitness, is_held = self.evaluator.fitness, np.zeros(self.space.n_features, bool)
        with blaming(fitness):
            scores = fitness.score_neighbours(panel, slots, columns, self.evaluator.prepared)
            if scores.shape != (len(slots), len(columns)):
                raise ValueError(
                    f"`score_neighbours` must give slots x columns, not {scores.shape}"
                )
        is_held[panel] = True
        merit, held = self._merit(scores), is_held.take(columns).nonzero()[0]
        merit[:, held] = -np.inf
        self.spent += len(slots) * (len(columns) - len(held))
        return merit

    def _merit(self, scores: FloatArray) -> FloatArray:
        merit = scores if self.evaluator.fitness.maximize else -scores
        return merit if merit.max() < np.inf else np.where(merit < np.inf, merit, -np.inf)

    def _are_valid(self, panels: Panels) -> BoolArray:
        columns, space = panels.columns, self.space
        is_valid = (space.min_size <= panels.sizes) & (panels.sizes <= space.max_size)
        is_valid &= (space.allowed[columns] | (columns < 0)).all(axis=1)
        is_valid &= ((columns[:, 1:] != columns[:, :-1]) | (columns[:, 1:] < 0)).all(axis=1)
        for column in space.include:
            is_valid &= (columns == column).any(axis=1)
        return np.asarray(is_valid)

    def _is_expressible(self, panel: IntArray) -> bool:
        with blaming(self.encoding):
            genome = np.asarray(self.encoding.encode(panel, self.space))
            decoded = np.asarray(self.encoding.decode(genome, self.space)).tolist()
        return {*decoded, *self.space.include} == set(panel.tolist())


def _checked_draw(repeat: int, fidelity: float) -> Draw:
    if repeat != int(repeat) or repeat < 0 or not 0 < fidelity <= 1:
        raise ValueError(
            "repeat is a whole number from 0, and fidelity is above 0 and at most 1, not "
            f"{repeat!r} and {fidelity!r}"
        )
    return Draw(int(repeat), float(fidelity))
