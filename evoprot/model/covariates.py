"""What is known of a subject anyway, such as age and sex, and to which a panel should add."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..cohort.cohort import Cohort
from ..data.annotations import (
    Notation,
    ambiguity_of,
    distinct_texts,
    notation_of,
    numbers_of,
    parse_column,
    unclear_cells,
)
from ..data.numerals import MISSING_TEXT
from ..data.scales import are_positive, exp_if_positive, log_if_positive
from ..outcomes.base import spreads_of
from ..outcomes.metrics import subject_weights
from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only, slices
from ..utils.errors import InputError, listing

MOST_LEVELS = 30
BEYOND = 5  # widths of the training range: further out is another unit, or a code for a gap

# The power of a skewed covariate's margin, and its rise over the root of the number of values. With
# a log SD of 2, under 1% of files of 500 then pass the limit, after training on 20 or more values.
TAIL_POWER, TAIL_MARGIN = 2.0, 12.0
FEW_VALUES = 15  # Fewer distinct values say little of their range, so more is admitted in training.


class Term(NamedTuple):
    """A column of the design: a number less its `centre`, or whether a text is `level`.

    A number outside `lowest` to `highest` gets no call, and one above `cap` counts as `cap`.
    `comma` and `dates` are the training column's `Notation`. The defaults are what a stored model
    without these fields means.
    """

    name: str
    level: str | None
    centre: float
    lowest: float = -np.inf
    highest: float = np.inf
    cap: float = np.inf
    comma: str | None = "decimals"
    dates: str | None = None

    @property
    def label(self) -> str:
        return self.name if self.level is None else f"{self.name} = {self.level}"


def terms_of(table: pd.DataFrame) -> list[Term]:
    """Learn the design's columns from the training samples' covariates.

    A covariate of numbers gives one term, and one of text gives a term for each category.
    """
    terms = []
    for name, column in table.items():
        if problem := unclear_cells(column):
            raise InputError(f"The covariate {name!r} {problem}")
        if (values := parse_column(column).dropna().to_numpy()).dtype.kind == "f":
            terms.append(_numeric_term(name, values, notation_of(column)))
            continue
        counts = Counter(map(str.casefold, values))
        if len(counts) > MOST_LEVELS:
            raise InputError(
                f"The covariate {name!r} has {len(counts):,} different texts, such as "
                f"{listing(values.tolist(), 3)}. Is a number among them misspelt?"
            )
        terms += [Term(name, level, counts[level] / len(values)) for level in sorted(counts)]
    return terms


def _numeric_term(name: str, values: FloatArray, notation: Notation) -> Term:
    """The term of a covariate whose training `values` are numbers or dates, without gaps."""
    distinct, centre = np.unique(values), float(values.mean()) if len(values) else 0.0
    if len(distinct) < 2:
        return Term(name, None, centre, -np.inf, np.inf, np.inf, *notation)
    # Dates come in clusters that may lie any time apart.
    if notation.dates is None and len(outliers := _outliers(distinct)):
        others, shown = np.setdiff1d(distinct, outliers), [f"{value:g}" for value in outliers]
        raise InputError(
            f"The covariate {name!r} has {listing(shown, 3)}, far from its other values of "
            f"{others[0]:g} to {others[-1]:g}. If that is a code for a missing value, leave the "
            "cell empty, and if it is in another unit, convert it. If it is right, give the "
            "covariate as logarithms or as categories."
        )
    return Term(name, None, centre, *_limits(distinct), *notation)


def _limits(distinct: FloatArray, caution: float = 1) -> tuple[float, float, float]:
    """The lowest and highest ordinary value, and the cap, given sorted `distinct` values.

    Ties count once, so that many zeros do not hide how the rest spread. A `caution` above 1 widens
    the limits.
    """
    low, median, high = float(distinct[0]), float(np.median(distinct)), float(distinct[-1])
    reach = BEYOND * caution
    lowest, highest = low - reach * (high - low), high + reach * (high - low)
    # A skewed quantity spreads by factors, so its margin is a power of its largest over its median.
    origin, power = min(low, 0), caution * max(TAIL_POWER, TAIL_MARGIN / len(distinct) ** 0.5)
    with np.errstate(over="ignore"):
        tail = origin + (high - origin) * np.power((high - origin) / (median - origin), power)
    # Below zero, only the lower half sets the margin, since a long upper tail would admit -999.
    if low >= 0:
        lowest = max(lowest, min(low - reach * (median - low), 0), -reach * median / 2)
    # A straight line far into the tail would let this covariate alone decide the prediction.
    return (lowest, float(tail), high) if tail > highest else (lowest, highest, np.inf)


def _outliers(distinct: FloatArray) -> FloatArray:
    """Those of the sorted `distinct` values that a model trained on the rest would not call.

    A tenth at either end are set aside together, so that 999 cannot hide -999, and return as far as
    the limits of the rest admit them. So does zero, as of a dose, and any value within a factor of
    three of the rest, which is too near for another unit.
    """
    count = len(distinct)
    from_middle = np.abs(np.arange(count) - (count - 1) / 2)
    central_first = np.lexsort((np.abs(distinct - np.median(distinct)), from_middle))
    is_kept = np.zeros(count, bool)
    is_kept[central_first[: max(count - 2 * max(count // 10, 2), 2)]] = True
    while not is_kept.all():
        kept = distinct[is_kept]
        lowest, highest, _ = _limits(kept, max(FEW_VALUES / len(kept), 1))
        lowest, highest = min(lowest, kept[0] / 3), max(highest, kept[-1] * 3)
        is_admitted = ~is_kept & ((lowest <= distinct) & (distinct <= highest) | (distinct == 0))
        if not is_admitted.any():
            break
        is_kept |= is_admitted
    return distinct[~is_kept]


def design_of(terms: Sequence[Term], table: Any) -> tuple[FloatArray, NDArray[Any]]:
    """Code the covariates of any samples by the `terms` that were learned in training.

    The terms say whether a covariate holds numbers, and in what notation, so that one sample is
    read as many would be.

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
            numbers, is_text = numbers_of(column, Notation(first.comma, first.dates))
            values, is_given = np.minimum(numbers, first.cap)[:, None], is_text | ~np.isnan(numbers)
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
            text = _as_text(column.iloc[row])
            is_unread = first.level is None and is_text[row]
            cause = (is_unread and ambiguity_of(text)) or "is unlike any in training"
            faults[row] = f"its {name} {text!r} {cause}"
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
        are_finite = all(np.isfinite(array).all() for array in arrays)
        are_named = all(
            isinstance(term.name, str) and isinstance(term.level, str | None) for term in self.terms
        )
        if [array.shape for array in arrays] != shapes or not (are_finite and are_named):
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
