"""The check of a fitness, and of the model that it builds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..contracts.fitness import Fitness, PanelContext, TrainingData
from ..contracts.panels import Panels
from ..core.arrays import FloatArray, read_only
from ..core.cohort import Cohort
from ..core.errors import InputError
from ..core.outcomes.kinds import OUTCOMES
from ..engine.scoring import as_row
from ..plugin.registry import installed
from ..search.kinds import SEARCHES
from .failures import require, trying
from .model import check_saving, checked_predictions
from .repeatability import check_repeatable, packed
from .samples import N_SAMPLES, as_kind, planted

# The markers, then panels of noise with the same sizes and gaps, then other sizes.
GOOD = [[0, 3], [1, 2, 4], [0, 1, 2, 3, 4, 5]]
POOR = [[column + 12 for column in panel] for panel in GOOD]
PANELS = Panels.of([*GOOD, *POOR, [2, 8, 9, 23], [7]])
ADVICE = (
    "It gets a panel's columns and the classes as numbers from 0, and returns a number, or a dict "
    "of `score` and each name in `metrics`. If it cannot serve some data, raise evoprot.InputError "
    "in `prepare`."
)


def check_fitness(fitness: Any) -> None:
    """Check a fitness and its model: on two and three classes, and with groups.

    One that is not for classes gets a number or a survival time that follows them.
    """
    fitness = Fitness.resolve(fitness)
    kind = OUTCOMES[fitness.outcomes[0]]
    plain = TrainingData.of(Cohort.of(*as_kind(kind, *planted()), kind=kind))
    groups = np.arange(N_SAMPLES) // 2
    harder = TrainingData.of(Cohort.of(*as_kind(kind, *planted(1, n_classes=3)), groups, kind=kind))
    if fitness.allows_missing:
        holes = np.random.default_rng(0).random(harder.X.shape) < 0.05
        harder = replace(harder, X=read_only(np.where(holes, np.nan, harder.X)))
    check_repeatable(fitness, _exercise, [harder, plain])
    _check_direction(fitness, plain)
    if fitness.allows_missing and (scores := _scores(fitness, harder)):
        require(
            np.isfinite(scores[0][: len(GOOD), 0]).all(),
            fitness,
            "gives NaN where X has missing values",
            "Handle NaN in X, or leave `allows_missing` False.",
        )
    search = SEARCHES[kind.kind](fitness=fitness, population_size=6, min_features=2, max_features=4)
    with trying(fitness, "in a search", ADVICE):
        search.set_params(stop={"name": "generations", "limit": 1}).fit(*as_kind(kind, *planted()))
    if installed().provider_of(type(search.model_)):
        check_saving(fitness, search)


def _exercise(fitness: Fitness, data: TrainingData) -> Any:
    scores = _scores(fitness, data)
    return scores and [scores, data.coded_as is None and checked_predictions(fitness, data)]


def _scores(fitness: Fitness, data: TrainingData) -> Any:
    """The panels' values when scored in order and in reverse, or None if the data are refused."""
    with trying(fitness, "in `prepare`", ADVICE):
        try:
            prepared = fitness.prepare(data)
        except InputError:
            if data.groups is None:
                raise
            return None  # it may refuse the harder data
    scores = _one_by_one(fitness, PANELS, data, prepared)
    if fitness.overrides(Fitness, "score_all"):
        with trying(fitness, "in `score_all`", ADVICE):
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
        packed(fitness, prepared)
    backwards = PANELS.take(slice(None, None, -1))
    return scores, _one_by_one(fitness, backwards, data, prepared)[::-1]


def _one_by_one(fitness: Fitness, panels: Panels, data: TrainingData, prepared: Any) -> FloatArray:
    """A row for each panel: its score and metrics."""
    rows = []
    for panel in panels:
        with trying(
            fitness, f"on the panel {panel.tolist()} for {data.outcome.describe()}", ADVICE
        ):
            context = PanelContext(read_only(panel), data, prepared)
            answer = fitness.score(data.X[:, panel], data.y, context)
            rows.append(
                _table(fitness, answer if isinstance(answer, Mapping) else {"score": answer}, 1)
            )
    return np.concatenate(rows)


def _table(fitness: Fitness, answer: Mapping[str, Any], count: int) -> FloatArray:
    alone = count == 1
    names = ["score", *fitness.metrics]
    require(
        set(answer) == set(names),
        fitness,
        f"returns {list(answer)}, but by its `metrics` should return {names}",
        "List in `metrics` every name that it returns beside `score`.",
    )
    columns = [(as_row if alone else np.atleast_1d)(answer[name]) for name in names]
    are_numbers = all(one.dtype.kind in "biuf" and len(one) == count for one in columns)
    are_numbers &= columns[0].ndim == 1
    require(are_numbers, fitness, f"returns {answer!r:.80}, not a number for each panel", ADVICE)
    return np.hstack([one.reshape(count, -1) for one in columns]).astype(float)


def _check_direction(fitness: Fitness, data: TrainingData) -> None:
    forwards, backwards = _scores(fitness, data)
    require(
        np.array_equal(forwards, backwards, equal_nan=True),
        fitness,
        "scores a panel differently after other panels",
        "Leave what `prepare` returned as it is, and draw from the panel's own `context.rng`.",
    )
    good, poor = forwards[: len(GOOD), 0], forwards[len(GOOD) : 2 * len(GOOD), 0]
    require(
        np.isfinite(good).all(),
        fitness,
        f"gives {good} for panels that separate the classes",
        "NaN and infinity rank last, as failures. Guard its divisions and logarithms.",
    )
    shuffled = replace(data, y=read_only(np.random.default_rng(0).permutation(data.y)))
    if np.array_equal(forwards, _scores(fitness, shuffled)[0], equal_nan=True):
        return  # it does not look at the classes, so it need not prefer markers
    require(
        not np.mean(poor - good) * (1 if fitness.maximize else -1) > 0,
        fitness,
        f"has the wrong direction: it prefers noise ({poor.mean():.3g}) to markers "
        f"({good.mean():.3g})",
        f"Set `maximize = {not fitness.maximize}` in its class, or negate the score.",
    )
