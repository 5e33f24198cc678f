"""The check of the model that a fitness builds."""

import tempfile
from pathlib import Path

import numpy as np

from ..contracts.fitness import Fitness, PanelContext, TrainingData
from ..core.arrays import FloatArray
from ..search.base import BaseSearch
from ..search.saving import load, save
from .failures import require, trying
from .repeatability import packed
from .samples import N_MARKERS, planted

ADVICE = (
    "`model` gets `context.data` but not `context.prepared`, and returns an evoprot.Model whose "
    "`predict_proba` gives a row for each sample and a column for each class."
)


def checked_predictions(fitness: Fitness, data: TrainingData) -> FloatArray:
    """What a model of the planted markers says of new samples."""
    panel = np.arange(N_MARKERS, dtype=np.int32)
    X, y = planted(seed=2, n_classes=data.n_classes)
    new = X.to_numpy()[:, panel]
    with trying(fitness, f"to build a model of {data.n_classes} classes and predict", ADVICE):
        prepared = fitness.prepare(data) if fitness.model_needs_prepared else None
        model = fitness.model(data.X[:, panel], data.y, PanelContext(panel, data, prepared))
        chances = np.asarray(model.predict_proba(new))
        alone = np.concatenate([model.predict_proba(row[None]) for row in new[:6]])
    has_shape = chances.shape == (len(y), data.n_classes)
    require(
        has_shape and chances.min() >= 0 and np.allclose(chances.sum(axis=1), 1),
        fitness,
        f"has a model that gives no probabilities: {chances!r:.60}",
        f"{ADVICE} Each row adds up to 1.",
    )
    require(
        np.allclose(alone, chances[:6], atol=1e-5),
        fitness,
        "has a model whose prediction for a sample depends on the other samples",
        "Learn any scaling in `model`, from the training rows, and only apply it when predicting.",
    )
    require(
        data.n_classes > 2 or np.mean(chances.argmax(axis=1) == y) >= 0.25,
        fitness,
        "has a model that is mostly wrong on well separated classes",
        "Column `i` of `predict_proba` belongs to the class numbered `i` in `y`.",
    )
    packed(fitness, model)
    return chances


def check_saving(fitness: Fitness, search: BaseSearch) -> None:
    X = planted(seed=2)[0]
    advice = "Its `state` must be arrays, numbers and text, and `from_state` must undo it."
    with tempfile.TemporaryDirectory() as folder, trying(fitness, "to save its model", advice):
        save(search, path := Path(folder) / "model.json")
        same = np.allclose(load(path).predictor_.scores(X), search.predictor_.scores(X))
    require(same, fitness, "has a model that predicts differently once saved and loaded", advice)
