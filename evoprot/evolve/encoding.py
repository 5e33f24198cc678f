"""The contract of an encoding."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import FloatArray, Genomes, IntArray
from ..utils.errors import InputError
from .component import Component, FunctionComponent
from .context import Context
from .fitness import Data
from .space import Panels, SearchSpace


class Encoding(Component):
    """Says what a genome is, and which columns it stands for. Implement `sample` and `decode`.

    `genome` tells operators what they are given:

    - "indices": column indices, any number of them. In a population, rows are padded with -1.
      These need no `sample`, and no `decode` if they stand for themselves.
    - "mask": one bool for each column.
    - anything else: an array of a fixed length, with a meaning of the encoding's own.
    """

    kind = "encoding"
    genome: ClassVar[str] = "vector"

    def sample(self, context: Context) -> Any:
        """A random genome."""
        if self.overrides(Encoding, "sample_all"):
            return self.unstack(self.sample_all(1, context))[0]
        if self.genome != "indices":
            raise NotImplementedError('implement sample(self, context), or set genome = "indices"')
        space, rng = context.space, context.rng
        return space.draw(rng, int(rng.integers(space.min_size, space.max_size + 1)))

    def decode(self, genome: Genomes, space: SearchSpace) -> Any:
        """The columns that a genome stands for. The engine makes a valid panel of them."""
        if self.genome == "indices":
            return genome
        raise NotImplementedError("implement decode(self, genome, space)")

    def encode(self, panel: IntArray, space: SearchSpace) -> Any:
        """A genome for a panel. Needed for `initial_panels`, and by strategies that edit panels."""
        if self.genome == "indices" and not self.overrides(Encoding, "decode"):
            return panel
        raise InputError(f"The {self.label} cannot write a given panel: it has no encode().")

    def encode_all(self, panels: Any, space: SearchSpace) -> Genomes:
        """A genome for each row of columns. Negative entries are padding."""
        rows = map(np.asarray, panels)
        return self.stack([self.encode(row[row >= 0], space) for row in rows])

    def sample_all(self, count: int, context: Context) -> Genomes:
        """`count` random genomes, one a row."""
        return self.stack([self.sample(context) for _ in range(count)])

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        """The genomes to keep, which may be repaired in place, and their valid, sorted panels."""
        space = context.space
        if self.genome == "indices":
            # Without this, splicing could grow a list for ever, or empty it.
            any_columns = SearchSpace(space.n_features, 1, space.max_size)
            genomes = any_columns.repair(genomes, context.rng).columns
        decoded = Panels.of([self.decode(genome, space) for genome in self.unstack(genomes)])
        return genomes, space.repair(decoded.columns, context.rng).sorted()

    def sources(self, space: SearchSpace, data: Data) -> Any:
        """Optional: the features to derive, each as a row of the columns that it is made from.

        The search is then among these, and the fitness and the model see what `derive` makes.
        """
        return None

    def derive(self, values: FloatArray) -> FloatArray:
        """Samples x features, from samples x features x sources. No sample may affect another."""
        raise NotImplementedError("implement derive(self, values)")

    @property
    def ignores_level(self) -> bool:
        """Whether `derive` cancels a sample's overall level, so that it is no reason for doubt."""
        return False

    @property
    def formula(self) -> str:
        """`derive` in words that follow "It is". Without them the assay sheet has no sum."""
        return ""

    def feature_name(self, sources: Sequence[str]) -> str:
        """How tables name a derived feature."""
        return f"{self.name}({', '.join(sources)})"

    def bytes_per_individual(self, space: SearchSpace) -> int:
        """About how much memory a genome and its panel take."""
        return 8 * space.max_size

    def stack(self, genomes: Sequence[Any]) -> Genomes:
        """Single genomes as a population."""
        if self.genome == "indices":
            return Panels.of(genomes).columns
        return np.array(genomes, bool if self.genome == "mask" else None)

    def unstack(self, genomes: Genomes) -> list[Genomes]:
        """A population as single genomes, each a copy."""
        return [row[row >= 0] if self.genome == "indices" else row.copy() for row in genomes]

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Encoding":
        return FunctionEncoding(function)


class FunctionEncoding(FunctionComponent, Encoding):
    called_with = ("genome", "space")
    genome = "indices"

    def decode(self, genome: Genomes, space: SearchSpace) -> Any:
        return self.function(genome, space)
