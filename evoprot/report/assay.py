"""The assay sheet: all that a laboratory needs to apply a model without evoprot."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import FloatArray
from ..core.errors import InputError
from ..core.model import Terms
from ..core.predictor import Predictor
from ..search.pipelines import predictor_in

COLUMNS = ["item", "marker", "name", "class", "measured", "value"]
Row = dict[str, Any]

COVARIATES = (
    "A covariate's term is its value, or 1 if it has the named level and else 0, less its "
    "'centre'. A missing covariate has terms of 0. Before a marker is scored, subtract from it "
    "each term times its 'adjustment', or for a 'log adjustment' divide it by exp of that. Add "
    "each term times its 'covariate weight' to the sum. In the example, all terms are 0."
)
STEPS = (
    "Give no call if a marker is far outside its 'lowest' to 'highest' in training, or most are "
    "missing.",
    "A marker's score lies on the straight line between its two nearest 'transformation' rows, and "
    "is level beyond the ends. Without a measurement it is 'score if missing'.",
    "Add the 'intercept' to the sum of each marker's score times its 'weight', for each class if "
    "there are classes.",
)


def assay_sheet(model: Any, annotations: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each instruction and each number. `annotations` of the markers give their names."""
    predictor = predictor_in(model)
    if predictor.anchors is not None:
        raise InputError("A recalibrated model has no assay sheet. Write that of the locked one.")
    terms, features = predictor.model.terms(), predictor.features
    if terms is not None and predictor.covariates is not None:
        terms = terms._replace(intercepts=terms.intercepts + predictor.covariates.intercepts)
    names = pd.Series(features.readable(predictor.panel), predictor.markers)
    names = (
        names
        if features.mz is None
        else names.mask(~np.isnan(features.mz[predictor.panel]), "m/z " + names)
    )
    if annotations is not None and annotations.shape[1]:
        given = (
            annotations.filter(regex="(?i)gene|symbol|name|label")
            .join(annotations, rsuffix="_")
            .iloc[:, 0]
        )
        names = given.where(given != "", names)

    how = [one.describe() for one in predictor.steps if getattr(one, "is_applied_", False)]
    texts = [f"Values are those after this preparation: {'; '.join(how)}."] if how else []
    if terms is None:
        texts.append("This model is no sum over its markers: apply it with 'evoprot predict'.")
    else:
        texts += [*STEPS, *([COVARIATES] if predictor.covariates else []), predictor.outcome.link]
    texts += [f"{heading}: {text}." for heading, text in predictor.outcome.rule()]
    rows: list[Row] = [{"item": "instruction", "value": text} for text in texts]
    for number, (marker, name) in enumerate(names.items()):
        rows += [
            {"marker": marker, "name": name, **row} for row in _of_marker(predictor, terms, number)
        ]
    rows += _of_covariates(predictor)
    rows += _by_class(predictor, "intercept", terms.intercepts) if terms else []
    rows += predictor.outcome.constants()
    return pd.DataFrame([*rows, *_example(predictor, terms, names)], columns=COLUMNS)


def _of_marker(predictor: Predictor, terms: Terms | None, number: int) -> Iterator[Row]:
    if predictor.profile is not None:
        for item, values in zip(("lowest", "highest"), predictor.profile.ranges, strict=True):
            yield {"item": item, "measured": values[number]}
    if terms is not None:
        for knot, level in dict.fromkeys(
            zip(terms.knots[number], terms.levels[number], strict=True)
        ):
            yield {"item": "transformation", "measured": knot, "value": level}
        yield {"item": "score if missing", "value": terms.fills[number]}
        yield from _by_class(predictor, "weight", terms.weights[number])


def _of_covariates(predictor: Predictor) -> Iterator[Row]:
    if (covariates := predictor.covariates) is None:
        return
    for term, slopes, weights in zip(
        covariates.terms, covariates.slopes, covariates.weights, strict=True
    ):
        name = term.name if term.level is None else f"{term.name} = {term.level}"
        yield {"item": "centre", "name": name, "value": term.centre}
        for marker, slope, is_logged in zip(
            predictor.markers, slopes, covariates.is_positive, strict=True
        ):
            yield {
                "item": "log adjustment" if is_logged else "adjustment",
                "marker": marker,
                "name": name,
                "value": slope,
            }
        yield from (
            {"name": name, **row} for row in _by_class(predictor, "covariate weight", weights)
        )


def _example(predictor: Predictor, terms: Terms | None, names: pd.Series) -> Iterator[Row]:
    """A made-up sample, with the training medians of the last class."""
    if (profile := predictor.profile) is None:
        return
    size = len(names)
    centres = np.where(np.isnan(profile.centres[-2]), profile.centres[-1], profile.centres[-2])[
        :size
    ]
    sample = np.exp(centres, out=centres.copy(), where=profile.is_positive[:size])
    sample = np.array([[float(f"{value:.4g}") for value in sample]])
    scores = np.full(size, np.nan) if terms is None else terms.scores(sample)[0]
    for (marker, name), measured, score in zip(names.items(), sample[0], scores, strict=True):
        yield {
            "item": "example",
            "marker": marker,
            "name": name,
            "measured": measured,
            "value": score,
        }
    yield from (
        _by_class(predictor, "example sum", scores @ terms.weights + terms.intercepts)
        if terms
        else ()
    )
    yield from _by_class(predictor, "example result", predictor.apply(sample)[0])


def _by_class(predictor: Predictor, item: str, values: FloatArray) -> list[Row]:
    labels = getattr(predictor.outcome, "labels", [None])
    pairs = zip(labels, values, strict=True)
    return [
        {"item": item, "class": None if one is None else str(one), "value": value}
        for one, value in pairs
    ]
