"""What genomes say beside their columns: a table with a row of parameters for each panel."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..utils.arrays import IntArray

# Each array has a row for each panel. Values that are not arrays of one shape are held as objects.
ParameterTable = Mapping[str, NDArray[Any]]


def table_of(rows: Sequence[Mapping[str, Any]]) -> ParameterTable:
    """Gather the parameters of single panels."""
    names = rows[0].keys() if rows else set[str]()
    if any(row.keys() != names for row in rows):
        raise ValueError("every genome must have parameters of the same names")
    return {name: np.fromiter((row[name] for row in rows), object, len(rows)) for name in names}


def row_of(table: ParameterTable, row: int) -> dict[str, Any]:
    """Copy one panel's parameters out of the table."""
    values = {name: column[row] for name, column in table.items()}
    return {name: v.copy() if isinstance(v, np.ndarray) else plain(v) for name, v in values.items()}


def plain(value: Any) -> Any:
    """Python's own number or text in place of NumPy's."""
    return value.item() if isinstance(value, np.generic) else value


def as_bytes(value: Any) -> bytes:
    """Bytes that are equal for equal values in any process. Raises TypeError unless it is data."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes()
    if (value := plain(value)) is None or isinstance(value, bool | int | float | str):
        return repr(value).encode()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(map(as_bytes, value))
    raise TypeError(
        "a parameter is a number, text, an array, or a list or dict of those, not "
        f"a {type(value).__name__}"
    )


def digests(table: ParameterTable) -> IntArray:
    """A 64-bit hash of each row of a table that has some parameters."""
    rows = zip(*(map(as_bytes, table[name]) for name in sorted(table)), strict=True)
    hashes = b"".join(blake2b(b",".join(row), digest_size=8).digest() for row in rows)
    return np.frombuffer(hashes, np.uint64)
