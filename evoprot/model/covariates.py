"""What is known of a subject anyway, such as age and sex, and to which a panel should add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..cohort.cohort import Cohort
from ..data.annotations import distinct_texts, numbers_of, parse_column, stray_texts
from ..data.numerals import MISSING_TEXT
from ..data.scales import are_positive, exp_if_positive, log_if_positive
from ..outcomes.base import spreads_of
from ..outcomes.metrics import subject_weights
from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only, slices
from ..utils.errors import InputError, listing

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
        if (values := parse_column(column).dropna().to_numpy()).dtype.kind == "f":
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
    """The covariates' part of a prediction.

    `weights` and `intercepts` give the covariates' sums, which the outcome adds to the panel's.
    A model that knows nothing of covariates sees each marker less its regression on them. `slopes`
    has those regressions as terms x markers, for the logarithms of the markers that are positive.
    """

    terms: Sequence[Term]
    slopes: FloatArray
    is_positive: BoolArray
    weights: FloatArray
    intercepts: FloatArray

    @classmethod
    def alone(cls, cohort: Cohort, n_markers: int = 0) -> Self:
        """Fit the covariates' own model, which leaves the markers as they are."""
        terms = terms_of(cohort.covariates)
        design = design_of(terms, cohort.covariates)[0]
        fit = cohort.outcome.regress(design, subject_weights(cohort.subjects))
        return cls(terms, np.zeros((len(terms), n_markers)), np.zeros(n_markers, bool), *fit)

    @classmethod
    def beside(cls, cohort: Cohort, panel: IntArray, scores: FloatArray) -> Self:
        """For a model of the measured markers, which gives the cohort these `scores`.

        What the scores owe to the covariates is taken off their weights, so that it counts once.
        """
        own = cls.alone(cohort, len(panel))
        sums = cohort.outcome.sums_of(scores)
        slopes = cohort.outcome.slopes_on(covariate_matrix(cohort), sums)
        # Both parts of a number have its mean. Log odds have no level to count twice.
        level = sums.mean(axis=0) if cohort.outcome.n_scores == 1 else 0
        return replace(own, weights=own.weights - slopes, intercepts=own.intercepts - level)

    @classmethod
    def adjusting(cls, cohort: Cohort, panel: IntArray) -> Self:
        """For a model that was fitted `without_covariates`."""
        slopes, is_positive = _regressions(cohort.values[:, panel], covariate_matrix(cohort))
        return replace(cls.alone(cohort), slopes=slopes, is_positive=is_positive)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(term.name for term in self.terms))

    def adjusted(self, markers: FloatArray, design: FloatArray) -> FloatArray:
        return _adjusted(markers, design, self.slopes, self.is_positive)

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


def covariate_matrix(cohort: Cohort) -> FloatArray:
    """Return samples x the centred terms of a cohort that has covariates."""
    return design_of(terms_of(cohort.covariates), cohort.covariates)[0]


def without_covariates(cohort: Cohort) -> Cohort:
    """Take from every feature, and from a number to be predicted, what the covariates explain."""
    design, values = covariate_matrix(cohort), np.empty_like(cohort.values)
    for block in slices(values.shape[1], len(values), least=256):
        part = cohort.values[:, block]
        values[:, block] = _adjusted(part, design, *_regressions(part, design))
    outcome = cohort.outcome.residualize(design, subject_weights(cohort.subjects))
    return replace(cohort, values=read_only(values), outcome=outcome)


def _adjusted(
    values: FloatArray, design: FloatArray, slopes: FloatArray, is_positive: BoolArray
) -> FloatArray:
    return exp_if_positive(
        log_if_positive(values, is_positive) - design @ slopes, values, is_positive
    )


def _regressions(values: FloatArray, design: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return terms x columns of least-squares slopes, and which are of a column's logarithm."""
    is_positive, scale = are_positive(values), spreads_of(design)
    scaled = log_if_positive(values.astype(float), is_positive)
    # Measuring from one of its values keeps rounding from giving a constant column a slope.
    offsets, known = np.nan_to_num(scaled - np.fmax.reduce(scaled)), ~np.isnan(scaled)
    offsets = (offsets - offsets.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    slopes = np.linalg.pinv(design / scale, 1e-8) @ offsets / scale[:, None]
    # A gap counts as average, which flattens a slope by the share of gaps.
    return slopes / np.maximum(known.mean(axis=0), 0.5), is_positive
