"""A model as one line, which a spreadsheet can work out."""

import numpy as np

from ..utils.arrays import FloatArray
from ..utils.wording import printable
from .covariates import Term
from .plain import PlainModel
from .predictor import Predictor


def formula_of(predictor: Predictor) -> str | None:
    """Write what `evoprot.call` gives as a formula, or return None if the model has none.

    The name of a marker or a covariate stands in square brackets, in place of its cell.
    """
    if predictor.anchors is not None:  # A recalibrated model first moves the values.
        return None
    if not isinstance(model := predictor.model, PlainModel):
        own = model.as_formula(predictor.outcome)
        if own and predictor.covariates is not None:
            own += " (the markers are adjusted for the covariates, which add terms of their own)"
        return own and printable(own)
    names = predictor.features.readable(predictor.panel)
    known = predictor.profile.limits
    limits = np.full((len(names), 2), np.nan) if known is None else known[: len(names), :2]
    cells = list(map(_marker, names, model.floors, *limits.T))
    weights, intercepts = model.weights, predictor.outcome.sums_in_use(model.intercepts)
    if (covariates := predictor.covariates) is not None:
        cells += map(_covariate, covariates.terms)
        weights = np.r_[weights, covariates.weights @ np.linalg.pinv(model.loadings)]
        intercepts = intercepts - [term.centre for term in covariates.terms] @ covariates.weights
    sums = [_weighted_sum(column, cells) for column in weights.T]
    return printable(predictor.outcome.formula(sums, intercepts))


def _marker(name: str, floor: float, lowest: float, highest: float) -> str:
    """Write a marker within its limits of detection, which may be NaN, and on the model's scale."""
    cell, lowest = f"[{name}]", np.fmax(lowest, floor or np.nan)
    cell = cell if np.isnan(highest) else f"MIN({cell}, {highest:.10g})"
    cell = cell if np.isnan(lowest) else f"MAX({cell}, {lowest:.10g})"
    return f"LOG({cell}, 2)" if floor else cell


def _covariate(term: Term) -> str:
    if term.level is not None:
        return '([{}] = "{}")'.format(term.name, term.level.replace('"', '""'))
    return f"MIN([{term.name}], {term.cap:.7g})" if np.isfinite(term.cap) else f"[{term.name}]"


def _weighted_sum(weights: FloatArray, cells: list[str]) -> str:
    """Write each term with its sign, so that the text can follow an intercept."""
    return " ".join(
        f"{'-' if weight < 0 else '+'} {abs(weight):.6g} * {cell}"
        for weight, cell in zip(weights, cells, strict=True)
    )
