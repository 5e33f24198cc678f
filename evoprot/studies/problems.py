"""Problems whose true markers are known, and the measures of how well a panel recovers them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from ..cohort.cohort import Cohort
from ..evolve.space import Panels, masks_of
from ..reading.simulate import Simulation
from ..search.fitness import Fitness, TrainingData
from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, unknown

# Twelve markers divide evenly into the pairs and triples that some problems need.
PANEL_SIZE = 12
OPTIMUM = 1.0
SUITE_FITNESS = "suite"  # A study calls the fitness of all problems by this one name.
RECOVERY_COLUMNS = ["recovery", "false_markers"]
# A scorer turns a panel into the values of `RECOVERY_COLUMNS`.
Scorer = Callable[[Sequence[str]], tuple[float, int]]


class Problem(Fitness):
    """Of all panels of up to 12 columns, only `markers` scores 1. `seed` shuffles the columns."""

    seed: Annotated[int, Field(ge=0)] = 0

    n_columns: ClassVar[int] = 500

    def value(self, chosen: BoolArray) -> FloatArray:
        """Score each row of a mask, whose columns are unshuffled: the first 12 are markers."""
        raise NotImplementedError

    @property
    def markers(self) -> list[str]:
        return [f"x{column}" for column in sorted(self._order()[:PANEL_SIZE])]

    def data(self) -> tuple[pd.DataFrame, IntArray]:
        """Return noise of the problem's shape. A search needs data, though no score reads them."""
        noise = np.random.default_rng(0).normal(size=(20, self.n_columns))
        return pd.DataFrame(noise).add_prefix("x"), np.arange(20) % 2

    def settings(self) -> dict[str, Any]:
        """Return the parameters that a search needs to run on this problem."""
        return {"fitness": self, "max_features": PANEL_SIZE}

    def prepare(self, data: TrainingData) -> tuple[IntArray, int]:
        return self._order(), data.seed

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        chosen = masks_of(panels.columns, self.n_columns)[:, prepared[0]]
        # Rounding makes the optimum exactly 1.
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
        partial_score = np.minimum(0.2 * markers + 0.25 * decoys, 0.75)
        return np.asarray(np.where(markers == 3, 1, partial_score).mean(axis=1))


class Pairs(Problem):
    """Six pairs of markers that count only together."""

    n_columns = 100

    def value(self, chosen: BoolArray) -> FloatArray:
        return np.asarray(chosen[:, :PANEL_SIZE].reshape(-1, 6, 2).all(axis=2).mean(axis=1))


class Redundant(Problem):
    """Each marker has nine copies, worth 95% down to 55% of it. Only the best chosen counts."""

    def value(self, chosen: BoolArray) -> FloatArray:
        copies = chosen[:, : 10 * PANEL_SIZE].reshape(-1, 10, PANEL_SIZE)
        return np.asarray((copies * np.linspace(1, 0.55, 10)[:, None]).max(axis=1).mean(axis=1))


class Noisy(Additive):
    """As additive, but log-normal noise, fixed for a panel and run, scales the gap to 1."""

    def score_all(self, panels: Panels, prepared: Any) -> Mapping[str, Any]:
        shift = np.random.default_rng(prepared[1]).random()
        uniform = (panels.keys() / 2.0**64 + shift) % 1
        gap = OPTIMUM - super().score_all(panels, prepared)["score"]
        # The clipping keeps the noise finite.
        return {"score": OPTIMUM - gap * np.exp(0.2 * ndtri(uniform).clip(-6, 6))}


def suite(seed: int = 0) -> dict[str, Problem]:
    """Return five search problems whose best score is 1, to give to `compare` in place of data.

    Parameters
    ----------
    seed : int
        Decides which columns are the markers.

    Returns
    -------
    dict
        The problems by name. Each has the names of its best panel in `markers`.

    Examples
    --------
    >>> list(suite())
    ['additive', 'deceptive', 'pairs', 'redundant', 'noisy']
    """
    kinds = (Additive, Deceptive, Pairs, Redundant, Noisy)
    return {kind.__name__.lower(): kind(seed=seed) for kind in kinds}


def recovery_scorers(
    truth: Any, sources: Mapping[str, Any], cohorts: Mapping[str, Cohort]
) -> dict[str, Scorer]:
    """Return a scorer for each data set that knows its markers, or has them in `truth`."""
    given = truth if isinstance(truth, Mapping) else dict.fromkeys(sources, truth)
    given = {str(name): markers for name, markers in given.items()}
    for name in given.keys() - sources.keys():
        raise unknown("data set in truth:", name, sources)
    scorers: dict[str, Scorer] = {}
    for name, source in sources.items():
        features = cohorts[name].features
        if (markers := given.get(name)) is not None:
            if not (columns := features.find(markers, "truth")):
                raise InputError("truth names no marker.")
            scorers[name] = partial(_by_name, features.labels(columns))
        elif isinstance(source, Problem):
            scorers[name] = partial(_by_name, source.markers)
        elif isinstance(source, Simulation) and len(source.planted):
            scorers[name] = partial(_by_peak, source)
    return scorers


def recovery(trials: pd.DataFrame, scorers: Mapping[str, Scorer]) -> pd.DataFrame:
    """Return the fraction of true markers in each trial's panel, and its number of false ones."""
    known = trials[trials.dataset.isin(scorers) & trials.panel.notna()]
    rows = [scorers[name](panel) for name, panel in zip(known.dataset, known.panel, strict=True)]
    return pd.DataFrame(rows, known.index, RECOVERY_COLUMNS, float)


def _by_name(markers: Iterable[str], panel: Sequence[str]) -> tuple[float, int]:
    true = set(markers)
    return len(true.intersection(panel)) / len(true), len(set(panel) - true)


def _by_peak(data: Simulation, panel: Sequence[str]) -> tuple[float, int]:
    """Score a panel of m/z values. Any point of a planted peak counts as that marker."""
    mz = pd.to_numeric(list(panel), errors="coerce")
    n_false = sum(not len(data.found([point])) for point in mz)
    return len(data.found(mz)) / len(data.planted), n_false
