"""What the loop asks of a fitness: scores for panels. It knows nothing of what they predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import FloatArray, IntArray
from .component import Component
from .space import Panels, SearchSpace

# Any object with `X`, `y`, a `seed` and the columns' `names`, such as an `evoprot.TrainingData`.
Data = Any


@dataclass(frozen=True, eq=False)
class PanelContext:
    """What a fitness knows of the panel that it scores or models.

    Attributes
    ----------
    panel
        The panel's column indices.
    data
        The `TrainingData`, with all of its columns.
    prepared
        What the fitness's `prepare` returned.
    """

    panel: IntArray
    data: Data
    prepared: Any = None

    @cached_property
    def seed(self) -> int:
        """A seed fixed by the run and the panel, so that order and workers change nothing."""
        return panel_seed(self.data.seed, int(Panels.of([self.panel]).keys()[0]))

    @cached_property
    def rng(self) -> np.random.Generator:
        """A random generator that starts from `seed`."""
        return np.random.default_rng(self.seed)


def panel_seed(run_seed: int, key: int) -> int:
    """The seed of the panel that has this entry in `Panels.keys`."""
    return hash((run_seed, key >> 32, key & 0xFFFFFFFF)) % 2**32


class BaseFitness(Component):
    """The part of `evoprot.Fitness` that the loop calls."""

    kind = "fitness"
    maximize: ClassVar[bool] = True
    metrics: ClassVar[tuple[str, ...]] = ()
    default_proposal: ClassVar[str] = "uniform"

    def score(self, X: FloatArray, y: IntArray, context: PanelContext) -> Any:
        """Score one panel. Scores are cached, and with `n_jobs` made in worker processes.

        Parameters
        ----------
        X
            Training samples x the panel's columns.
        y
            The outcome, as in `TrainingData`.
        context
            A `PanelContext`, with the panel, the whole data and a seed.

        Returns
        -------
        float or dict
            The score, or `{"score": ..., **metrics}` if the fitness declares `metrics`.
        """
        if not self.overrides(BaseFitness, "score_all"):
            raise NotImplementedError("implement score(self, X, y, context)")
        scores = self.score_all(Panels.of([context.panel]), context.prepared)
        first = {name: values[0] for name, values in scores.items()}
        return {name: value if np.ndim(value) else float(value) for name, value in first.items()}

    def prepare(self, data: Data) -> Any:
        """Optional: do work that is needed only once in a run.

        Parameters
        ----------
        data
            The `TrainingData`.

        Returns
        -------
        object
            Anything. The other methods get it as `prepared`. By default it is `data`.
        """
        return data

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        """Optional: score many panels at once, for speed.

        With `n_jobs`, threads call it on parts of the population. A panel's values must not depend
        on which others it comes with.

        Parameters
        ----------
        panels
            The `Panels` to score.
        prepared
            What `prepare` returned.

        Returns
        -------
        dict
            `{"score": ..., **metrics}`, where each array has a row for each panel.
        """
        raise NotImplementedError

    def score_neighbours(
        self, panel: IntArray, slots: range, columns: IntArray, prepared: Any
    ) -> FloatArray:
        """Optional: score at once the panels that differ from one by a column, for speed.

        A strategy may ask for this, and each score counts as an evaluation. A subclass that changes
        the score does not inherit the offer.

        Parameters
        ----------
        panel
            Column indices, in any order. There may be none.
        slots
            Positions in `panel`. The one after its last stands for adding a column.
        columns
            The columns to put into each slot.
        prepared
            What `prepare` returned.

        Returns
        -------
        ndarray
            A new array of slots x columns, with the scores that `score` would give but for
            rounding. Those of columns that the panel holds are ignored, and not counted.
        """
        raise NotImplementedError

    @property
    def offers_neighbours(self) -> bool:
        """Whether it has a `score_neighbours` that was written for its own score."""
        methods = {"score", "score_all", "score_neighbours"}
        last = next(cls for cls in type(self).__mro__ if methods & vars(cls).keys())
        return last is not BaseFitness and "score_neighbours" in vars(last)

    def choose_panel(
        self, panels: Sequence[IntArray], prepared: Any, space: SearchSpace
    ) -> IntArray:
        """Optional: choose the size of the panel to report.

        Parameters
        ----------
        panels
            The best panel that the run scored of each size, from the smallest to the best.
        prepared
            What `prepare` returned.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        ndarray of int
            One of `panels`. By default it is the last.
        """
        return panels[-1]
