"""Crossover for lists of any length."""

import numpy as np

from evoprot import Context, Crossover, FloatArray, Genomes, kernel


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
    first: Genomes, second: Genomes, cuts: FloatArray, ones: Genomes, others: Genomes
) -> None:
    for row in range(len(first)):
        a = b = 0
        for j in range(first.shape[1]):
            a += first[row, j] >= 0
        for j in range(second.shape[1]):
            b += second[row, j] >= 0
        cut_a, cut_b = 1 + int(cuts[row, 0] * (a - 1)), 1 + int(cuts[row, 1] * (b - 1))
        head_a, head_b = np.uintp(min(cut_a, a)), np.uintp(min(cut_b, b))
        for j in range(head_a):
            ones[row, j] = first[row, j]
        for j in range(head_b):
            others[row, j] = second[row, j]
        for j in range(np.uintp(b) - head_b):
            ones[row, head_a + j] = second[row, head_b + j]
        for j in range(np.uintp(a) - head_a):
            others[row, head_b + j] = first[row, head_a + j]
