"""The one way from a path to a `Dataset`."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..columns import as_names, mz_of
from ..errors import InputError
from ..files import PathLike
from .dataset import Dataset


def read(
    path: PathLike,
    label: str | None = None,
    group: str | None = None,
    batch: str | None = None,
    samples: PathLike | None = None,
) -> Dataset:
    """Read a CSV table, or a folder of spectra with a subfolder per class."""
    if Path(path).is_dir():
        files = sorted(Path(path).glob("*/*.csv"))
        points = np.array([np.loadtxt(file, delimiter=",", skiprows=1) for file in files])
        mz = points[0, :, 0].copy()
        if (points[:, :, 0] != mz).any():
            raise InputError("The spectra have differing m/z axes.")
        X = pd.DataFrame(points[:, :, 1], [file.stem for file in files], as_names(mz))
        return Dataset(X, pd.Series([file.parent.name for file in files], X.index), mz=mz)
    table = pd.read_csv(path, index_col=0)
    names = (label or ("class" if "class" in table else None), group, batch)
    y, groups, batches = (None if name is None else table.pop(name) for name in names)
    X = table.select_dtypes("number").astype(float)
    return Dataset(X, y, groups, batches, mz_of(list(X.columns)))
