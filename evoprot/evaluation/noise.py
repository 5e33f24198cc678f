"""The matrix-noise region of protein profiles: left out of a search, it is a negative control."""

from typing import Any

import numpy as np

from ..core.arrays import BoolArray
from ..core.features import Features
from ..core.matrix_noise import noise_columns
from ..search.classifier import PanelSearch
from .assessment.assess import assess
from .assessment.result import Assessment


def noise_region(X: Any) -> BoolArray:
    """Which columns are matrix noise. Only an axis that reaches past m/z 5,000 has any.

    In a table of peaks, where it cannot be seen, these are all below m/z 1,500.

    >>> import pandas as pd
    >>> noise_region(pd.DataFrame(columns=["2.79", "1800.5", "9000.1"])).tolist()
    [True, False, False]
    """
    return noise_columns(Features.of(X), np.asarray(X))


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
