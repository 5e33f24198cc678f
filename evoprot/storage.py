"""Saving a fitted search as data, and loading it without running code from the file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import __version__, documents
from .config.settings import nameable_part
from .config.values import decode
from .engine.state import RunState
from .errors import InputError
from .files import PathLike
from .registry import installed
from .search.estimator import PanelSearch

FORMAT_VERSION = 1
USE_JOBLIB = "Use joblib.dump instead, and load only such files as you trust."


def save(model: PanelSearch | Pipeline, path: PathLike) -> None:
    """Write a fitted `PanelSearch`, or a Pipeline of evoprot's preparation steps and one."""
    is_pipeline = isinstance(model, Pipeline)
    *steps, (name, search) = model.steps if is_pipeline else [(None, model)]
    if not isinstance(search, PanelSearch):
        raise InputError(f"save takes a PanelSearch, not a {type(search).__name__}. {USE_JOBLIB}")
    check_is_fitted(search)
    content = {
        "evoprot": __version__,
        "markers": search.names_of(search.panel_),
        "pipeline": {"steps": list(_steps_data(steps)), "last": name} if is_pipeline else None,
        **_search_data(search),
    }
    try:
        documents.write(path, "model", FORMAT_VERSION, content)
    except TypeError as error:
        raise InputError(f"This model cannot be saved as data: {error}. {USE_JOBLIB}") from error


def load(path: PathLike) -> Any:
    """What `save` wrote. It predicts without the components that the search used."""
    with documents.reading(path, "model", FORMAT_VERSION) as content:
        search, pipeline = _search_from(content), content["pipeline"]
        if pipeline is None:
            return search
        return Pipeline([*_steps_from(pipeline["steps"]), (pipeline["last"], search)])


def _search_data(search: PanelSearch) -> dict[str, Any]:
    model = search.model_
    if installed().provider_of(type(model)) is None:
        raise InputError(
            f"A {type(model).__name__} cannot be saved as data, since no installed plugin returns "
            f"it from the hook evoprot_register_model. {USE_JOBLIB}"
        )
    names = getattr(search, "feature_names_in_", None)
    return {
        "classes": search.classes_,
        "panel": search.panel_,
        "model": {"name": model.name, "state": model.state()},
        "settings": _settings_data(search),
        "search_score": search.search_score_,
        "metrics": search.metrics_,
        "stand_ins": search.stand_ins_,
        "allows_missing": search.allows_missing_,
        "stop_reason": search.stop_reason_,
        "maximize": search.maximize_,
        "run": search.record_.to_data(),
        "n_features": search.n_features_in_,
        "feature_names": None if names is None else list(names),
    }


def _settings_data(search: PanelSearch) -> dict[str, Any]:
    """Code is only noted: a refit then stops at it, as at an unknown name."""
    params = search.get_params(deep=False)
    named, _ = nameable_part(params)
    return {
        key: named[key] if key in named else f"{getattr(value, '__name__', value)} (not saved)"
        for key, value in params.items()
    }


def _search_from(content: dict[str, Any]) -> PanelSearch:
    search = PanelSearch(**decode(content["settings"]))
    search._keep_columns(content["feature_names"], content["n_features"], content["classes"])
    search._keep_run(
        RunState.from_data(content["run"]), content["stop_reason"], content["maximize"]
    )
    search.panel_ = np.asarray(content["panel"], np.intp)
    for key in ("search_score", "metrics", "stand_ins", "allows_missing"):
        setattr(search, f"{key}_", content[key])
    model = installed().find("model", content["model"]["name"]).cls
    search.model_ = model.from_state(content["model"]["state"])
    return search


def _steps_data(steps: list[Any]) -> Iterator[dict[str, Any]]:
    from .preparation import STEPS

    incoming: list[str] = []
    for name, step in steps:
        if step is None or isinstance(step, str):
            yield {"name": name, "class": None}
            continue
        if (kind := type(step)) not in STEPS.values():
            raise InputError(
                f"The step {name!r} is a {kind.__name__}, and only evoprot's own preparation "
                f"can be saved as data. {USE_JOBLIB}"
            )
        fitted, incoming = step.state(incoming), step.get_feature_names_out().tolist()
        yield {"name": name, "class": kind.__name__, "params": step.get_params(), "fitted": fitted}


def _steps_from(steps: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    from .preparation import STEPS

    incoming: list[str] = []
    for data in steps:
        if data["class"] is None:
            yield data["name"], "passthrough"
            continue
        step = STEPS[data["class"]](**data["params"]).restore(data["fitted"], incoming)
        incoming = step.get_feature_names_out().tolist()
        yield data["name"], step
