"""What is known of a subject anyway, such as age and sex, and to which a panel should add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .adjusting import by_columns
from .annotations import typed
from .arrays import BoolArray, FloatArray, IntArray, read_only
from .cohort import Cohort
from .errors import InputError, listing
from .outcomes.base import subject_weights
from .scales import are_positive, measured, working

MOST_LEVELS = 30
BEYOND = 5  # widths of the training range: further out is another unit, or a code for a gap


class Term(NamedTuple):
    """A column of the design: a number less its `centre`, or whether a text is `level`."""

    name: str
    level: str | None
    centre: float
    lowest: float = -np.inf
    highest: float = np.inf


def terms_of(table: pd.DataFrame) -> list[Term]:
    terms = []
    for name, column in table.items():
        if (values := typed(column)).dtype.kind == "f":
            low, high = float(values.min()), float(values.max())
            limits = (
                (low - BEYOND * (high - low), high + BEYOND * (high - low)) if low < high else ()
            )
            terms.append(Term(name, None, float(np.nan_to_num(values.mean())), *limits))
            continue
        shares = values.str.casefold().value_counts(normalize=True).sort_index()
        if len(shares) > MOST_LEVELS:
            raise InputError(
                f"The covariate {name!r} has {len(shares):,} different texts, such as "
                f"{listing(values.dropna().tolist(), 3)}. Is a number among them misspelt?"
            )
        terms += [Term(name, level, float(share)) for level, share in shares.items()]
    return terms


def design_of(terms: Sequence[Term], table: Any) -> tuple[FloatArray, NDArray[Any]]:
    """Samples x terms, and for each sample what is wrong with it, or "". A gap is the mean."""
    design, faults = np.zeros((len(table), len(terms))), np.full(len(table), "", object)
    for name in dict.fromkeys(term.name for term in terms):
        if name not in getattr(table, "columns", ()):
            raise InputError(f"The data lack the covariate {name!r}, which the model needs.")
        own = {number: term for number, term in enumerate(terms) if term.name == name}
        values = typed(table[name])
        if (first := next(iter(own.values()))).level is None:
            known = pd.to_numeric(values, errors="coerce")
            known = known.where(known.between(first.lowest, first.highest))
        else:
            text = values.map(lambda one: _as_text(one).casefold(), na_action="ignore")
            known = text.where(text.isin([term.level for term in own.values()]))
        for number, term in own.items():
            column = known if term.level is None else (known == term.level).where(known.notna())
            design[:, number] = (column.astype(float) - term.centre).fillna(0)
        for row in np.flatnonzero(values.notna() & known.isna()):
            faults[row] = f"its {name} {_as_text(values.iloc[row])!r} is unlike any in training"
    return design, faults


def _as_text(value: Any) -> str:
    return str(value).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class Covariates:
    """Their part of a prediction. The panel's model sees its markers less what these explain.

    `slopes` are terms x markers, on the markers' working scale. `weights` and `intercepts` give
    the covariates' own sums, which the outcome adds to the panel's.
    """

    terms: Sequence[Term]
    slopes: FloatArray
    is_positive: BoolArray
    weights: FloatArray
    intercepts: FloatArray

    @classmethod
    def of(cls, cohort: Cohort, panel: IntArray) -> Self:
        terms = terms_of(cohort.covariates)
        design = design_of(terms, cohort.covariates)[0]
        markers = cohort.values[:, panel].astype(float)
        is_positive = are_positive(markers)
        slopes = _slopes(design, working(markers, is_positive))
        weights = subject_weights(cohort.subjects)
        return cls(terms, slopes, is_positive, *cohort.outcome.regress(design, weights))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(term.name for term in self.terms))

    def adjusted(self, markers: FloatArray, design: FloatArray) -> FloatArray:
        moved = working(markers, self.is_positive) - design @ self.slopes
        return measured(moved, markers, self.is_positive)

    def check(self, n_markers: int, n_scores: int) -> None:
        """Raise ValueError if loaded ones do not suit their predictor."""
        count, centres = len(self.terms), np.array([term.centre for term in self.terms])
        arrays = [self.slopes, self.is_positive, self.weights, self.intercepts, centres]
        shapes = [(count, n_markers), (n_markers,), (count, n_scores), (n_scores,), (count,)]
        if [one.shape for one in arrays] != shapes or not all(
            np.isfinite(one).all() for one in arrays
        ):
            raise ValueError("its covariates do not suit it")

    def sums(self, design: FloatArray) -> FloatArray:
        return np.asarray(design @ self.weights + self.intercepts)


def without_covariates(cohort: Cohort) -> Cohort:
    """With every feature, and a number to be predicted, less what the covariates explain of it."""
    if cohort.covariates is None:
        return cohort
    design = design_of(terms_of(cohort.covariates), cohort.covariates)[0]
    values = by_columns(cohort.values, lambda part: part - design @ _slopes(design, part))
    outcome = cohort.outcome.less(design, subject_weights(cohort.subjects))
    return replace(cohort, values=read_only(values), outcome=outcome)


def _slopes(design: FloatArray, values: FloatArray) -> FloatArray:
    offsets = np.nan_to_num(values - pd.DataFrame(values, copy=False).mean().to_numpy())
    scale = np.where(design.any(axis=0), design.std(axis=0), 1)
    # Gaps count as average, which flattens a slope by their share.
    seen = np.maximum((~np.isnan(values)).mean(axis=0), 0.5)
    return np.asarray(np.linalg.pinv(design / scale, 1e-8) @ offsets / scale[:, None] / seen)
