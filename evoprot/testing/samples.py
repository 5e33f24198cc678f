"""Small data sets and short runs, on which the checks try a component."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..evolve.context import Context
from ..evolve.encoding import Encoding
from ..evolve.space import Panels
from ..outcomes.base import Outcome
from ..plugin.hookspecs import hookimpl
from ..search.estimators import PanelSearch
from ..search.fitness import Fitness
from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import EvoprotError, InputError

# The data are small so that a check takes a moment.
N_SAMPLES, N_FEATURES = 60, 24
N_MARKERS = 6  # The markers are the first columns.
SHORT_RUN = {"name": "generations", "limit": 3}
LOOSE_LIMITS: dict[str, Any] = {"min_features": 1, "max_features": 9}
TIGHT_LIMITS: dict[str, Any] = {
    "min_features": 3,
    "max_features": 4,
    "include": [5],
    "exclude": [2, 6],
}


def make_data(seed: int = 0, n_classes: int = 2) -> tuple[pd.DataFrame, IntArray]:
    """Return a table of spectra and their classes, which the first columns separate well."""
    y = np.arange(N_SAMPLES) % n_classes
    X = np.random.default_rng(seed).normal(20, 1, (N_SAMPLES, N_FEATURES))
    X[:, :N_MARKERS] += np.outer(y, [5, 5, 5, -5, -5, -5])
    return pd.DataFrame(X, columns=np.arange(N_FEATURES) + 2000.5), y


class Gain(Fitness):
    """A toy fitness with scores of both signs, ties and failures, and any `reported` metrics.

    Those in `arrays` have a value for each sample, and the others are single numbers. With
    `noise`, a panel's score depends on the seed of the data.
    """

    reported: tuple[str, ...] = ()
    scale: float = 1.0
    arrays: tuple[str, ...] = ()
    noise: float = 0.0

    @property
    def metrics(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.reported

    def score_all(self, panels: Panels, prepared: Any) -> dict[str, FloatArray]:
        totals = np.array([(panel % 7 - 3).sum() for panel in panels], float)
        scores = np.where(totals == -2, np.nan, totals * self.scale)
        if self.noise:
            scores += self.noise * np.sin((panels.keys() ^ np.uint64(prepared.seed)) % 1000)
        number = np.clip(totals / 9, 0, 1)
        array = ((totals[:, None] + np.arange(N_SAMPLES)) % 5 == 0).astype(float)
        metrics = {name: array if name in self.arrays else number for name in self.reported}
        return {"score": scores, **metrics}


class Cost(Gain):
    """The same toy fitness, minimised."""

    maximize = False


class _Recorder:
    def __init__(self) -> None:
        self.contexts: list[Context] = []

    @hookimpl
    def evoprot_generation_end(self, context: Context) -> None:
        self.contexts.append(context)


def record_run(checkpoint: Any = None, observers: Any = (), **settings: Any) -> list[Context]:
    """Run a short search, by default a random one, and return each generation's context."""
    search = PanelSearch(
        encoding="mz_list",
        fitness=Gain(),
        selection={"name": "tournament", "size": 1},
        crossover="uniform",
        mutation="resample",
        stop=SHORT_RUN,
        population_size=20,
        **LOOSE_LIMITS,
    )
    recorder = _Recorder()
    search.set_params(**settings).fit(
        *make_data(), checkpoint=checkpoint, observers=[recorder, *observers]
    )
    return recorder.contexts


def metrics_for(component: Any, **settings: Any) -> dict[str, Any]:
    """Return the parameters with which a toy fitness reports the metrics that a component needs.

    A metric may be a number or an array, and `needs` does not say which. So short runs with
    `settings` find the shapes that the component can read. If it can read none, the usual shapes
    are returned, and its check then fails on those.
    """
    needed = tuple(sorted(component.needs()))
    usual = tuple(name for name in needed if name == "errors")
    others = [arrays for count in range(len(needed) + 1) for arrays in combinations(needed, count)]
    for arrays in [usual, *others] if needed else []:
        with suppress(EvoprotError, TypeError):  # It fails in the run, or cannot be copied.
            trial = deepcopy(component)
            part = [trial, SHORT_RUN] if component.kind == "stop" else trial
            record_run(**settings | {"fitness": Gain(needed, arrays=arrays), component.kind: part})
            return {"reported": needed, "arrays": arrays}
    return {"reported": needed, "arrays": usual}


def compatible_encodings(component: Any, given: Any) -> list[Encoding]:
    """Return the given encoding, or else each built-in one that the component claims to suit."""
    offered = ["binary_mask", "mz_list"] if given is None else [given]
    for names in offered, ["formula"] if given is None else []:
        if encodings := list(filter(component.suits, map(Encoding.resolve, names))):
            return encodings
    raise InputError(f"Give an `encoding` that the {component.label} suits.")


def own_fitness(encoding: Encoding) -> dict[str, Any]:
    """Return the setting that replaces the toy fitness, if the encoding comes with a fitness."""
    return {kind: name for kind, name in encoding.defaults.items() if kind == "fitness"}


def reseeded(context: Context, seed: int = 0) -> Context:
    return replace(context, rng=np.random.default_rng(seed))


def with_outcome(kind: type[Outcome], X: Any, y: Any) -> tuple[Any, Any]:
    """Return `X` and an outcome of the given kind that follows the classes `y`."""
    number = y + np.linspace(0, 0.5, len(y))
    survival = pd.DataFrame({"time": 3 - number, "event": np.arange(len(y)) % 5 > 0})
    return X, {"classes": y, "number": number, "survival": survival}[kind.kind]
