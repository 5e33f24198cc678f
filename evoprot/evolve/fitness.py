"""What the loop asks of a fitness: scores for panels. It knows nothing of what they predict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import FloatArray, IntArray
from .component import Component
from .space import Panels, SearchSpace

Climb = Callable[[IntArray], tuple[IntArray, int]]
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

    def proposal(self, prepared: Any) -> FloatArray | None:
        """Optional: steer which columns the operators try.

        Parameters
        ----------
        prepared
            What `prepare` returned.

        Returns
        -------
        ndarray or None
            A positive weight for each column. None draws them uniformly.
        """
        return None

    def climber(self, prepared: Any, space: SearchSpace) -> Climb | None:
        """Optional: offer a local search that is faster than scoring neighbours one by one.

        Parameters
        ----------
        prepared
            What `prepare` returned.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        callable or None
            It takes panels as rows that begin with `space.include` and are padded with -1. It
            returns a better panel for each, and how many it scored, which count as evaluations.
        """
        return None

    def smaller_panels(self, best: IntArray, prepared: Any, space: SearchSpace) -> list[IntArray]:
        """Optional: suggest panels of sizes that the search had no reason to visit.

        Parameters
        ----------
        best
            The best panel of the run.
        prepared
            What `prepare` returned.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        list of ndarray
            Good valid panels, which the search scores for `by_size_`.
        """
        return []

    def final_panel(self, best: IntArray, prepared: Any, space: SearchSpace) -> IntArray:
        """Optional: choose the panel to report, such as the part of the best that holds up.

        Parameters
        ----------
        best
            The best panel of the run.
        prepared
            What `prepare` returned.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        ndarray of int
            A valid panel. By default it is `best`.
        """
        return best
