"""Many panels as one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arrays import IntArray
from ..compiling import kernel


@dataclass(frozen=True, eq=False)
class Panels:
    """Row `i` of `columns` starts with the `sizes[i]` column indices of a panel; the rest is -1.

    The panels that a fitness is given are valid and in ascending order.

    >>> [panel.tolist() for panel in Panels.of([[3, 8], [5]])]
    [[3, 8], [5]]
    """

    columns: IntArray
    sizes: IntArray

    @classmethod
    def of(cls, panels: Sequence[Sequence[int] | IntArray]) -> Self:
        sizes = np.array([len(panel) for panel in panels], np.int32)
        columns = np.full((len(panels), sizes.max(initial=1)), -1, np.int32)
        for row, panel in zip(columns, panels, strict=True):
            row[: len(panel)] = panel
        return cls(columns, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, row: int) -> IntArray:
        return self.columns[row, : self.sizes[row]]

    def __iter__(self) -> Iterator[IntArray]:
        return (self[row] for row in range(len(self)))

    def take(self, rows: slice | IntArray) -> "Panels":
        return Panels(self.columns[rows], self.sizes[rows])

    def sorted(self) -> "Panels":
        # As unsigned numbers, the padding sorts last.
        return Panels(np.sort(self.columns.view(np.uint32)).view(np.int32), self.sizes)

    def keys(self) -> IntArray:
        """A 64-bit hash of each panel, the same for the same set of columns."""
        return _set_hashes(self.columns, self.sizes)


@kernel()
def _set_hashes(columns: IntArray, sizes: IntArray) -> IntArray:
    keys = np.empty(len(sizes), np.uint64)
    for row in range(len(sizes)):
        total: Any = np.uint64(0)
        for j in range(sizes[row]):
            mixed = np.uint64(columns[row, j] + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            total += mixed ^ (mixed >> np.uint64(27))
        keys[row] = total
    return keys
