"""Many panels as one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.arrays import BoolArray, Genomes, IntArray
from ..core.compiling import kernel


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
            if len(panel) and (given := np.asarray(panel).dtype).kind not in "iu":
                raise ValueError(f"column indices are whole numbers, not {given}")
            row[: len(panel)] = panel
        return cls(columns, sizes)

    @classmethod
    def of_masks(cls, masks: BoolArray) -> Self:
        masks = np.require(masks, bool, ["C", "W"])
        sizes = _count_bits(masks)
        # One spare column lets the kernel write without a branch.
        columns = np.empty((len(masks), sizes.max(initial=0) + 1), np.int32)
        _list_bits(masks, columns)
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


def join_genomes(parts: Sequence[Genomes]) -> Genomes:
    """Populations one below the other. Lists of indices are padded to one width."""
    parts = [part for part in parts if len(part)]
    if len(parts) == 1:
        return parts[0]
    width = max(part.shape[1] for part in parts)
    if all(part.shape[1] == width for part in parts):
        return np.concatenate(parts)
    joined, start = np.full((sum(map(len, parts)), width), -1, np.int32), 0
    for part in parts:
        joined[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return joined


def masks_of(columns: IntArray, n_features: int, out: BoolArray | None = None) -> BoolArray:
    """One mask for each row of column indices. Negative entries are padding."""
    if columns.max(initial=0) >= n_features:
        raise ValueError(f"column {columns.max()} does not exist: X has {n_features}")
    masks = np.empty((len(columns), n_features), bool) if out is None else out
    masks[:] = False
    _set_bits(np.require(columns, np.int32, ["C", "W"]), masks)
    return masks


@kernel()
def _set_bits(columns: IntArray, masks: BoolArray) -> None:
    for row in range(len(columns)):
        for column in columns[row]:
            if column >= 0:
                masks[row, column] = True


@kernel()
def _count_bits(masks: BoolArray) -> IntArray:
    sizes = np.empty(len(masks), np.int32)
    for row in range(len(masks)):
        bits, count = masks[row].view(np.uint8), np.int32(0)
        for column in range(len(bits)):
            count = np.int32(count + bits[column])
        sizes[row] = count
    return sizes


@kernel()
def _list_bits(masks: BoolArray, columns: IntArray) -> None:
    stretch = 512
    for row in range(len(masks)):
        out, size = columns[row], np.uintp(0)
        for start in range(0, masks.shape[1], stretch):
            bits, seen = masks[row, start : start + stretch].view(np.uint8), np.uint8(0)
            for offset in range(len(bits)):
                seen = np.uint8(seen | bits[offset])
            if seen:  # most stretches of a small panel's mask are empty
                for offset in range(len(bits)):
                    out[size] = start + offset
                    size += np.uintp(bits[offset])
        for j in range(np.intp(size), len(out)):
            out[j] = -1
