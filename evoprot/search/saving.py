"""Saving a fitted search as data, and loading it without running code from the file."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .. import __version__
from ..contracts.population import Finding
from ..core.errors import InputError
from ..core.files import PathLike, write_whole
from ..core.predictor import Predictor
from ..engine.state import RunState
from ..formats.documents import Content, Schema
from ..formats.predictor import PredictorSchema, predictor_data, predictor_from
from ..formats.values import decode
from ..formats.versions import CONFIGURATION, MODEL
from .base import BaseSearch
from .config import nameable_part
from .kinds import SEARCHES
from .pipelines import SKIPPED

USE_JOBLIB = "Use joblib.dump instead, and load only such files as you trust."


class _Search(Schema):
    settings: dict[str, Any]
    search_score: float
    metrics: dict[str, float | bool | np.ndarray]
    stand_ins: list[list[Annotated[tuple[NonNegativeInt, float], Field(strict=False)]]]
    evidence: dict[str, np.ndarray | list[Any]]
    stop_reason: str
    maximize: bool
    run: dict[str, Any]


class _Model(Schema):
    predictor: PredictorSchema
    pipeline: list[list[str | bool]] | None  # each step's name, and False for a "passthrough"
    search: _Search


def save(model: BaseSearch | Pipeline, path: PathLike) -> None:
    """Write the predictor of a fitted search, or of a Pipeline of steps and one.

    The search's settings and history go with it.
    """
    named = model.steps if isinstance(model, Pipeline) else [(None, model)]
    if not isinstance(search := named[-1][1], BaseSearch):
        raise InputError(f"save takes a PanelSearch, not a {type(search).__name__}. {USE_JOBLIB}")
    check_is_fitted(search)
    steps = [step for _, step in named[:-1] if step not in SKIPPED]
    predictor = replace(search.predictor_, steps=tuple(steps))
    layout = [[name, step not in SKIPPED] for name, step in named]
    try:
        text = MODEL.text(
            {
                "evoprot": __version__,
                "markers": predictor.markers,
                "predictor": predictor_data(predictor),
                "pipeline": layout if isinstance(model, Pipeline) else None,
                "search": _search_data(search),
            }
        )
    except TypeError as error:
        raise InputError(f"This model cannot be saved as data: {error}. {USE_JOBLIB}") from error
    write_whole(path, text)


def load(path: PathLike) -> Any:
    """What `save` wrote. It predicts without the components that the search used."""
    with MODEL.reading(path, _Model) as content:
        predictor = predictor_from(content["predictor"])
        parts = [*predictor.steps, _search_from(content["search"], replace(predictor, steps=()))]
        layout = content["pipeline"] or [(None, True)]
        if sum(is_there for _, is_there in layout) != len(parts) or not layout[-1][1]:
            raise ValueError("its steps are not those of its pipeline")
        if content["pipeline"] is None:
            return parts[0]
        return Pipeline(
            [(name, parts.pop(0) if is_there else "passthrough") for name, is_there in layout]
        )


def _search_data(search: BaseSearch) -> Content:
    """Code is only noted: a refit then stops at it, as at an unknown name."""
    params = search.get_params(deep=False)
    noted = {key: f"{getattr(one, '__name__', one)} (not saved)" for key, one in params.items()}
    kept = ("search_score", "metrics", "evidence", "stop_reason", "maximize")
    return {key: getattr(search, f"{key}_") for key in kept} | {
        "settings": noted | nameable_part(params)[0],
        "stand_ins": [list(one) for one in search.stand_ins_],
        "run": search.record_.to_data(),
    }


def _search_from(data: Content, predictor: Predictor) -> BaseSearch:
    count, stand_ins = predictor.features.count, data["stand_ins"]
    columns = [column for offers in stand_ins for column, _ in offers]
    if len(stand_ins) != len(predictor.panel) or max(columns, default=-1) >= count:
        raise ValueError("its stand-ins are not those of its panel")
    search = SEARCHES[predictor.outcome.kind](**decode(CONFIGURATION.upgraded(data["settings"])))
    finding = Finding(predictor.panel, data["search_score"], data["metrics"])
    search.keep_predictor(predictor, finding)
    search.keep_run(RunState.from_data(data["run"], count), data["stop_reason"], data["maximize"])
    search.stand_ins_, search.evidence_ = stand_ins, data["evidence"]
    str(search)  # its tables must fit the panel
    return search
