"""The assay sheet: all that a laboratory needs to apply a model without evoprot."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..model.formula import formula_of
from ..model.model import DerivedModel, Terms
from ..model.plain import PlainModel
from ..model.predictor import Predictor
from ..search.pipelines import predictor_in
from ..utils.arrays import FloatArray
from ..utils.errors import InputError

COLUMNS = ["item", "marker", "name", "class", "measured", "value"]
PLAIN_COLUMNS = ["item", "marker", "name", "class", "lowest", "highest", "if missing", "value"]
Row = dict[str, Any]

COVARIATES = (
    "A covariate's term is its value, or 1 if it has the named level and else 0, less its "
    "'centre'. A value above its 'cap' counts as the cap. A missing covariate has terms of 0. "
    "Before a marker is scored, subtract from it each term times its 'adjustment', or for a 'log "
    "adjustment' divide it by exp of that. Add each term times its 'covariate weight' to the sum. "
    "In the example, all terms are 0."
)
NO_CALL = (
    "Give no call if a marker is far outside its 'lowest' to 'highest' in training, or most are "
    "missing."
)
DERIVED = (
    "The model scores derived features in the place of markers. Each is made from the markers that "
    "its 'source' rows name, in their order. Unless this says otherwise, it is missing if one of "
    "them is. It is {}."
)
PLAIN = (
    "Type the 'formula' into a spreadsheet, with a cell in place of each name in square brackets. "
    "A marker without a measurement counts as its 'if missing', and so does a covariate's term. "
    "With all of these values, the formula gives the 'example result'."
)
STEPS = (
    "A marker's score lies on the straight line between its two nearest 'transformation' rows, and "
    "is level beyond the ends. Without a measurement it is 'score if missing'.",
    "Add the 'intercept' to the sum of each marker's score times its 'weight', for each class if "
    "there are classes.",
)
TABLES = (
    "Also add each marker's 'curve' and each pair's 'table'. Their rows give scores, not measured "
    "values: under 'measured' that of the marker, and in a table's 'name' that of its partner. "
    "Between two rows a value lies on the straight line, and beyond the ends it is level. Leave "
    "out the curve and the tables of a marker that has no measurement."
)


def assay_sheet(model: Any, annotations: pd.DataFrame | None = None) -> pd.DataFrame:
    """Make the table from which a laboratory can work out what `evoprot.call` gives.

    Parameters
    ----------
    model
        A fitted or loaded search, or a Pipeline that ends in one.
    annotations
        A row for each feature, from which the markers get their names.

    Returns
    -------
    DataFrame
        A row for each instruction and each number.
    """
    predictor = predictor_in(model)
    if predictor.anchors is not None:
        raise InputError("A recalibrated model has no assay sheet. Write that of the locked one.")
    derived = predictor.model if isinstance(predictor.model, DerivedModel) else None
    formula = derived.encoding.formula if derived else ""
    terms = (derived.model if derived and formula else predictor.model).terms()
    if terms is not None and predictor.covariates is not None:
        terms = terms._replace(intercepts=terms.intercepts + predictor.covariates.intercepts)
    if terms is not None:
        terms = terms._replace(intercepts=predictor.outcome.sums_in_use(terms.intercepts))

    how = [step.describe() for step in predictor.steps if getattr(step, "is_applied_", False)]
    texts = [f"Values are those after this preparation: {'; '.join(how)}."] if how else []
    if isinstance(predictor.model, PlainModel):
        texts += [NO_CALL, PLAIN]
    elif terms is None:
        texts.append("This model is no sum over its markers: apply it with 'evoprot predict'.")
    else:
        texts += [NO_CALL, *([DERIVED.format(formula)] if derived else []), *STEPS]
        texts += [TABLES] if terms.tables else []
        texts += [*([COVARIATES] if predictor.covariates else []), predictor.outcome.link]
    texts += [f"{heading}: {text.rstrip('.')}." for heading, text in predictor.rule()]
    rows: list[Row] = [{"item": "instruction", "value": text} for text in texts]
    if line := formula_of(predictor):
        rows.append({"item": "formula", "value": line})

    markers = [
        {"marker": key, "name": name} for key, name in _names(predictor, annotations).items()
    ]
    if isinstance(model := predictor.model, PlainModel):
        return pd.DataFrame([*rows, *_of_plain(predictor, model, markers)], columns=PLAIN_COLUMNS)
    for position, marker in enumerate(markers):
        rows += [marker | row for row in _range(predictor, position)]
        if terms and not derived:
            rows += [marker | row for row in _term(predictor, terms, position)]
    if terms and derived:
        for position, name in enumerate(derived.names):
            sources = [
                markers[source]["marker"] for source in derived.sources[position] if source >= 0
            ]
            rows += [{"item": "source", "marker": name, "name": source} for source in sources]
            rows += [{"marker": name} | row for row in _term(predictor, terms, position)]
    if terms:
        rows += _of_tables(predictor, terms, derived.names if derived else predictor.markers)
    rows += _of_covariates(predictor)
    rows += _by_class(predictor, "intercept", terms.intercepts) if terms else []
    rows += predictor.outcome.constants()
    return pd.DataFrame([*rows, *_example(predictor, terms, markers)], columns=COLUMNS)


def _names(predictor: Predictor, annotations: pd.DataFrame | None) -> pd.Series:
    """Name each marker as a laboratory would."""
    features = predictor.features
    names = pd.Series(features.readable(predictor.panel), predictor.markers)
    if features.mz is not None:
        names = names.mask(~np.isnan(features.mz[predictor.panel]), "m/z " + names)
    if annotations is None or annotations.empty:
        return names
    likely = annotations.filter(regex="(?i)gene|symbol|name|label")
    given = (annotations if likely.empty else likely).iloc[:, 0].reindex(names.index).fillna("")
    return given.where(given != "", names)


def _of_plain(predictor: Predictor, model: PlainModel, markers: list[Row]) -> Iterator[Row]:
    """Yield a single row for each marker and covariate, since the formula has the rest."""
    for marker, (low, high), fill in zip(
        markers, predictor.profile.ranges.T, model.fills, strict=True
    ):
        yield {"item": "marker", **marker, "lowest": low, "highest": high, "if missing": fill}
    for term in predictor.covariates.terms if predictor.covariates else ():
        yield {"item": "covariate", "name": term.label, "if missing": term.centre}
    yield from (row for row in predictor.outcome.constants() if row["item"] == "cut-off")
    (result,) = predictor.outcome.in_use(predictor.apply(model.fills[None]))
    yield from _by_class(predictor, "example result", result)


def _range(predictor: Predictor, position: int) -> Iterator[Row]:
    for item, values in zip(("lowest", "highest"), predictor.profile.ranges, strict=True):
        if not np.isnan(values[position]):
            yield {"item": item, "measured": values[position]}


def _term(predictor: Predictor, terms: Terms, position: int) -> Iterator[Row]:
    line = zip(terms.knots[position], terms.levels[position], strict=True)
    for knot, level in dict.fromkeys(line):
        yield {"item": "transformation", "measured": knot, "value": level}
    yield {"item": "score if missing", "value": terms.fills[position]}
    yield from _by_class(predictor, "weight", terms.weights[position])


def _of_tables(predictor: Predictor, terms: Terms, names: Sequence[str]) -> Iterator[Row]:
    for markers, grids, values in terms.tables:
        for place in np.ndindex(values.shape[:-1]):
            row = {"marker": names[markers[0]], "measured": grids[0, place[0]]}
            if is_pair := len(markers) == 2:
                row["name"] = f"{names[markers[1]]} = {grids[1, place[1]]:.10g}"
            entries = _by_class(predictor, "table" if is_pair else "curve", values[place])
            yield from (row | entry for entry in entries)


def _of_covariates(predictor: Predictor) -> Iterator[Row]:
    if (covariates := predictor.covariates) is None:
        return
    items = ["log adjustment" if logged else "adjustment" for logged in covariates.is_positive]
    for row, term in enumerate(covariates.terms):
        name = term.label
        yield {"item": "centre", "name": name, "value": term.centre}
        if np.isfinite(term.cap):
            yield {"item": "cap", "name": name, "value": term.cap}
        for item, key, slope in zip(items, predictor.markers, covariates.slopes[row], strict=True):
            yield {"item": item, "marker": key, "name": name, "value": slope}
        for weight in _by_class(predictor, "covariate weight", covariates.weights[row]):
            yield {"name": name, **weight}


def _example(predictor: Predictor, terms: Terms | None, markers: list[Row]) -> Iterator[Row]:
    """Work through a made-up sample that has the training medians of the last stratum."""
    profile = predictor.profile
    last, overall = profile.centres[-2:, : len(markers)]
    if np.isnan(overall).all():
        return
    centres = np.where(np.isnan(last), overall, last)
    np.exp(centres, out=centres, where=profile.is_positive[: len(markers)])
    values = sample = np.array([[float(f"{value:.4g}") for value in centres]])
    if terms and isinstance(model := predictor.model, DerivedModel):
        for marker, measured in zip(markers, sample[0], strict=True):
            yield {"item": "example", **marker, "measured": measured}
        markers, values = [{"marker": name} for name in model.names], model.features(sample)
    scores = terms.scores(values)[0] if terms else np.full(len(markers), np.nan)
    for marker, measured, score in zip(markers, values[0], scores, strict=True):
        yield {"item": "example", **marker, "measured": measured, "value": score}
    if terms:
        yield from _by_class(predictor, "example sum", terms.sums(values)[0])
    (result,) = predictor.outcome.in_use(predictor.apply(sample))
    yield from _by_class(predictor, "example result", result)


def _by_class(predictor: Predictor, item: str, values: FloatArray) -> list[Row]:
    labels = getattr(predictor.outcome, "labels", [None])
    pairs = zip(labels, values, strict=True)
    return [
        {"item": item, "class": None if label is None else str(label), "value": value}
        for label, value in pairs
    ]
