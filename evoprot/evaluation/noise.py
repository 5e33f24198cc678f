"""The matrix-noise region of protein profiles: left out of a search, it is a negative control."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..data.features import Features
from ..data.matrix_noise import noise_columns
from ..outcomes.kinds import kind_of
from ..search.kinds import SEARCHES
from ..utils.arrays import BoolArray
from ..utils.errors import InputError
from .assessment.assess import assess
from .assessment.result import Assessment
from .runner import cohort_for


def noise_region(X: Any) -> BoolArray:
    """Find the columns of protein profiles that hold matrix noise.

    Only an axis that reaches past m/z 5,000 has any. In a table of peaks, where the noise cannot be
    seen, they are all the columns below m/z 1,500.

    Parameters
    ----------
    X
        A DataFrame of spectra, whose columns are named by their m/z.

    Returns
    -------
    numpy.ndarray
        True for each column of noise.

    >>> import pandas as pd
    >>> noise_region(pd.DataFrame(columns=["2.79", "1800.5", "9000.1"])).tolist()
    [True, False, False]
    """
    return noise_columns(Features.of(X), np.asarray(X))


def negative_control(
    X: Any, y: Any = None, groups: Any = None, *, region: Any = None, **options: Any
) -> Assessment | None:
    """Assess the default search on columns where it should find nothing.

    Parameters
    ----------
    X, y, groups
        As for `assess`. The outcome may be classes, a number or survival.
    region
        A mask of the columns to search. By default it is the `noise_region`.
    options
        Further arguments of `assess`.

    Returns
    -------
    Assessment or None
        None if the region is empty. If its `beats_chance` is true, the samples differ with their
        outcome in ways that are probably not biology.
    """
    search = SEARCHES[(X.outcome if isinstance(X, Cohort) else kind_of(y, X)).kind]()
    cohort = cohort_for(search, X, y, groups, annotations=options.pop("annotations", None))
    region = noise_columns(cohort.features, cohort.values) if region is None else region
    if np.shape(region) != (cohort.features.count,):
        raise InputError(
            f"region needs True or False for each of the {cohort.features.count:,} columns."
        )
    if not len(columns := np.flatnonzero(region)):
        return None
    # The search does not adjust for batches or covariates, whose traces the control is to show.
    noise = replace(
        cohort,
        values=cohort.values[:, columns],
        features=cohort.features.take(columns),
        batches=None,
        covariates=None,
    )
    return assess(search, noise, **options)
