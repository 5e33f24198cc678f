"""Which panels are allowed. Size limits, `include` and `exclude` are enforced here alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import BoolArray, FloatArray, IntArray, read_only
from ..core.chance import Wheel
from ..core.compiling import kernel
from ..core.features import Features
from .panels import Panels


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The columns to choose from, and the limits on a panel.

    `proposal` weighs the columns in `draw`. Without it they are drawn alike. `names` are their
    labels, if X had any. If the encoding derives features, the columns are those: `sources` then
    has a row of X's columns for each, and `measured` is the space of X.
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

    def columns_of(self, panel: IntArray) -> IntArray:
        """The columns of X that must be measured for a panel."""
        return panel if self.sources is None else np.unique(self.sources[panel])

    @cached_property
    def mz(self) -> FloatArray | None:
        """The m/z of each column, if these are spectra. That of any other column is NaN."""
        return Features(self.n_features, self.names).mz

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
        """Columns lie on it by their weights, so a seed draws the same ones in any order."""
        columns = np.arange(self.n_features, dtype=np.int32)
        if self.proposal is not None:
            columns = columns[np.argsort(-self.chances, kind="stable")]
        return Wheel(self.chances[columns]), columns

    def draw(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> IntArray:
        """Random allowed columns, with replacement."""
        wheel, columns = self._wheel
        return columns[wheel.spin(rng, shape)]

    def admits(self, masks: BoolArray, sizes: IntArray) -> BoolArray:
        """Which masks are valid as they stand."""
        sized = (self.min_size <= sizes) & (sizes <= self.max_size)
        whole = masks[:, list(self.include)].all(axis=1) & ~masks[:, list(self.exclude)].any(axis=1)
        return np.asarray(sized & whole)

    def repair(self, columns: IntArray, rng: np.random.Generator, ordered: bool = True) -> Panels:
        """Make each row a valid panel, keeping its order.

        Included columns go first. Repeated, excluded and negative entries go. A short panel is
        filled at random, and a long one loses its tail or, if not `ordered`, random columns.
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
            else:  # reservoir sampling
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
