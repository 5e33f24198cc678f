"""Genomes that are lists of columns."""

import numpy as np

from evoprot import Context, Count, Encoding, Genomes, IntArray, Panels, SearchSpace


class MzList(Encoding):
    """A list of columns, such as m/z positions. A list that grows too long loses its tail.

    The first lists have lengths from `min_initial` to the cap, all alike.
    """

    genome = "indices"
    min_initial: Count = 5

    def decode(self, genome: Genomes, space: SearchSpace) -> IntArray:
        return genome

    def encode(self, panel: IntArray, space: SearchSpace) -> Genomes:
        return panel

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
