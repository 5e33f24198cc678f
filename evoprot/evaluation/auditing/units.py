"""Independent units for the audit's tests, since replicates would inflate them."""

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...utils.arrays import FloatArray, IntArray


def first_rows(cohort: Cohort) -> IntArray:
    """One row for each subject in each of its strata."""
    return np.unique(_units(cohort), return_index=True)[1]


def by_subject(cohort: Cohort, values: FloatArray) -> tuple[FloatArray, IntArray]:
    """The mean of each subject's rows in each of its strata, and those strata."""
    if not cohort.grouped_by or cohort.n_subjects == len(values):
        return values, cohort.outcome.strata
    means = pd.DataFrame(values, copy=False).groupby(_units(cohort)).mean().to_numpy()
    return means, cohort.outcome.strata[first_rows(cohort)]


def _units(cohort: Cohort) -> IntArray:
    return cohort.subjects * len(cohort.outcome.stratum_names) + cohort.outcome.strata
