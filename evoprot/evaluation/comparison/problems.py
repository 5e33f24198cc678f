"""Search problems with known optima, which need no data and tell operators apart."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from ...contracts.fitness import Fitness, TrainingData
from ...contracts.panels import Panels, masks_of
from ...core.arrays import BoolArray, FloatArray, IntArray

PANEL_SIZE = 12
OPTIMUM = 1.0
LABEL = "suite"  # stands for the fitness of whichever problem a search is run on


class Problem(Fitness):
    """Of all panels of up to 12 columns, only `markers` scores 1. `seed` shuffles the columns."""

    seed: Annotated[int, Field(ge=0)] = 0

    n_columns: ClassVar[int] = 500

    def value(self, chosen: BoolArray) -> FloatArray:
        """The score of each row, before shuffling: the first 12 columns are the markers."""
        raise NotImplementedError

    @property
    def markers(self) -> list[str]:
        return [f"x{column}" for column in sorted(self._order()[:PANEL_SIZE])]

    def data(self) -> tuple[pd.DataFrame, IntArray]:
        """Noise in the problem's shape, since a search is fitted to rows. No score reads it."""
        noise = np.random.default_rng(0).normal(size=(20, self.n_columns))
        return pd.DataFrame(noise).add_prefix("x"), np.arange(20) % 2

    def settings(self) -> dict[str, Any]:
        """What a search needs to be run on it."""
        return {"fitness": self, "max_features": PANEL_SIZE}

    def prepare(self, data: TrainingData) -> tuple[IntArray, int]:
        return self._order(), data.seed

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        chosen = masks_of(panels.columns, self.n_columns)[:, prepared[0]]
        return {"score": self.value(chosen).round(12)}

    def _order(self) -> IntArray:
        return np.random.default_rng(self.seed).permutation(self.n_columns)


class Additive(Problem):
    """Each marker adds its own weight, from 1 to 12."""

    def value(self, chosen: BoolArray) -> FloatArray:
        weights = np.arange(1.0, PANEL_SIZE + 1)
        return np.asarray(chosen[:, :PANEL_SIZE] @ weights / weights.sum())


class Deceptive(Problem):
    """Four triples, each with three decoys that score more than its markers until all are in."""

    n_columns = 60

    def value(self, chosen: BoolArray) -> FloatArray:
        counts = chosen[:, : 2 * PANEL_SIZE].reshape(-1, 2, 4, 3).sum(axis=3)
        markers, decoys = counts[:, 0], counts[:, 1]
        lure = np.minimum(0.2 * markers + 0.25 * decoys, 0.75)
        return np.asarray(np.where(markers == 3, 1, lure).mean(axis=1))


class Pairs(Problem):
    """Six pairs of markers that count only together."""

    n_columns = 100

    def value(self, chosen: BoolArray) -> FloatArray:
        return np.asarray(chosen[:, :PANEL_SIZE].reshape(-1, 6, 2).all(axis=2).mean(axis=1))


class Redundant(Problem):
    """Each marker has nine copies, worth 95% down to 55% of it. Only the best one chosen counts."""

    def value(self, chosen: BoolArray) -> FloatArray:
        copies = chosen[:, : 10 * PANEL_SIZE].reshape(-1, 10, PANEL_SIZE)
        return np.asarray((copies * np.linspace(1, 0.55, 10)[:, None]).max(axis=1).mean(axis=1))


class Noisy(Additive):
    """As additive, but log-normal noise, fixed for a panel and run, scales the gap to 1."""

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        shift = np.random.default_rng(prepared[1]).random()
        uniform = (panels.keys() / 2.0**64 + shift) % 1
        gap = OPTIMUM - super().score_all(panels, prepared)["score"]
        return {"score": OPTIMUM - gap * np.exp(0.2 * ndtri(uniform).clip(-6, 6))}


def suite(seed: int = 0) -> dict[str, Problem]:
    """Five search problems whose best score is 1, to give to `compare` in place of data.

    >>> list(suite())
    ['additive', 'deceptive', 'pairs', 'redundant', 'noisy']
    """
    kinds = (Additive, Deceptive, Pairs, Redundant, Noisy)
    return {kind.__name__.lower(): kind(seed=seed) for kind in kinds}
