"""Mutations that act on the chosen columns, whether a list or a mask holds them."""

import numpy as np

from evoprot import Context, Count, Genomes, IntArray, Mutation, Panels, Probability, masks_of


class GeneMutation(Mutation):
    genomes = ("indices", "mask")

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        if context.encoding.genome == "indices":
            return self.edit(genomes.copy(), context)
        lists = self.edit(Panels.of_masks(genomes).columns, context)
        return masks_of(lists, context.space.n_features)

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        """Change padded lists of columns, in place if that is handy."""
        raise NotImplementedError


def _one_gene_each(lists: IntArray, rng: np.random.Generator) -> IntArray:
    """The flat position of a random gene of each list, wherever its padding lies."""
    genes = np.flatnonzero(lists >= 0)
    starts = np.searchsorted(genes, np.arange(len(lists) + 1) * lists.shape[1])
    sizes = np.diff(starts)
    picks: IntArray = starts[:-1] + (rng.random(len(lists)) * sizes).astype(np.intp)
    return np.asarray(genes[picks[sizes > 0]])


def _genes_to_change(lists: IntArray, rate: float | None, rng: np.random.Generator) -> IntArray:
    if rate is None:
        return _one_gene_each(lists, rng)
    places = rng.choice(lists.size, rng.binomial(lists.size, rate), replace=False, shuffle=False)
    return places[lists.flat[places] >= 0]


class ReplaceGene(GeneMutation):
    """Replaces genes by any other column: each with the chance `rate`, or by default just one.

    That one may also be a new gene at the end of a list below the cap. Otherwise the lists, which
    lose a gene with each repeat, could only shrink.
    """

    rate: Probability | None = None

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        if self.rate is None:
            has_room = (lists >= 0).sum(axis=1) < context.space.max_size
            lists = np.column_stack([lists, has_room.astype(lists.dtype) - 1])
            places = _one_gene_each(lists, context.rng)
            lists[:, -1] = -1
        else:
            places = _genes_to_change(lists, self.rate, context.rng)
        lists.flat[places] = context.space.draw(context.rng, len(places))
        return lists


class Shift(GeneMutation):
    """Moves genes by up to `distance` columns, as along a peak.

    Each gene moves with the chance `rate`, or by default just one.
    """

    distance: Count = 3
    rate: Probability | None = None

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        rng, space = context.rng, context.space
        places = _genes_to_change(lists, self.rate, rng)
        steps = rng.integers(-self.distance, self.distance, len(places))
        steps += steps >= 0
        old = lists.flat[places]
        new = np.clip(old + steps, 0, space.n_features - 1)
        lists.flat[places] = np.where(space.allowed[new], new, old)
        return lists


class Resize(GeneMutation):
    """Adds a gene with the chance `grow`, else drops one. At a size limit it turns back."""

    grow: Probability = 0.5

    def edit(self, lists: IntArray, context: Context) -> IntArray:
        rng, space, sizes = context.rng, context.space, (lists >= 0).sum(axis=1)
        grows = (rng.random(len(lists)) < self.grow) | (sizes <= space.min_size)
        grows &= sizes < space.max_size
        places = _one_gene_each(lists, rng)
        lists.flat[places[~grows[places // lists.shape[1]]]] = -1
        return np.column_stack([lists, np.where(grows, space.draw(rng, len(lists)), -1)])
