"""Which numeric columns are no measurements, by their names or by their values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.arrays import BoolArray, FloatArray, IntArray, slices
from ..core.dataset import Dataset, SetAside
from . import names
from .cells import as_text
from .options import Options, option

UNLESS_KEPT = f"{option('keep')} makes it a feature"
FEWEST_SAMPLES = 10  # for a pattern in the values to be more than chance


def by_name(header: Sequence[str], options: Options, label: str | None = None) -> dict[int, str]:
    """The columns that their name or an option rules out, each with the reason."""
    given = {names.find(name, header) for name in options.named_columns} | {label}
    kept, ignored = {*options.keep, *options.features}, set(options.ignore)
    why = f"named like an id, annotation or outcome; {UNLESS_KEPT}"
    reasons = {
        column: why
        for column in names.describing(header)
        if not header[column][:1].isdigit() and header[column] not in kept
    }
    reasons |= {column: "given a role" for column, name in enumerate(header) if name in given}
    reasons |= {column: "ignored" for column, name in enumerate(header) if name in ignored}
    return dict(sorted(reasons.items()))


def by_values(data: Dataset, options: Options) -> dict[int, str]:
    """Whole numbers that count the rows, repeat the label, or say yes or no among quantities."""
    values = data.X.to_numpy()
    if len(values) < FEWEST_SAMPLES:
        return {}
    top = values[:FEWEST_SAMPLES]
    whole = np.flatnonzero(~(np.floor(top) < top).any(axis=0))
    if not len(whole):
        return {}
    are_few = len(whole) <= values.shape[1] / 2  # unlike in counts or genotypes
    whole = whole[~data.X.columns[whole].isin([*options.keep, *options.features])]
    twins = None
    if data.y is not None and 1 < data.y.nunique() <= len(values) / 5:
        _, first, codes = np.unique(pd.factorize(data.y)[0], return_index=True, return_inverse=True)
        twins = first[codes]  # for each row, the first of its class
    reasons: dict[int, str] = {}
    for part in (whole[one] for one in slices(len(whole), len(values), least=64)):
        for why, holds in _patterns(values[:, part], twins, are_few).items():
            reasons |= dict.fromkeys(part[holds].tolist(), f"{why}; {UNLESS_KEPT}")
    return reasons


def _patterns(values: FloatArray, twins: IntArray | None, are_few: bool) -> dict[str, BoolArray]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_either = ((values == low) | (values == high) | np.isnan(values)).all(axis=0)
    patterns = {
        "counts the rows": (values[1:] > values[:-1]).all(axis=0),
        "coded yes or no": is_either & (low < high) & (low >= -1) & (high <= 2) & are_few,
    }
    if twins is not None:
        patterns["repeats the label"] = (values == values[twins]).all(axis=0) & (low < high)
    return patterns


def demote(data: Dataset, reasons: dict[int, str]) -> None:
    """Turn columns of `X` into annotations."""
    for reason in dict.fromkeys(reasons.values()):
        titles = [data.X.columns[column] for column in reasons if reasons[column] == reason]
        data.set_aside.append(SetAside("annotation", titles, reason))
    if reasons:
        moved = data.X.iloc[:, list(reasons)].map(as_text)
        data.annotations = pd.concat([data.annotations, moved], axis=1)
        data.annotations.columns = names.distinct(data.annotations.columns)
        data.X = data.X.drop(columns=moved.columns)
