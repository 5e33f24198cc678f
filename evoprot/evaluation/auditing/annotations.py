"""Whatever else is known of the samples, and goes with their outcome."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...cohort.cohort import Cohort
from ...cohort.folds import samples_by_stratum
from ...data.annotations import numbers_of, parse_column, stray_texts
from ...utils.arrays import FloatArray, IntArray
from ...utils.errors import listing
from .finding import AuditFinding
from .separation import rank_tests
from .units import first_rows

ANNOTATION_LEVEL = 0.01  # for all of a cohort's annotations together
MOST_CATEGORIES = 50
ROW_NUMBER = re.compile(r"(?i)\W*(idx|index|id|row|no|number|x|unnamed.*|column \d+)?\W*")
BINS = 5  # of a number, for an effect that does not only rise or fall


def variables(cohort: Cohort) -> tuple[dict[str, pd.Series], list[str]]:
    """The annotations that can be tested, and the names of those that cannot, such as free text."""
    truths = [parse_column(pd.Series(truth)) for truth in cohort.outcome.truth_columns().values()]
    known, others, most = {}, [], min(MOST_CATEGORIES, cohort.n_subjects / 3)
    for name, column in () if cohort.annotations is None else cohort.annotations.items():
        values = parse_column(column).reset_index(drop=True)
        if values.dtype.kind != "f" and stray_texts(column):  # The texts count as gaps.
            values = pd.Series(numbers_of(column)[0])
        if (
            (count := values.nunique()) < 2
            or _numbers_rows(name, values)
            or any(map(values.equals, truths))
        ):
            continue
        if (values.dtype.kind == "f" or count <= most) and values.count() >= 10:
            known[name] = values
        else:
            others.append(name)
    return known, others


def _numbers_rows(name: str, values: pd.Series) -> bool:
    """It shows only how the table is sorted. Under another name, it may be the order of runs."""
    return bool(
        ROW_NUMBER.fullmatch(name) and values.dtype.kind == "f" and (values.diff()[1:] == 1).all()
    )


def categories(values: pd.Series) -> IntArray:
    """Each sample's category, or the bin of its number. Gaps are one more."""
    if values.dtype.kind == "f" and values.nunique() > 2 * BINS:
        values = np.ceil(values.rank(pct=True) * BINS)
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def linked(
    cohort: Cohort, known: dict[str, pd.Series] | None = None
) -> dict[str, tuple[pd.Series, float]]:
    """The `variables` that go with the outcome, each with its p-value, the strongest first."""
    rows, known, found = first_rows(cohort), variables(cohort)[0] if known is None else known, {}
    strata = cohort.outcome.strata[rows]
    for name, values in known.items():
        table = samples_by_stratum(strata, categories(values.iloc[rows]))
        p = [_chi_squared(table[:, table.any(axis=0)])]
        if values.dtype.kind == "f":
            p.append(rank_tests(values.to_numpy()[rows, None], strata)[0][0])
        if (corrected := float(min(p)) * len(p) * len(known)) < ANNOTATION_LEVEL:
            found[name] = values, corrected
    return dict(sorted(found.items(), key=lambda item: item[1][1]))


def _chi_squared(table: FloatArray) -> float:
    """Pearson's p for independence."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = (len(table) - 1) * (table.shape[1] - 1)
    return float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum())) if freedom else 1.0


def annotation_confounding(cohort: Cohort, known: dict[str, pd.Series]) -> Iterator[AuditFinding]:
    """Yield a warning if any of the `known` annotations goes with the outcome."""
    if found := linked(cohort, known):
        names = list(found)
        yield AuditFinding(
            "annotation",
            "warning",
            f"{listing(names, 6)} go{'es' if len(names) == 1 else ''} with the outcome. Unless "
            "that is a consequence of it, a panel may learn this in its place. Adjust for a "
            "property of the subjects with covariates= (--covariate), and for one of the "
            "measurement with batch= (--batch).",
            {"annotations": names, "p_values": [p for _, p in found.values()]},
        )
