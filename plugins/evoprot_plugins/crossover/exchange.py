"""Crossovers in which two parents exchange the genes at some positions."""

import numpy as np

from evoprot import (
    BoolArray,
    Context,
    Crossover,
    Genomes,
    IntArray,
    Probability,
    coin_flips,
    kernel,
)

BITS_PER_BLOCK = 2**18


class Exchange(Crossover):
    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        lengths = np.full(len(first), first.shape[1])
        if context.encoding.genome == "indices":
            lengths = np.minimum((first >= 0).sum(axis=1), (second >= 0).sum(axis=1))
        if first.dtype == bool:
            return self._cross_masks(first, second, lengths, context.rng)
        swap = self.positions(lengths, first.shape[1], context.rng)
        return np.where(swap, second, first), np.where(swap, first, second)

    def _cross_masks(
        self, first: Genomes, second: Genomes, lengths: IntArray, rng: np.random.Generator
    ) -> tuple[Genomes, Genomes]:
        """Many times quicker than np.where, and in blocks whose temporaries stay in the cache."""
        ones, others = np.empty((2, *first.shape), bool)
        step = max(BITS_PER_BLOCK // first.shape[1], 1)
        for start in range(0, max(len(first), 1), step):
            rows = slice(start, start + step)
            swap = self.positions(lengths[rows], first.shape[1], rng)
            swap &= first[rows] ^ second[rows]
            np.bitwise_xor(first[rows], swap, out=ones[rows])
            np.bitwise_xor(second[rows], swap, out=others[rows])
        return ones, others

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        """Where each pair swaps. `lengths` is that of each pair's shorter parent."""
        raise NotImplementedError


def _from_cut(cuts: IntArray, width: int) -> BoolArray:
    return np.arange(width, dtype=np.int32) >= cuts.astype(np.int32)[:, None]


class OnePoint(Exchange):
    """Cuts both parents at one point, and swaps the tails."""

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        return _from_cut(rng.integers(1, np.maximum(lengths, 2)), width)


class TwoPoint(Exchange):
    """Cuts both parents at two points, and swaps what lies between."""

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        places = np.maximum(lengths, 2)
        one = rng.integers(places)
        other = (one + rng.integers(1, places)) % places
        return _from_cut(one + 1, width) ^ _from_cut(other + 1, width)


class Uniform(Exchange):
    """Swaps each position with the chance `rate`. Both children keep what the parents share."""

    rate: Probability = 0.5

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        if context.encoding.genome == "indices":
            second = _aligned(second, first, context.space.n_features)
        return super().cross_all(first, second, context)

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        return coin_flips(rng, np.full(len(lengths), self.rate), np.ones(width))


@kernel()
def _aligned(lists: Genomes, guides: Genomes, n_features: int) -> Genomes:
    """Each list with the genes that it shares with its guide moved to their place there."""
    aligned, place = lists.copy(), np.full(n_features, -1, np.int32)
    for row in range(len(lists)):
        genes = aligned[row]
        for j in range(len(genes)):
            if genes[j] >= 0:
                place[genes[j]] = j
        for j in range(len(genes)):
            gene = guides[row, j]
            old = place[gene] if gene >= 0 else -1
            if old >= 0 and genes[old] == gene:  # else the place is from an earlier row
                genes[old], genes[j] = genes[j], gene
                place[gene] = j
                if genes[old] >= 0:
                    place[genes[old]] = old
    return aligned


class Mixed(Crossover):
    """Crosses each pair by one of `one_point`, `two_point` and `uniform`, chosen at random."""

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        choice = context.rng.integers(3, size=len(first))
        ones, others = np.empty_like(first), np.empty_like(second)
        for number, crossover in enumerate((OnePoint(), TwoPoint(), Uniform())):
            rows = choice == number
            ones[rows], others[rows] = crossover.cross_all(first[rows], second[rows], context)
        return ones, others
