"""What the loop asks of a fitness: scores for panels. It knows nothing of what they predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import FloatArray, IntArray
from .component import Component
from .parameter_table import table_of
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
    parameters
        What `Encoding.parameters` says of the genome, and the values from `param_distributions`.
    """

    panel: IntArray
    data: Data
    prepared: Any = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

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
    prepare_reads: ClassVar[tuple[str, ...] | None] = None
    uses_fidelity: ClassVar[bool] = False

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
        panels = replace(Panels.of([context.panel]), parameters=table_of([context.parameters]))
        scores = self.score_all(panels, context.prepared)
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

    def parameters_prepared(self) -> tuple[str, ...]:
        """The parameters that `prepare` may read: all, unless its own class lists them."""
        names = {"prepare", "prepare_reads"}
        last = next(cls for cls in type(self).__mro__ if names & vars(cls).keys())
        listed = () if last is BaseFitness else vars(last).get("prepare_reads")
        return self.parameter_names() if listed is None else listed

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        """Optional: score many panels at once, for speed.

        With `n_jobs`, threads call it on parts of the population. A panel's values must not depend
        on which others it comes with.

        Parameters
        ----------
        panels
            The `Panels` to score, with any `parameters` of theirs.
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
