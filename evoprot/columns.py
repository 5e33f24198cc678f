"""Column labels: as text, as m/z values, and matched between two tables."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .arrays import FloatArray, IntArray
from .errors import InputError, listing

# Files round m/z values differently, and instruments sample far more coarsely than this.
SAME_MZ = 1e-6


def as_names(labels: Iterable[object]) -> list[str]:
    """Labels as distinct strings. A number's string reads back as that number.

    >>> as_names([2760.6685, "APOE"])
    ['2760.6685', 'APOE']
    """
    names = list(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Columns are matched by name, but these repeat: {listing(repeated)}.")
    return names


def mz_of(names: Sequence[str]) -> FloatArray | None:
    """The names as m/z values, if all are numbers and not all are written as whole ones."""
    try:
        values = np.array(list(map(float, names)))
    except ValueError:
        return None
    are_ids = all(name.isdigit() for name in names)
    return None if are_ids or not np.isfinite(values).all() else values


def nearest(axis: FloatArray, values: FloatArray) -> IntArray:
    """For each value, the position of the closest one in `axis`, which may be in any order."""
    order = np.argsort(axis)
    midpoints = (axis[order][1:] + axis[order][:-1]) / 2
    return order[np.searchsorted(midpoints, values)]


def match(wanted: Sequence[str], available: Sequence[str]) -> IntArray:
    """Where each wanted column is, by name or else by m/z. Missing ones are an error."""
    position = {name: index for index, name in enumerate(available)}
    found = np.array([position.get(name, -1) for name in wanted], np.intp)
    if (found < 0).any():
        wanted_mz, axis = mz_of(wanted), mz_of(available)
        if wanted_mz is not None and axis is not None:
            closest = nearest(axis, wanted_mz)
            same = np.isclose(axis[closest], wanted_mz, rtol=SAME_MZ, atol=0)
            found = np.where((found < 0) & same, closest, found)
    if missing := [name for name, index in zip(wanted, found, strict=True) if index < 0]:
        raise InputError(f"The data lack features that the model needs: {listing(missing, 10)}.")
    return found
