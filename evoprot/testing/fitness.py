"""The check of a fitness, and of the model that it builds."""

import tempfile
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..evolve.fitness import PanelContext
from ..evolve.scoring import as_row
from ..evolve.space import Panels
from ..formats.fingerprint import fingerprint
from ..outcomes.kinds import OUTCOMES
from ..plugin.registry import installed
from ..search.base import BaseSearch
from ..search.estimators import SEARCHES
from ..search.fitness import Fitness, TrainingData
from ..search.saving import load, save
from ..utils.arrays import FloatArray, read_only
from ..utils.errors import InputError
from .harness import check_repeatable, must_succeed, pickle_for_worker, require
from .samples import N_MARKERS, N_SAMPLES, make_data, with_outcome
from .scoring import check_neighbours

# Each panel of noise has the size and spacing of a panel of markers, so only its values differ.
MARKER_PANELS = [[0, 3], [1, 2, 4], [0, 1, 2, 3, 4, 5]]
NOISE_PANELS = [[column + 12 for column in panel] for panel in MARKER_PANELS]
PANELS = Panels.of([*MARKER_PANELS, *NOISE_PANELS, [2, 8, 9, 23], [7]])
ADVICE = (
    "It gets a panel's columns and the classes as numbers from 0, and returns a number, or a dict "
    "of `score` and each name in `metrics`. If it cannot serve some data, raise evoprot.InputError "
    "in `prepare`."
)
MODEL_ADVICE = (
    "`model` gets `context.data` but not `context.prepared`, and returns an evoprot.Model whose "
    "`predict_proba` gives a row for each sample and a column for each class."
)


def check_fitness(fitness: Any) -> None:
    """Check a fitness and its model: on two and three classes, and with groups.

    A fitness for numbers or survival gets an outcome of that kind, which follows the classes.

    Parameters
    ----------
    fitness : Fitness, str or callable
        The component to check, in any form that a search accepts.
    """
    fitness = Fitness.resolve(fitness)
    kind = OUTCOMES[fitness.outcomes[0]]
    plain = TrainingData.of(Cohort.of(*with_outcome(kind, *make_data()), kind=kind))
    groups = np.arange(N_SAMPLES) // 2
    harder = TrainingData.of(
        Cohort.of(*with_outcome(kind, *make_data(1, n_classes=3)), groups, kind=kind)
    )
    if fitness.allows_missing:
        is_missing = np.random.default_rng(0).random(harder.X.shape) < 0.05
        harder = replace(harder, X=read_only(np.where(is_missing, np.nan, harder.X)))
    check_repeatable(fitness, _exercise, [harder, plain])
    _check_direction(fitness, plain)
    if fitness.offers_neighbours:
        check_neighbours(fitness, plain)
    if fitness.prepare_reads is not None:
        _check_prepare_reads(fitness, plain)
    if fitness.allows_missing and (scores := _scores(fitness, harder)):
        require(
            np.isfinite(scores[0][: len(MARKER_PANELS), 0]).all(),
            fitness,
            "gives NaN where X has missing values",
            "Handle NaN in X, or leave `allows_missing` False.",
        )
    search = SEARCHES[kind.kind](fitness=fitness, population_size=6, min_features=2, max_features=4)
    with must_succeed(fitness, "in a search", ADVICE):
        search.set_params(stop={"name": "generations", "limit": 1}).fit(
            *with_outcome(kind, *make_data())
        )
    if installed().provider_of(type(search.model_)):
        _check_saving(fitness, search)


def _exercise(fitness: Fitness, data: TrainingData) -> Any:
    scores = _scores(fitness, data)
    return scores and [scores, data.coded_as is None and _check_model(fitness, data)]


def _scores(fitness: Fitness, data: TrainingData) -> Any:
    """Score the panels in order and in reverse. Return None if the fitness refuses the data."""
    with must_succeed(fitness, "in `prepare`", ADVICE):
        try:
            prepared = fitness.prepare(data)
        except InputError:
            if data.groups is None:
                raise
            return None  # A fitness may refuse the harder data.
    scores = _one_by_one(fitness, PANELS, data, prepared)
    if fitness.overrides(Fitness, "score_all"):
        with must_succeed(fitness, "in `score_all`", ADVICE):
            together = _table(fitness, fitness.score_all(PANELS, prepared), len(PANELS))
        single_form = fitness.overrides(Fitness, "score")
        require(
            np.allclose(scores, together, rtol=1e-5, equal_nan=True),
            fitness,
            f"gives {scores[:, 0]} one panel at a time, but {together[:, 0]} all at once",
            "Make `score` and `score_all` agree, or delete `score`."
            if single_form
            else "A panel's values must not depend on the others, or on the padding of -1.",
        )
    else:
        pickle_for_worker(fitness, prepared)
    backwards = PANELS.take(slice(None, None, -1))
    return scores, _one_by_one(fitness, backwards, data, prepared)[::-1]


def _one_by_one(fitness: Fitness, panels: Panels, data: TrainingData, prepared: Any) -> FloatArray:
    """Return a row for each panel, with its score and metrics."""
    rows = []
    for panel in panels:
        with must_succeed(
            fitness, f"on the panel {panel.tolist()} for {data.outcome.describe()}", ADVICE
        ):
            context = PanelContext(read_only(panel), data, prepared)
            answer = fitness.score(data.X[:, panel], data.y, context)
            rows.append(
                _table(fitness, answer if isinstance(answer, Mapping) else {"score": answer}, 1)
            )
    return np.concatenate(rows)


def _table(fitness: Fitness, answer: Mapping[str, Any], count: int) -> FloatArray:
    names = ["score", *fitness.metrics]
    require(
        set(answer) == set(names),
        fitness,
        f"returns {list(answer)}, but by its `metrics` should return {names}",
        "List in `metrics` every name that it returns beside `score`.",
    )
    columns = [(as_row if count == 1 else np.atleast_1d)(answer[name]) for name in names]
    are_numbers = all(column.dtype.kind in "biuf" and len(column) == count for column in columns)
    are_numbers &= columns[0].ndim == 1
    require(are_numbers, fitness, f"returns {answer!r:.80}, not a number for each panel", ADVICE)
    return np.hstack([column.reshape(count, -1) for column in columns]).astype(float)


def _check_prepare_reads(fitness: Fitness, data: TrainingData) -> None:
    """Check that `prepare` does without the parameters that the fitness says it does not read."""
    blind, read = copy(fitness), fitness.parameters_prepared()
    vars(blind).update({key: object() for key in fitness.parameter_names() if key not in read})
    advice = "List in `prepare_reads` each parameter that `prepare` uses, or leave it None."
    with must_succeed(fitness, "in `prepare`, with only the parameters in `prepare_reads`", advice):
        same = fingerprint(blind.prepare(data)) == fingerprint(fitness.prepare(data))
    require(same, fitness, "prepares with a parameter that is not in `prepare_reads`", advice)


def _check_direction(fitness: Fitness, data: TrainingData) -> None:
    forwards, backwards = _scores(fitness, data)
    require(
        np.array_equal(forwards, backwards, equal_nan=True),
        fitness,
        "scores a panel differently after other panels",
        "Leave what `prepare` returned as it is, and draw from the panel's own `context.rng`.",
    )
    good = forwards[: len(MARKER_PANELS), 0]
    poor = forwards[len(MARKER_PANELS) : 2 * len(MARKER_PANELS), 0]
    require(
        np.isfinite(good).all(),
        fitness,
        f"gives {good} for panels that separate the classes",
        "NaN and infinity rank last, as failures. Guard its divisions and logarithms.",
    )
    shuffled = replace(data, y=read_only(np.random.default_rng(0).permutation(data.y)))
    if np.array_equal(forwards, _scores(fitness, shuffled)[0], equal_nan=True):
        return  # It ignores the classes, so it need not prefer markers.
    require(
        not np.mean(poor - good) * (1 if fitness.maximize else -1) > 0,
        fitness,
        f"has the wrong direction: it prefers noise ({poor.mean():.3g}) to markers "
        f"({good.mean():.3g})",
        f"Set `maximize = {not fitness.maximize}` in its class, or negate the score.",
    )


def _check_model(fitness: Fitness, data: TrainingData) -> FloatArray:
    """Check a model of the true markers, and return its probabilities for new samples."""
    panel = np.arange(N_MARKERS, dtype=np.int32)
    X, y = make_data(seed=2, n_classes=data.n_classes)
    new = X.to_numpy()[:, panel]
    with must_succeed(
        fitness, f"to build a model of {data.n_classes} classes and predict", MODEL_ADVICE
    ):
        prepared = fitness.prepare(data) if fitness.model_needs_prepared else None
        model = fitness.model(data.X[:, panel], data.y, PanelContext(panel, data, prepared))
        proba = np.asarray(model.predict_proba(new))
        alone = np.concatenate([model.predict_proba(row[None]) for row in new[:6]])
    has_shape = proba.shape == (len(y), data.n_classes)
    require(
        has_shape and proba.min() >= 0 and np.allclose(proba.sum(axis=1), 1),
        fitness,
        f"has a model that gives no probabilities: {proba!r:.60}",
        f"{MODEL_ADVICE} Each row adds up to 1.",
    )
    require(
        np.allclose(alone, proba[:6], atol=1e-5),
        fitness,
        "has a model whose prediction for a sample depends on the other samples",
        "Learn any scaling in `model`, from the training rows, and only apply it when predicting.",
    )
    require(
        data.n_classes > 2 or np.mean(proba.argmax(axis=1) == y) >= 0.25,
        fitness,
        "has a model that is mostly wrong on well separated classes",
        "Column `i` of `predict_proba` belongs to the class numbered `i` in `y`.",
    )
    pickle_for_worker(fitness, model)
    return proba


def _check_saving(fitness: Fitness, search: BaseSearch) -> None:
    X = make_data(seed=2)[0]
    advice = "Its `state` must be arrays, numbers and text, and `from_state` must undo it."
    with (
        tempfile.TemporaryDirectory() as folder,
        must_succeed(fitness, "to save its model", advice),
    ):
        save(search, path := Path(folder) / "model.json")
        same = np.allclose(load(path).predictor_.scores(X), search.predictor_.scores(X))
    require(same, fitness, "has a model that predicts differently once saved and loaded", advice)
