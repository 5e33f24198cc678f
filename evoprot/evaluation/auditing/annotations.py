"""Whatever else is known of the samples, and goes with their outcome."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from ...core.annotations import typed
from ...core.arrays import IntArray
from ...core.cohort import Cohort
from ...core.errors import listing
from ...core.folds import samples_by_stratum
from .finding import AuditFinding
from .separation import rank_tests
from .units import first_rows

ANNOTATION_LEVEL = 0.01  # for all of a cohort's annotations together
MOST_CATEGORIES = 50
ROW_NUMBER = re.compile(r"(?i)\W*(idx|index|id|row|no|number|x|unnamed.*|column \d+)?\W*")
BINS = 5  # of a number, for an effect that does not only rise or fall


def variables(cohort: Cohort) -> dict[str, pd.Series]:
    """The annotations that can be tested: not constants, nor texts that name single samples."""
    return {name: values for name, values, is_fit in _candidates(cohort) if is_fit}


def untestable(cohort: Cohort) -> list[str]:
    return [name for name, _, is_fit in _candidates(cohort) if not is_fit]


def _candidates(cohort: Cohort) -> Iterator[tuple[str, pd.Series, bool]]:
    truths = [typed(pd.Series(one)) for one in cohort.outcome.truth_columns().values()]
    for name, column in () if cohort.annotations is None else cohort.annotations.items():
        values = typed(column).reset_index(drop=True)
        most = np.inf if values.dtype.kind == "f" else min(MOST_CATEGORIES, cohort.n_subjects / 3)
        is_outcome = any(values.equals(one) for one in truths)
        if not is_outcome and not _numbers_rows(name, values) and values.nunique() > 1:
            yield name, values, values.nunique() <= most and values.count() >= 10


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


def linked(cohort: Cohort) -> dict[str, tuple[pd.Series, float]]:
    """Those that go with the outcome, each with its p-value, the strongest first."""
    rows, known, found = first_rows(cohort), variables(cohort), {}
    strata = cohort.outcome.strata[rows]
    for name, values in known.items():
        table = samples_by_stratum(strata, categories(values.iloc[rows]))
        table = table[:, table.any(axis=0)]
        p = [chi2_contingency(table, correction=False).pvalue] if min(table.shape) > 1 else [1.0]
        if values.dtype.kind == "f":
            p.append(rank_tests(values.to_numpy()[rows, None], strata)[0][0])
        if (corrected := float(min(p)) * len(p) * len(known)) < ANNOTATION_LEVEL:
            found[name] = values, corrected
    return dict(sorted(found.items(), key=lambda item: item[1][1]))


def annotation_confounding(cohort: Cohort) -> Iterator[AuditFinding]:
    if found := linked(cohort):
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
