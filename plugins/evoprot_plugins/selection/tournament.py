"""Tournament selection."""

import numpy as np

from evoprot import Context, Count, FloatArray, IntArray, Selection


class Tournament(Selection):
    """Each parent is the best of `size` individuals, drawn with replacement."""

    size: Count = 2

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        entrants = context.rng.integers(len(merit), size=(count, self.size))
        return np.asarray(entrants[np.arange(count), merit[entrants].argmax(axis=1)])
