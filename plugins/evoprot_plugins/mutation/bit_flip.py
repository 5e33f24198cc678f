"""Mutation of masks."""

import numpy as np

from evoprot import Context, Genomes, Mutation, Probability, coin_flips


class BitFlip(Mutation):
    """Flips each bit with the chance `rate`.

    Under a cap, bits turn on as if the mask were only twice as long as the cap. Otherwise, among
    thousands of features, mutation and repair would amount to a random restart.
    """

    genomes = ("mask",)
    rate: Probability = 0.1

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        space, rng, count = context.space, context.rng, len(context.space.candidates)
        if 2 * space.max_size >= count:
            flips = coin_flips(rng, np.full(len(genomes), self.rate), space.allowed)
            return np.logical_xor(flips, genomes, out=flips)
        rows, columns = np.divmod(np.flatnonzero(genomes), space.n_features)
        idle = np.maximum(2 * space.max_size - np.bincount(rows, minlength=len(genomes)), 0)
        gaining = np.repeat(np.arange(len(genomes)), rng.binomial(idle, self.rate))
        lost = rng.random(len(rows)) < self.rate
        mutants = genomes.copy()
        mutants[gaining, space.draw(rng, len(gaining))] = True
        mutants[rows[lost], columns[lost]] = False
        return mutants
