"""The mutation that makes a search random."""

from evoprot import Context, Genomes, Mutation


class Resample(Mutation):
    """Replaces a genome by a fresh one. On every offspring, this is random search."""

    inherits = False

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        return context.encoding.sample_all(len(genomes), context)
