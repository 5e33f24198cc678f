"""Saving a fitted search as data, and loading it without running code from the file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .. import __version__
from ..evolve.parameters import Schema
from ..formats.documents import Content
from ..formats.estimators import ModelCodec
from ..formats.predictor import PredictorSchema, predictor_data, predictor_from
from ..formats.values import SettingsCodec, decode
from ..formats.versions import CONFIGURATION, MODEL
from ..model.predictor import Predictor
from ..model.step import Step
from ..plugin.registry import installed
from ..utils.errors import InputError
from ..utils.files import PathLike, write_whole
from .base import BaseSearch
from .config import nameable_part
from .dumps import is_pickle, load_dump
from .estimators import SEARCHES
from .pipelines import SKIPPED


class _Search(Schema):
    settings: dict[str, Any]
    search_score: float
    metrics: dict[str, float | bool | np.ndarray]
    parameters: dict[str, Any] = Field(default_factory=dict)
    stand_ins: list[list[Annotated[tuple[NonNegativeInt, float], Field(strict=False)]]]
    evidence: dict[str, np.ndarray | list[Any]]
    stop_reason: str
    maximize: bool
    run: dict[str, Any]


class _Model(Schema):
    predictor: PredictorSchema
    # Each step of a Pipeline has its name, and then True if it is the search or the predictor's
    # next step, False if it is "passthrough", or else the transformer itself.
    pipeline: list[Annotated[tuple[str, Any], Field(strict=False)]] | None
    search: _Search


def save(model: BaseSearch | Pipeline, path: PathLike) -> None:
    """Write a fitted search, or a Pipeline that ends in one. See `evoprot.save`."""
    named_steps = model.steps if isinstance(model, Pipeline) else [("", model)]
    if not isinstance(search := named_steps[-1][1], BaseSearch):
        raise InputError(
            "save takes a Study, a search, or a Pipeline that ends in one, not a "
            f"{type(search).__name__}."
        )
    check_is_fitted(search)
    steps = tuple(step for _, step in named_steps if _is_registered_step(step))
    layout = [
        [name, False if step in SKIPPED else step is search or step in steps or step]
        for name, step in named_steps
    ]
    try:
        content = {
            "evoprot": __version__,
            "markers": search.predictor_.markers,
            "predictor": predictor_data(replace(search.predictor_, steps=steps)),
            "pipeline": layout if isinstance(model, Pipeline) else None,
        }
        content["search"] = search._search_data() | {"settings": _settings_data(search, content)}
        text = MODEL.text(content, codec=ModelCodec())
    except TypeError as error:
        raise InputError(f"This model cannot be saved: {error}.") from error
    write_whole(path, text)


def load(path: PathLike, *, trusted: Iterable[Any] = (), allow_pickle: bool = False) -> Any:
    """Read a model of this release or an earlier one. See `evoprot.load`."""
    if is_pickle(path):
        if allow_pickle:
            return load_dump(path)
        raise InputError(
            f"{path} is a pickle, which can run any code as it opens. If you trust it, open it "
            "with evoprot.load(path, allow_pickle=True), and keep it with evoprot.save."
        )
    codec = ModelCodec([trusted] if isinstance(trusted, str | type) else trusted)
    with MODEL.reading(path, _Model, codec) as content:
        predictor = predictor_from(content["predictor"])
        parts = [*predictor.steps, _search_from(content["search"], replace(predictor, steps=()))]
        layout = content["pipeline"] or [("", True)]
        if sum(entry is True for _, entry in layout) != len(parts) or layout[-1][1] is not True:
            raise ValueError("its steps are not those of its pipeline")
        if content["pipeline"] is None:
            return parts[0]
        return Pipeline([(name, _step_from(entry, parts)) for name, entry in layout])


def _is_registered_step(step: Any) -> bool:
    return isinstance(step, Step) and installed().provider_of(type(step)) is not None


def _step_from(entry: Any, parts: list[Any]) -> Any:
    if isinstance(entry, bool):
        return parts.pop(0) if entry else "passthrough"
    if not hasattr(entry, "fit"):
        raise ValueError(f"a step of its pipeline is a {type(entry).__name__}")
    return entry


def _settings_data(search: BaseSearch, rest_of_file: Content) -> Content:
    """Return the settings, with a note in place of code that predictions do not need.

    Such code would have to be trusted to open the file. A refit fails at the note, with an error.
    """

    def needs_no_more_trust(value: Any) -> bool:
        with suppress(TypeError, InputError):
            needed = _trust_needed_for(value)
            return not needed or needed <= _trust_needed_for(rest_of_file)
        return False

    params = search.get_params(deep=False)
    notes = {key: f"{getattr(item, '__name__', item)} (not saved)" for key, item in params.items()}
    return notes | nameable_part(params, SettingsCodec(needs_no_more_trust))[0]


def _trust_needed_for(value: Any) -> set[str]:
    (codec := ModelCodec()).encode(value)
    return codec.needs_trust


def _search_from(data: Content, predictor: Predictor) -> BaseSearch:
    stand_ins = data["stand_ins"]
    last_column = max((column for offers in stand_ins for column, _ in offers), default=-1)
    if len(stand_ins) != len(predictor.panel) or last_column >= predictor.features.count:
        raise ValueError("its stand-ins are not those of its panel")
    search = SEARCHES[predictor.outcome.kind](**decode(CONFIGURATION.upgraded(data["settings"])))
    search._restore(predictor, data)
    str(search)  # This fails if its tables do not fit the panel.
    return search
