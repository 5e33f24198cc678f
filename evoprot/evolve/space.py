"""Panels as arrays, and the search space: the one place that enforces limits on a panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, Genomes, IntArray, read_only
from ..utils.chance import Wheel
from ..utils.compiling import kernel
from .parameter_table import ParameterTable, digests


@dataclass(frozen=True, eq=False)
class Panels:
    """Many panels in one array, each a list of column indices.

    An index or a loop gives single panels. Those that a fitness gets are valid and sorted.

    Attributes
    ----------
    columns
        A row for each panel, padded at its end with -1.
    sizes
        The number of columns in each panel.
    parameters
        What else the genomes say, by name: an array with a row for each panel. Mostly it is empty.

    Examples
    --------
    >>> [panel.tolist() for panel in Panels.of([[3, 8], [5]])]
    [[3, 8], [5]]
    """

    columns: IntArray
    sizes: IntArray
    parameters: ParameterTable = field(default_factory=dict)

    @classmethod
    def of(cls, panels: Sequence[Sequence[int] | IntArray]) -> Self:
        """Pack single panels into one array.

        Parameters
        ----------
        panels
            A sequence of column indices for each panel.

        Returns
        -------
        Panels
            The panels, in the same order.
        """
        sizes = np.array([len(panel) for panel in panels], np.int32)
        columns = np.full((len(panels), sizes.max(initial=1)), -1, np.int32)
        for row, panel in zip(columns, panels, strict=True):
            if len(panel) and (given := np.asarray(panel).dtype).kind not in "iu":
                raise ValueError(f"column indices are whole numbers, not {given}")
            row[: len(panel)] = panel
        return cls(columns, sizes)

    @classmethod
    def of_masks(cls, masks: BoolArray) -> Self:
        """List the columns that some masks select.

        Parameters
        ----------
        masks
            Panels x columns, True where a panel holds a column.

        Returns
        -------
        Panels
            The panels, each in ascending order.
        """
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
        """Select some of the panels.

        Parameters
        ----------
        rows
            Their positions, or a slice.

        Returns
        -------
        Panels
            Those panels, in the order of `rows`.
        """
        parameters = {name: values[rows] for name, values in self.parameters.items()}
        return Panels(self.columns[rows], self.sizes[rows], parameters)

    def sorted(self) -> "Panels":
        """Return the same panels, each with its columns in ascending order."""
        # As unsigned numbers, the padding sorts last.
        columns = np.sort(self.columns.view(np.uint32)).view(np.int32)
        return Panels(columns, self.sizes, self.parameters)

    def keys(self) -> IntArray:
        """A 64-bit hash of each panel, the same for the same set of columns and parameters."""
        keys = self.column_keys()
        return keys ^ digests(self.parameters) if self.parameters else keys

    def column_keys(self) -> IntArray:
        """As `keys`, but of the columns alone."""
        keys = np.empty(len(self), np.uint64)
        _set_hashes(self.columns, self.sizes, keys)
        return keys


@kernel()
def _set_hashes(columns: IntArray, sizes: IntArray, keys: IntArray) -> None:
    """Sum a SplitMix64-style hash of each column, so that their order does not matter."""
    for row in range(len(sizes)):
        total: Any = np.uint64(0)
        for j in range(sizes[row]):
            mixed = np.uint64(columns[row, j] + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            total += mixed ^ (mixed >> np.uint64(27))
        keys[row] = total


def join_genomes(parts: Sequence[Genomes]) -> Genomes:
    """Concatenate populations of genomes.

    Parameters
    ----------
    parts
        Arrays with one genome a row. At least one must have rows.

    Returns
    -------
    ndarray
        All of their rows. Lists of indices are padded with -1 to the same width.
    """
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
    """Turn lists of column indices into masks.

    Parameters
    ----------
    columns
        A row of indices for each panel. Negative entries are padding.
    n_features
        The number of columns in X.
    out
        An array to overwrite with the result, in place of a new one.

    Returns
    -------
    ndarray of bool
        Panels x features.
    """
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
    block = 512
    for row in range(len(masks)):
        out, size = columns[row], np.uintp(0)
        for start in range(0, masks.shape[1], block):
            bits, seen = masks[row, start : start + block].view(np.uint8), np.uint8(0)
            for offset in range(len(bits)):
                seen = np.uint8(seen | bits[offset])
            if seen:  # Most blocks of a small panel's mask are empty, and are skipped.
                for offset in range(len(bits)):
                    out[size] = start + offset
                    size += np.uintp(bits[offset])
        for j in range(np.intp(size), len(out)):
            out[j] = -1


def checked_panel(panel: Any, n_features: int) -> IntArray:
    """A stored `panel`, or a ValueError unless it lists distinct columns among `n_features`."""
    is_list = panel.ndim == 1 and len(panel) and panel.dtype.kind == "i"
    if (
        not is_list
        or len(set(panel)) < len(panel)
        or not 0 <= panel.min() <= panel.max() < n_features
    ):
        raise ValueError(f"a panel must list distinct columns among {n_features:,}")
    return np.asarray(panel)


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The columns to choose from, and the limits on a panel.

    Attributes
    ----------
    n_features
        The number of columns. If the encoding derives features, the columns are those.
    min_size, max_size
        The fewest and the most columns in a panel.
    include, exclude
        The columns that every panel holds, and those that none may hold.
    proposal
        The weight that the search's `Proposal` gives each column in `draw`,
        or None to draw them uniformly.
    names, mz
        Each column's label, and its m/z value. They are None unless X has labels, or is spectra.
    sources, measured
        With derived features, the columns of X that each is made from (padded with -1), and the
        space of X. Otherwise both are None.
    """

    n_features: int
    min_size: int
    max_size: int
    include: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    proposal: FloatArray | None = None
    names: Sequence[str] | None = field(default=None, repr=False)
    sources: IntArray | None = field(default=None, repr=False)
    measured: "SearchSpace | None" = field(default=None, repr=False)
    mz: FloatArray | None = field(default=None, repr=False)

    def columns_of(self, panel: IntArray) -> IntArray:
        """Find the columns of X that must be measured for a panel.

        Parameters
        ----------
        panel
            Columns of this space.

        Returns
        -------
        ndarray of int
            The panel itself, or the sources of its derived features.
        """
        return (
            panel
            if self.sources is None
            else np.setdiff1d(self.sources[panel], [-1]).astype(np.int32)
        )

    @cached_property
    def allowed(self) -> BoolArray:
        """For each column, whether a panel may hold it."""
        allowed = np.ones(self.n_features, bool)
        allowed[list(self.exclude)] = False
        return read_only(allowed)

    @cached_property
    def candidates(self) -> IntArray:
        """The allowed columns."""
        return read_only(np.flatnonzero(self.allowed).astype(np.int32))

    @cached_property
    def chances(self) -> FloatArray:
        """For each column, the chance that `draw` gives it."""
        weights = self.allowed * (1.0 if self.proposal is None else self.proposal.astype(float))
        weights = weights if weights.any() else self.allowed
        return read_only(weights / weights.sum())

    @cached_property
    def _wheel(self) -> tuple[Wheel, IntArray]:
        """A roulette wheel sorted by weight, so that the order of X's columns does not matter."""
        columns = np.arange(self.n_features, dtype=np.int32)
        if self.proposal is not None:
            columns = columns[np.argsort(-self.chances, kind="stable")]
        return Wheel(self.chances[columns]), columns

    def draw(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> IntArray:
        """Draw allowed columns with replacement, by the weights in `proposal`.

        Parameters
        ----------
        rng
            The random generator, usually `context.rng`.
        shape
            The shape of the result.

        Returns
        -------
        ndarray of int
            Column indices.
        """
        wheel, columns = self._wheel
        return columns[wheel.spin(rng, shape)]

    def admits(self, masks: BoolArray, sizes: IntArray) -> BoolArray:
        """Tell which masks are valid panels without repair.

        Parameters
        ----------
        masks, sizes
            Panels x columns, and the number of True values in each row.

        Returns
        -------
        ndarray of bool
            True for each valid mask.
        """
        sized = (self.min_size <= sizes) & (sizes <= self.max_size)
        whole = masks[:, list(self.include)].all(axis=1) & ~masks[:, list(self.exclude)].any(axis=1)
        return np.asarray(sized & whole)

    def repair(self, columns: IntArray, rng: np.random.Generator, ordered: bool = True) -> Panels:
        """Make each row a valid panel.

        Included columns are put first. Repeated, excluded and negative entries are dropped, and a
        panel that is too short is filled at random.

        Parameters
        ----------
        columns
            A row of column indices for each panel.
        rng
            The random generator, usually `context.rng`.
        ordered
            Whether a panel that is too long loses its last columns. Otherwise it loses random ones.

        Returns
        -------
        Panels
            The valid panels, with their columns in the order given.
        """
        if columns.size and columns.max() >= self.n_features:
            raise ValueError(f"column {columns.max()} does not exist: X has {self.n_features}")
        width = min(self.max_size, max(self.min_size, columns.shape[1] + len(self.include)))
        repaired = Panels(
            np.empty((len(columns), width), np.int32), np.empty(len(columns), np.int32)
        )
        _repair(
            np.require(columns, np.int32, ["C", "W"]),
            np.array(self.include, np.int32),
            self.allowed,
            self.candidates,
            self.min_size,
            ordered,
            np.uint64(rng.bit_generator.random_raw()),
            repaired.columns,
            repaired.sizes,
        )
        return repaired


@kernel(inline="always")
def _next_below(state: np.uint64, bound: int) -> tuple[np.uint64, int]:
    """A step of a linear congruential generator: handing numba a Generator costs far more."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, int(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel()
def _repair(
    columns: IntArray,
    include: IntArray,
    allowed: BoolArray,
    candidates: IntArray,
    min_size: int,
    ordered: bool,
    state: np.uint64,
    out: IntArray,
    sizes: IntArray,
) -> None:
    width, fixed = out.shape[1], len(include)
    # A column is skipped if this row already has it. Excluded and included columns always are.
    last_row_with = np.empty(len(allowed), np.int32)
    for column in range(len(allowed)):
        last_row_with[column] = -1 if allowed[column] else len(columns)
    for column in include:
        last_row_with[column] = len(columns)
    for row in range(len(columns)):
        for j in range(fixed):
            out[row, j] = include[j]
        size = fixed
        for j in range(columns.shape[1]):
            column = columns[row, j]
            if column < 0 or last_row_with[np.uintp(column)] >= row:
                continue
            last_row_with[np.uintp(column)] = row
            if size < width:
                out[row, np.uintp(size)] = column
            elif ordered:
                break
            else:  # Reservoir sampling keeps a uniform choice of the columns.
                state, slot = _next_below(state, size - fixed + 1)
                if fixed + slot < width:
                    out[row, fixed + slot] = column
            size += 1
        while size < min_size:
            state, slot = _next_below(state, len(candidates))
            if last_row_with[candidates[slot]] < row:
                last_row_with[candidates[slot]] = row
                out[row, size] = candidates[slot]
                size += 1
        sizes[row] = min(size, width)
        for j in range(size, width):
            out[row, j] = -1
