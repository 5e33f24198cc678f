"""The cells of a file: their texts, kinds and values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import InputError
from .options import option


@dataclass(frozen=True)
class Cells:
    """All the cells of one file. Every `Grid` that is taken from the file shares them."""

    texts: Callable[[Any], pa.ChunkedArray]  # takes an index within one row or one column
    widths: IntArray  # the number of fields in each row
    lines: Sequence[int]  # each row's line number in the file
    values: FloatArray  # rows x columns
    kinds: IntArray  # rows x columns
    decimal: str


def as_text(value: Any) -> str:
    """Spell a typed cell as a text file would."""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value)


def decimal_error(name: str, line: int, text: str) -> InputError:
    return InputError(
        f"{name}, line {line}: the {'comma' if ',' in text else 'point'} in {text!r} may mark "
        f"decimals or thousands. Give the decimal mark with {option('decimal')}."
    )
