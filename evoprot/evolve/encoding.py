"""The contract of an encoding."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import FloatArray, Genomes, IntArray
from ..utils.errors import InputError
from .component import Component, FunctionComponent
from .context import Context
from .fitness import BaseFitness, Data
from .parameter_table import ParameterTable, as_bytes, row_of, table_of
from .space import Panels, SearchSpace


class Encoding(Component):
    """Says what a genome is, and which columns it stands for. Implement `sample` and `decode`.

    `genome` tells operators what they are given:

    - "indices": column indices, any number of them. In a population, rows are padded with -1.
      These need no `sample`, and no `decode` if they stand for themselves.
    - "mask": one bool for each column.
    - anything else: an array of a fixed length, with a meaning of the encoding's own.

    `defaults` names any fitness, selection, crossover or mutation that a search uses with it,
    unless it sets one. With `counts_features`, the limits on a panel's size count derived features,
    and not the columns that they are made from.
    """

    kind = "encoding"
    genome: ClassVar[str] = "vector"
    defaults: ClassVar[Mapping[str, str]] = {}
    counts_features: ClassVar[bool] = False

    def sample(self, context: Context) -> Any:
        """Draw a random genome.

        Parameters
        ----------
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        array-like
            A genome, with one dimension.
        """
        if self.overrides(Encoding, "sample_all"):
            return self.unstack(self.sample_all(1, context))[0]
        if self.genome != "indices":
            raise NotImplementedError('implement sample(self, context), or set genome = "indices"')
        space, rng = context.space, context.rng
        return space.draw(rng, int(rng.integers(space.min_size, space.max_size + 1)))

    def decode(self, genome: Genomes, space: SearchSpace) -> Any:
        """Find the columns that a genome stands for.

        Parameters
        ----------
        genome
            One genome, which must not be changed.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        array-like of int
            Column indices. The search repairs them into a valid panel.
        """
        if self.genome == "indices":
            return genome
        raise NotImplementedError("implement decode(self, genome, space)")

    def encode(self, panel: IntArray, space: SearchSpace) -> Any:
        """Write a panel as a genome, for `initial_panels` and for strategies that edit panels.

        Parameters
        ----------
        panel
            Column indices.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        array-like
            A genome that `decode` turns into this panel.
        """
        if self.genome == "indices" and not self.overrides(Encoding, "decode"):
            return panel
        raise InputError(f"The {self.label} cannot write a given panel: it has no encode().")

    def parameters(self, genome: Genomes) -> Mapping[str, Any]:
        """Optional: tell the fitness what else a genome says, such as a weight for each marker.

        The fitness gets it as `context.parameters`, to score and to build its model. Panels with
        the same columns and other parameters count as different.

        Parameters
        ----------
        genome
            One repaired genome, which must not be changed.

        Returns
        -------
        dict
            Numbers, text, arrays, or lists and dicts of those, under the same names for any genome.
        """
        if self.overrides(Encoding, "parameters_all"):
            return row_of(self.parameters_all(self.stack([genome])), 0)
        return {}

    def parameters_all(self, genomes: Genomes) -> ParameterTable:
        """Give the `parameters` of many genomes. Override it only for speed.

        Parameters
        ----------
        genomes
            One repaired genome a row.

        Returns
        -------
        dict
            For each name, an array with a row for each genome.
        """
        if not self.overrides(Encoding, "parameters"):
            return {}
        rows = [dict(self.parameters(genome)) for genome in self.unstack(genomes)]
        as_bytes(rows)  # This refuses what a checkpoint could not keep.
        return table_of(rows)

    @property
    def has_parameters(self) -> bool:
        """Whether its genomes say more than which columns a panel has."""
        return self.overrides(Encoding, "parameters") or self.overrides(Encoding, "parameters_all")

    def check_fitness(self, fitness: BaseFitness) -> None:
        """Optional: raise an `InputError` before the run, if `fitness` cannot score its genomes."""

    @property
    def is_direct(self) -> bool:
        """Whether a genome simply lists or masks its columns, and so can express any panel."""
        methods = ("decode", "express_all")
        return self.genome == "indices" and not any(
            self.overrides(Encoding, key) for key in methods
        )

    def encode_all(self, panels: Any, space: SearchSpace) -> Genomes:
        """Write many panels as genomes. Override it only for speed.

        Parameters
        ----------
        panels
            A row of column indices for each panel. Negative entries are padding.
        space
            The columns, and the limits on a panel.

        Returns
        -------
        ndarray
            One genome a row.
        """
        rows = map(np.asarray, panels)
        return self.stack([self.encode(row[row >= 0], space) for row in rows])

    def sample_all(self, count: int, context: Context) -> Genomes:
        """Draw many random genomes. Override it only for speed.

        Parameters
        ----------
        count
            How many to draw.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        ndarray
            One genome a row.
        """
        return self.stack([self.sample(context) for _ in range(count)])

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        """Decode and repair a whole population. Override it only for speed.

        Parameters
        ----------
        genomes
            One genome a row. They may be repaired in place.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        tuple of ndarray and Panels
            The genomes to keep, and their valid, sorted panels.
        """
        space = context.space
        if self.genome == "indices":
            # Without this, splicing could grow a list for ever, or empty it.
            any_columns = SearchSpace(space.n_features, 1, space.max_size)
            genomes = any_columns.repair(genomes, context.rng).columns
        decoded = Panels.of([self.decode(genome, space) for genome in self.unstack(genomes)])
        return genomes, space.repair(decoded.columns, context.rng).sorted()

    def sources(self, space: SearchSpace, data: Data) -> Any:
        """Optional: list features to derive from several columns, such as ratios.

        The search is then among these, and the fitness and the model see what `derive` makes.

        Parameters
        ----------
        space
            The columns, and the limits on a panel.
        data
            The `TrainingData`.

        Returns
        -------
        sequence, dict or None
            For each feature, a list of the columns that it is made from. The lists may differ in
            length, and a dict gives each a name.
        """
        return None

    def derive(self, values: FloatArray) -> FloatArray:
        """Compute the features that `sources` lists. No sample may affect another.

        Parameters
        ----------
        values
            Samples x features x sources, for features with the same number of sources.

        Returns
        -------
        ndarray
            Samples x features.
        """
        raise NotImplementedError("implement derive(self, values)")

    @property
    def ignores_level(self) -> bool:
        """Whether `derive` cancels a sample's overall level, so quality control can ignore it."""
        return False

    @property
    def formula(self) -> str:
        """`derive` in words that follow "It is". The assay sheet needs them to give a sum."""
        return ""

    def feature_name(self, sources: Sequence[str]) -> str:
        """Name a derived feature for tables.

        Parameters
        ----------
        sources
            The names of the columns that it is made from.

        Returns
        -------
        str
            Its name.
        """
        return f"{self.name}({', '.join(sources)})"

    def bytes_per_individual(self, space: SearchSpace) -> int:
        """Estimate the memory of one individual, so that too large a run is refused early.

        Parameters
        ----------
        space
            The columns, and the limits on a panel.

        Returns
        -------
        int
            The bytes of a genome and its panel.
        """
        return 8 * space.max_size

    def stack(self, genomes: Sequence[Any]) -> Genomes:
        """Pack single genomes into a population.

        Parameters
        ----------
        genomes
            A sequence of genomes.

        Returns
        -------
        ndarray
            One genome a row. Lists of indices are padded with -1.
        """
        if self.genome == "indices":
            return Panels.of(genomes).columns
        return np.array(genomes, bool if self.genome == "mask" else None)

    def unstack(self, genomes: Genomes) -> list[Genomes]:
        """Split a population into single genomes.

        Parameters
        ----------
        genomes
            One genome a row.

        Returns
        -------
        list of ndarray
            A copy of each genome, without padding.
        """
        return [row[row >= 0] if self.genome == "indices" else row.copy() for row in genomes]

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Encoding":
        return FunctionEncoding(function)


class FunctionEncoding(FunctionComponent, Encoding):
    called_with = ("genome", "space")
    genome = "indices"

    def decode(self, genome: Genomes, space: SearchSpace) -> Any:
        return self.function(genome, space)
