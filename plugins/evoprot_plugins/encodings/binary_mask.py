"""Genomes with one bit for each column."""

import numpy as np

from evoprot import (
    Context,
    Encoding,
    Genomes,
    IntArray,
    Panels,
    Probability,
    SearchSpace,
    coin_flips,
    masks_of,
)

# Under a cap, the first masks hold this share of it on average.
SHARE_OF_CAP = 0.75


class BinaryMask(Encoding):
    """One bit for each feature. A mask over the cap loses random features.

    Each first bit is on with the chance `density`, or less where that would break the cap.
    """

    genome = "mask"
    density: Probability = 0.5

    def decode(self, genome: Genomes, space: SearchSpace) -> IntArray:
        return np.flatnonzero(genome)

    def encode(self, panel: IntArray, space: SearchSpace) -> Genomes:
        return np.isin(np.arange(space.n_features), panel)

    def sample_all(self, count: int, context: Context) -> Genomes:
        space = context.space
        size = self.density * len(space.candidates)
        if space.max_size < len(space.candidates):
            size = min(size, SHARE_OF_CAP * space.max_size)
        return coin_flips(context.rng, np.full(count, size), space.chances)

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        space, panels = context.space, Panels.of_masks(genomes)
        if space.admits(genomes, panels.sizes).all():
            return genomes, panels
        panels = space.repair(panels.columns, context.rng, ordered=False).sorted()
        return masks_of(panels.columns, space.n_features, out=genomes), panels

    def bytes_per_individual(self, space: SearchSpace) -> int:
        return space.n_features + min(4 * space.max_size, space.n_features)
