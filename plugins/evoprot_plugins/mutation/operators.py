"""The built-in mutations. Each changes all genomes of a generation at once, one in each row."""

import numpy as np

from evoprot import Context, Count, Mutation, Panels, Probability
from evoprot.evolve import masks_of
from evoprot.utils import Genomes, IntArray, coin_flips


class GeneMutation(Mutation):
    """The base of mutations that edit the selected columns, whether a list or a mask holds them."""

    genomes = ("indices", "mask")

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        """Return the mutants of lists of columns, which are padded with -1 and may be changed."""
        raise NotImplementedError

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        if context.encoding.genome == "indices":
            return self.edit(genomes.copy(), context)
        lists = self.edit(Panels.of_masks(genomes).columns, context)
        return masks_of(lists, context.space.n_features)


def _pick_genes(lists: IntArray, rate: float | None, rng: np.random.Generator) -> IntArray:
    """Return flat positions of genes: each with probability `rate`, or else one in each list."""
    if rate is not None:
        count = rng.binomial(lists.size, rate)
        positions = rng.choice(lists.size, count, replace=False, shuffle=False)
        return positions[lists.flat[positions] >= 0]
    genes = np.flatnonzero(lists >= 0)
    starts = np.searchsorted(genes, np.arange(len(lists) + 1) * lists.shape[1])
    sizes = np.diff(starts)
    picks: IntArray = starts[:-1] + (rng.random(len(lists)) * sizes).astype(np.intp)
    return np.asarray(genes[picks[sizes > 0]])


class ReplaceGene(GeneMutation):
    """Replaces genes by random columns.

    Parameters
    ----------
    rate : float or None
        The probability that a gene is replaced. With None, one gene of each genome is, or a list
        below `max_features` may gain one instead. Otherwise lists could only shrink, since they
        lose a gene whenever a column is drawn twice.
    """

    rate: Probability | None = None

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        if self.rate is None:
            # A list with room gets a placeholder at its end, which may be picked like any gene.
            has_room = (lists >= 0).sum(axis=1) < context.space.max_size
            lists = np.column_stack([lists, has_room.astype(lists.dtype) - 1])
        positions = _pick_genes(lists, self.rate, context.rng)
        if self.rate is None:
            lists[:, -1] = -1
        lists.flat[positions] = context.space.draw(context.rng, len(positions))
        return lists


class Shift(GeneMutation):
    """Moves genes to nearby columns, as along a peak of a spectrum.

    Parameters
    ----------
    distance : int
        The largest move, in columns.
    rate : float or None
        The probability that a gene moves. With None, one gene of each genome does.
    """

    distance: Count = 3
    rate: Probability | None = None

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        rng, space = context.rng, context.space
        positions = _pick_genes(lists, self.rate, rng)
        steps = rng.integers(-self.distance, self.distance, len(positions))
        steps += steps >= 0  # No step is zero.
        old = lists.flat[positions]
        new = np.clip(old + steps, 0, space.n_features - 1)
        lists.flat[positions] = np.where(space.allowed[new], new, old)
        return lists


class Resize(GeneMutation):
    """Adds a gene or drops one. The smallest allowed genomes grow, and the largest shrink.

    Parameters
    ----------
    grow : float
        The probability of adding a gene.
    """

    grow: Probability = 0.5

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        rng, space, sizes = context.rng, context.space, (lists >= 0).sum(axis=1)
        grows = (rng.random(len(lists)) < self.grow) | (sizes <= space.min_size)
        grows &= sizes < space.max_size
        positions = _pick_genes(lists, None, rng)
        lists.flat[positions[~grows[positions // lists.shape[1]]]] = -1
        return np.column_stack([lists, np.where(grows, space.draw(rng, len(lists)), -1)])


class BitFlip(Mutation):
    """Flips bits of a mask at random.

    Bits turn on as if the mask were at most twice as long as `max_features`. Otherwise, among
    thousands of features, mutation and repair would amount to a random restart.

    Parameters
    ----------
    rate : float
        The probability that a bit is flipped.
    """

    genomes = ("mask",)
    rate: Probability = 0.1

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        space, rng = context.space, context.rng
        if 2 * space.max_size >= len(space.candidates):
            flips = coin_flips(rng, np.full(len(genomes), self.rate), space.allowed)
            return np.logical_xor(flips, genomes, out=flips)
        rows, columns = np.divmod(np.flatnonzero(genomes), space.n_features)
        n_unset = np.maximum(2 * space.max_size - np.bincount(rows, minlength=len(genomes)), 0)
        gaining = np.repeat(np.arange(len(genomes)), rng.binomial(n_unset, self.rate))
        lost = rng.random(len(rows)) < self.rate
        mutants = genomes.copy()
        mutants[gaining, space.draw(rng, len(gaining))] = True
        mutants[rows[lost], columns[lost]] = False
        return mutants


class Resample(Mutation):
    """Replaces a genome by a random one. Applied to all offspring, this is random search."""

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        return context.encoding.sample_all(len(genomes), context)
