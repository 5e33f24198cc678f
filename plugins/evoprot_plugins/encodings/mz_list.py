"""Genomes that are lists of columns."""

from typing import Any

import numpy as np

from evoprot import Context, Count, Encoding, Genomes, Panels, SearchSpace


class MzList(Encoding):
    """A list of columns, such as m/z positions. A list that grows too long loses its tail.

    The first lists have lengths from `min_initial` to the cap, all alike.
    """

    genome = "indices"
    min_initial: Count = 5

    def encode_all(self, panels: Any, space: SearchSpace) -> Genomes:
        is_own = not self.overrides(Encoding, "decode") and isinstance(panels, np.ndarray)
        return np.array(panels, np.int32) if is_own else super().encode_all(panels, space)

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
