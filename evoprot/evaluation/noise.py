"""The matrix-noise region of protein profiles: left out of a search, it is a negative control."""

from typing import Any

import numpy as np

from ..core.arrays import BoolArray, FloatArray
from ..core.features import Features
from ..search.classifier import PanelSearch
from .assessment.assess import assess
from .assessment.result import Assessment

NOISE_BELOW = 1500
PROFILES_REACH = 5000  # on a shorter axis, as in metabolomics, light ions are the analytes


def noise_columns(mz: FloatArray) -> BoolArray:
    return np.asarray((mz <= NOISE_BELOW) & (np.nanmax(mz) > PROFILES_REACH))


def noise_region(X: Any) -> BoolArray:
    """Which columns lie at or below m/z 1,500, if the axis reaches past 5,000. Otherwise none.

    >>> import pandas as pd
    >>> noise_region(pd.DataFrame(columns=["2.79", "1800.5", "9000.1"])).tolist()
    [True, False, False]
    """
    mz = Features.of(X).mz
    return np.zeros(np.shape(X)[1], bool) if mz is None else noise_columns(mz)


def negative_control(
    X: Any, y: Any, groups: Any = None, *, region: Any = None, **options: Any
) -> Assessment | None:
    """Assess the default search where it should find nothing. None if there is no such region.

    `region` masks the columns, by default as `noise_region` does, and `options` go to `assess`.
    If the result's `beats_chance`, the classes differ in ways that are probably not biology.
    """
    region = noise_region(X) if region is None else np.asarray(region, bool)
    if not region.any():
        return None
    part = X.loc[:, region] if hasattr(X, "loc") else np.asarray(X)[:, region]
    return assess(PanelSearch(), part, y, groups, **options)
