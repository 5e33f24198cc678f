"""Encodings whose genes are columns of X: a list of them, or a mask over them."""

from typing import Any

import numpy as np

from evoprot import Context, Count, Encoding, Panels, Probability, SearchSpace
from evoprot.evolve import masks_of
from evoprot.utils import Genomes, IntArray, coin_flips

# The first masks hold at most this fraction of `max_features` on average, so most need no repair.
INITIAL_FILL = 0.75


class MzList(Encoding):
    """A list of columns, such as m/z positions. A list longer than `max_features` loses its tail.

    Parameters
    ----------
    min_initial : int
        The lengths of the first lists are drawn uniformly between this and `max_features`.
    """

    genome = "indices"
    min_initial: Count = 5

    @property
    def is_direct(self) -> bool:
        return not (self.overrides(MzList, "decode") or self.overrides(MzList, "express_all"))

    def encode_all(self, panels: Any, space: SearchSpace) -> Genomes:
        if isinstance(panels, np.ndarray) and not self.overrides(Encoding, "decode"):
            return np.array(panels, np.int32)
        return super().encode_all(panels, space)

    def sample_all(self, count: int, context: Context) -> Genomes:
        space, rng = context.space, context.rng
        shortest = min(max(self.min_initial, space.min_size), space.max_size)
        lengths = rng.integers(shortest, space.max_size, (count, 1), endpoint=True)
        genomes = space.draw(rng, (count, space.max_size))
        genomes[np.arange(space.max_size) >= lengths] = -1
        return genomes

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        repaired = context.space.repair(genomes, context.rng)
        return repaired.columns, repaired.sorted()


class BinaryMask(Encoding):
    """One bit for each feature. A mask that exceeds `max_features` loses random features.

    Parameters
    ----------
    density : float
        The probability that a bit is set in the first generation. It is lowered where the masks
        would exceed `max_features`.
    """

    genome = "mask"
    density: Probability = 0.5

    @property
    def is_direct(self) -> bool:
        return not any(self.overrides(BinaryMask, key) for key in ("decode", "express_all"))

    def decode(self, genome: Genomes, space: SearchSpace) -> IntArray:
        return np.flatnonzero(genome)

    def encode(self, panel: IntArray, space: SearchSpace) -> Genomes:
        return np.isin(np.arange(space.n_features), panel)

    def sample_all(self, count: int, context: Context) -> Genomes:
        space = context.space
        size = self.density * len(space.candidates)
        if space.max_size < len(space.candidates):
            size = min(size, INITIAL_FILL * space.max_size)
        return coin_flips(context.rng, np.full(count, size), space.chances)

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        space, panels = context.space, Panels.of_masks(genomes)
        if space.admits(genomes, panels.sizes).all():
            return genomes, panels
        panels = space.repair(panels.columns, context.rng, ordered=False).sorted()
        return masks_of(panels.columns, space.n_features, out=genomes), panels

    def bytes_per_individual(self, space: SearchSpace) -> int:
        return space.n_features + min(4 * space.max_size, space.n_features)
