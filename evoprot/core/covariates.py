"""What is known of a subject anyway, such as age and sex, and to which a panel should add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .adjusting import offsets_of, shifted
from .annotations import MISSING_TEXT, distinct_texts, numbers_of, stray_texts, typed
from .arrays import BoolArray, FloatArray, IntArray, read_only
from .cohort import Cohort
from .errors import InputError, listing
from .outcomes.base import spreads_of, subject_weights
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
    """Learn the design's columns from the training samples' covariates.

    A covariate of numbers gives one term, and one of text gives a term for each category.
    """
    terms = []
    for name, column in table.items():
        if (values := typed(column).dropna().to_numpy()).dtype.kind == "f":
            low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
            margin = BEYOND * (high - low) if low < high else np.inf
            centre = float(values.mean()) if len(values) else 0.0
            terms.append(Term(name, None, centre, low - margin, high + margin))
            continue
        if strays := stray_texts(column):
            raise InputError(
                f"The covariate {name!r} holds numbers, but also {listing(strays, 3)}. Write a "
                "number there, or leave the cell empty. If the values are categories, write each "
                "as text, such as 'grade 2'."
            )
        counts = Counter(map(str.casefold, values))
        if len(counts) > MOST_LEVELS:
            raise InputError(
                f"The covariate {name!r} has {len(counts):,} different texts, such as "
                f"{listing(values.tolist(), 3)}. Is a number among them misspelt?"
            )
        terms += [Term(name, level, counts[level] / len(values)) for level in sorted(counts)]
    return terms


def design_of(terms: Sequence[Term], table: Any) -> tuple[FloatArray, NDArray[Any]]:
    """Code the covariates of any samples by the `terms` that were learned in training.

    The terms say whether a covariate holds numbers, so that one sample is read as many would be.

    Returns
    -------
    design
        Samples x terms, centred. A missing or unusable value counts as the training mean.
    faults
        For each sample, which of its values is unlike any in training, or "".
    """
    design, faults = np.zeros((len(table), len(terms))), np.full(len(table), "", object)
    for name in dict.fromkeys(term.name for term in terms):
        if name not in getattr(table, "columns", ()):
            raise InputError(f"The data lack the covariate {name!r}, which the model needs.")
        own = [position for position, term in enumerate(terms) if term.name == name]
        first, column = terms[own[0]], table[name]
        if first.level is None:
            numbers, is_text = numbers_of(column)
            values, is_given = numbers[:, None], is_text | ~np.isnan(numbers)
            is_known = (first.lowest <= numbers) & (numbers <= first.highest)
        else:
            codes, texts = distinct_texts(column)
            texts = [*map(str.casefold, texts), ""]
            levels = [_as_text(terms[position].level) for position in own]
            values = (np.array(list(map(_as_text, texts)))[:, None] == levels)[codes]
            is_known, is_given = values.any(axis=1), ~np.isin(texts, list(MISSING_TEXT))[codes]
        centres = np.array([terms[position].centre for position in own])
        design[:, own] = np.where(is_known[:, None], values - centres, 0)
        for row in np.flatnonzero(is_given & ~is_known):
            faults[row] = f"its {name} {_as_text(column.iloc[row])!r} is unlike any in training"
    return design, faults


def _as_text(value: Any) -> str:
    """A whole number is written alike, whether it was read as an integer or as a float."""
    return str(value).strip().removesuffix(".0")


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
        slopes = _slopes(_solver(design), *offsets_of(working(markers, is_positive)))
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
    away, solver = (one.astype(cohort.values.dtype) for one in (-design, _solver(design)))
    values = shifted(cohort.values, lambda offsets, gaps: away @ _slopes(solver, offsets, gaps))
    outcome = cohort.outcome.residualize(design, subject_weights(cohort.subjects))
    return replace(cohort, values=read_only(values), outcome=outcome)


def _solver(design: FloatArray) -> FloatArray:
    """Terms x samples: what turns a column into its least-squares slopes."""
    scale = spreads_of(design)
    return np.asarray(np.linalg.pinv(design / scale, 1e-8) / scale[:, None])


def _slopes(solver: FloatArray, offsets: FloatArray, gaps: BoolArray | None) -> FloatArray:
    slopes = solver @ offsets
    if gaps is not None:  # they count as average, which flattens a slope by their share
        slopes /= np.maximum(1 - gaps.mean(axis=0), 0.5)
    return slopes
