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
    """The panel that is being scored or modelled, its data, and what `prepare` returned."""

    panel: IntArray
    data: Data
    prepared: Any = None

    @cached_property
    def seed(self) -> int:
        """Fixed by the run's seed and the panel, so that order and workers change nothing."""
        key = int(Panels.of([self.panel]).keys()[0])
        return hash((self.data.seed, key >> 32, key & 0xFFFFFFFF)) % 2**32

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class BaseFitness(Component):
    """The part of `evoprot.Fitness` that the loop calls."""

    kind = "fitness"
    maximize: ClassVar[bool] = True
    metrics: ClassVar[tuple[str, ...]] = ()

    def score(self, X: FloatArray, y: IntArray, context: PanelContext) -> Any:
        """The score of the panel whose columns are `X`, or `{"score": ..., **metrics}`.

        It is cached, and with `n_jobs` runs in worker processes.
        """
        if not self.overrides(BaseFitness, "score_all"):
            raise NotImplementedError("implement score(self, X, y, context)")
        scores = self.score_all(Panels.of([context.panel]), context.prepared)
        return {name: one[0] if np.ndim(one) > 1 else float(one[0]) for name, one in scores.items()}

    def prepare(self, data: Data) -> Any:
        """Work done once a run. The result goes to the other methods."""
        return data

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        """Optional: `{"score": ..., **metrics}` with one value for each panel in each array.

        With `n_jobs`, threads call it on parts of the population. A panel's values must not
        depend on which others it comes with.
        """
        raise NotImplementedError

    def proposal(self, prepared: Any) -> FloatArray | None:
        """Optional: a positive weight for each column, to steer which ones operators try."""
        return None

    def climber(self, prepared: Any, space: SearchSpace) -> Climb | None:
        """Optional: a local search that is faster than scoring neighbours one by one.

        It takes panels as rows that begin with `space.include` and are padded with -1. It returns
        a better panel for each, and how many panels it scored: they count as evaluations.
        """
        return None

    def smaller_panels(self, best: IntArray, prepared: Any, space: SearchSpace) -> list[IntArray]:
        """Optional: good valid panels of sizes that the search had no reason to visit."""
        return []

    def final_panel(self, best: IntArray, prepared: Any, space: SearchSpace) -> IntArray:
        """Optional: the panel to report, if not the best one, such as the part that holds up."""
        return best
