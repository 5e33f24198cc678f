"""The built-in crossovers. Each crosses all pairs of a generation at once, a pair in each row."""

import numpy as np

from evoprot import Context, Crossover, Probability, kernel
from evoprot.utils import BoolArray, FloatArray, Genomes, IntArray, coin_flips

# Masks are crossed in blocks of this many bits, so that the temporary arrays stay in the cache.
BITS_PER_BLOCK = 2**18


class Exchange(Crossover):
    """The base of crossovers in which two parents exchange the genes at some positions."""

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        """Mark the positions that each pair swaps, given the length of its shorter parent."""
        raise NotImplementedError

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
        """Swap bits by exclusive or, which is many times faster than `np.where`."""
        children = np.empty((2, *first.shape), bool)
        step = max(BITS_PER_BLOCK // first.shape[1], 1)
        for start in range(0, max(len(first), 1), step):
            rows = slice(start, start + step)
            swap = self.positions(lengths[rows], first.shape[1], rng)
            swap &= first[rows] ^ second[rows]
            np.bitwise_xor(first[rows], swap, out=children[0, rows])
            np.bitwise_xor(second[rows], swap, out=children[1, rows])
        return children[0], children[1]


class OnePoint(Exchange):
    """Cuts both parents at one point, and swaps the tails."""

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        return _tails(rng.integers(1, np.maximum(lengths, 2)), width)


class TwoPoint(Exchange):
    """Cuts both parents at two points, and swaps what lies between."""

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        n_points = np.maximum(lengths, 2)
        first_cut = rng.integers(n_points)
        second_cut = (first_cut + rng.integers(1, n_points)) % n_points
        return _tails(first_cut + 1, width) ^ _tails(second_cut + 1, width)


def _tails(cuts: IntArray, width: int) -> BoolArray:
    """Mark the positions of each row from its cut onwards."""
    return np.arange(width, dtype=np.int32) >= cuts.astype(np.int32)[:, None]


class Uniform(Exchange):
    """Swaps each position at random. Both children keep the genes that the parents share.

    Parameters
    ----------
    rate : float
        The probability that a position is swapped.
    """

    rate: Probability = 0.5

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        if context.encoding.genome == "indices":
            second = _align_shared_genes(second, first, context.space.n_features)
        return super().cross_all(first, second, context)

    def positions(self, lengths: IntArray, width: int, rng: np.random.Generator) -> BoolArray:
        return coin_flips(rng, np.full(len(lengths), self.rate), np.ones(width))


@kernel()
def _align_shared_genes(lists: Genomes, partners: Genomes, n_features: int) -> Genomes:
    """Reorder each list so that a gene which its partner also has is in the same position."""
    aligned, position = lists.copy(), np.full(n_features, -1, np.int32)
    for row in range(len(lists)):
        genes = aligned[row]
        for j in range(len(genes)):
            if genes[j] >= 0:
                position[genes[j]] = j
        for j in range(len(genes)):
            gene = partners[row, j]
            old = position[gene] if gene >= 0 else -1
            # `position` is not cleared between rows, so an entry may be out of date.
            if old >= 0 and genes[old] == gene:
                genes[old], genes[j] = genes[j], gene
                position[gene] = j
                if genes[old] >= 0:
                    position[genes[old]] = old
    return aligned


class Mixed(Crossover):
    """Crosses each pair by one of `one_point`, `two_point` and `uniform`, chosen at random."""

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        choice = context.rng.integers(3, size=len(first))
        sons, daughters = np.empty_like(first), np.empty_like(second)
        for number, crossover in enumerate((OnePoint(), TwoPoint(), Uniform())):
            rows = choice == number
            sons[rows], daughters[rows] = crossover.cross_all(first[rows], second[rows], context)
        return sons, daughters


class CutSplice(Crossover):
    """Cuts each parent at its own point between two genes, and swaps the tails."""

    genomes = ("indices",)

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        children = np.full((2, len(first), first.shape[1] + second.shape[1]), -1, np.int32)
        _splice(first, second, context.rng.random((len(first), 2)), children[0], children[1])
        return children[0], children[1]


@kernel()
def _splice(
    first: Genomes, second: Genomes, cuts: FloatArray, sons: Genomes, daughters: Genomes
) -> None:
    """Fill in the children. `cuts` gives each cut as a fraction of its parent's length."""
    for row in range(len(first)):
        size_a = size_b = 0
        for j in range(first.shape[1]):
            size_a += first[row, j] >= 0
        for j in range(second.shape[1]):
            size_b += second[row, j] >= 0
        # Unsigned indices spare numba its check for negative ones.
        head_a = np.uintp(min(1 + int(cuts[row, 0] * (size_a - 1)), size_a))
        head_b = np.uintp(min(1 + int(cuts[row, 1] * (size_b - 1)), size_b))
        for j in range(head_a):
            sons[row, j] = first[row, j]
        for j in range(head_b):
            daughters[row, j] = second[row, j]
        for j in range(np.uintp(size_b) - head_b):
            sons[row, head_a + j] = second[row, head_b + j]
        for j in range(np.uintp(size_a) - head_a):
            daughters[row, head_b + j] = first[row, head_a + j]
