"""A `Predictor` as data. Its steps and its model are found again by their registered names."""

from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..data.features import Features
from ..evolve.parameters import Schema
from ..evolve.space import checked_panel
from ..model.covariates import Covariates, Term
from ..model.model import model_from_data, model_to_data
from ..model.norms import Norms
from ..model.predictor import Anchors, Predictor
from ..model.profile import Profile
from ..outcomes.kinds import OUTCOMES
from ..outcomes.ordered import Ordered
from ..plugin.registry import installed
from .documents import Content

MOST_FEATURES = 100_000_000
STORED_OUTCOMES = OUTCOMES | {"ordered": Ordered}


class _Features(Schema):
    count: Annotated[int, Field(ge=1, le=MOST_FEATURES)]
    names: list[str] | None


class _Part(Schema):
    name: str
    state: dict[str, Any]


class _Step(_Part):
    params: dict[str, Any]
    features: _Features | None  # None: those that the step before it makes


class PredictorSchema(Schema):
    steps: list[_Step]
    features: _Features | None
    panel: np.ndarray
    model: _Part
    outcome: dict[str, Any]
    allows_missing: bool
    covariates: dict[str, Any] | None
    profile: dict[str, Any]
    anchors: tuple[np.ndarray, np.ndarray, np.ndarray, int, np.ndarray] | None


def predictor_data(predictor: Predictor) -> Content:
    """The content that stores a `predictor`."""
    steps, made = [], None
    for step in predictor.steps:
        features, made = _features_data(step.input, made), step.get_feature_names_out().tolist()
        parts = {"params": step.get_params(deep=False), "features": features, "state": step.state()}
        steps.append({"name": step.name, **parts})
    outcome = {key: value for key, value in asdict(predictor.outcome).items() if key != "y"}
    kind = next(name for name, cls in STORED_OUTCOMES.items() if cls is type(predictor.outcome))
    return {
        "steps": steps,
        "features": _features_data(predictor.features, made),
        "panel": predictor.panel,
        "model": model_to_data(predictor.model),
        "outcome": {"kind": kind, "state": outcome},
        "allows_missing": predictor.allows_missing,
        "profile": asdict(predictor.profile),
        "anchors": predictor.anchors,
        "covariates": predictor.covariates and asdict(predictor.covariates),
    }


def predictor_from(data: Content) -> Predictor:
    """The predictor that `predictor_data` stored. Parts that do not fit are a ValueError."""
    steps, made = [], None
    for stored in data["steps"]:
        steps.append(step := installed().find("step", stored["name"]).cls(**stored["params"]))
        made = step.restore(stored["state"], _features_from(stored["features"], made))
    features = _features_from(data["features"], made)
    outcome = STORED_OUTCOMES[data["outcome"]["kind"]].restore(data["outcome"]["state"])
    panel = checked_panel(data["panel"], features.count).astype(np.intp)
    model = model_from_data(data["model"])
    model.check({"markers": len(panel), "scores": outcome.n_scores})
    norms = {key: Norms(**data["profile"][key]) for key in ("whole", "markers")}
    profile = Profile(**data["profile"] | norms)
    profile.check(features.count, len(panel), len(outcome.stratum_names))
    if anchors := data["anchors"] and Anchors(*data["anchors"]):
        shapes = {np.shape(part) for part in (*anchors[:3], *anchors.floors)}
        if (
            len(anchors.floors) != 2
            or shapes != {profile.columns.shape}
            or not np.isfinite(anchors[:2]).all()
        ):
            raise ValueError("its anchors do not suit it")
    if (covariates := data["covariates"]) is not None:
        covariates = Covariates(
            **covariates | {"terms": [Term(*term) for term in covariates["terms"]]}
        )
        covariates.check(len(panel), outcome.n_scores)
    return Predictor(
        features,
        panel,
        model,
        outcome,
        data["allows_missing"],
        tuple(steps),
        profile,
        anchors,
        covariates,
    )


def _features_data(features: Features, made: list[str] | None) -> Content | None:
    """An axis is long, so one that the step before makes is left out."""
    names = None if features.names is None else list(features.names)
    return None if names and names == made else {"count": features.count, "names": names}


def _features_from(data: Content | None, made: Features | None) -> Features:
    if data is not None:
        made = Features(data["count"]) if data["names"] is None else Features.named(data["names"])
    if made is None or (data and data["count"] != made.count):
        raise ValueError("the features are not as many as it says")
    return made
