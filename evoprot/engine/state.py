"""Everything that a run carries from one generation to the next."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from ..contracts.context import Finding, Population
from ..contracts.encoding import Encoding
from ..core.arrays import Genomes
from ..formats.documents import Schema
from ..formats.predictor import checked_panel
from .records import COLUMNS, History


class _Finding(Schema):
    panel: np.ndarray
    score: FiniteFloat
    metrics: dict[str, float | bool]
    generation: int
    seconds: FiniteFloat


class _State(Schema):
    seed: NonNegativeInt
    generator: dict[str, Any] | None
    generation: NonNegativeInt
    evaluations: NonNegativeInt
    failed: NonNegativeInt
    seconds: FiniteFloat
    history: Annotated[tuple[dict[str, float], ...], Field(min_length=1)]
    hall: Annotated[list[_Finding], Field(min_length=1)]
    by_size: Annotated[list[_Finding], Field(min_length=1)]


@dataclass(frozen=True)
class RunState:
    """A new one is made after each generation, so Ctrl-C never meets a half-changed one."""

    seed: int
    generator: Mapping[str, Any] | None = None
    generation: int = -1
    evaluations: int = 0
    failed: int = 0
    seconds: float = 0.0
    history: History = ()
    hall: tuple[Finding, ...] = ()
    by_size: Mapping[int, Finding] = field(default_factory=dict)
    population: Population | None = None
    genomes: Genomes | None = None

    def to_data(self) -> dict[str, Any]:
        return vars(self) | {
            "hall": [asdict(finding) for finding in self.hall],
            "by_size": [asdict(finding) for finding in self.by_size.values()],
            "population": self.population and asdict(self.population),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], n_features: int) -> Self:
        """Raises ValueError and the like if the data are damaged."""
        _State.model_validate(data)
        for one in (*data["hall"], *data["by_size"]):
            checked_panel(one["panel"], n_features)
        if any(not row.keys() >= {*COLUMNS, "seconds"} for row in data["history"]):
            raise ValueError("a row of the history lacks a column")
        rebuilt: dict[str, Any] = {
            "hall": tuple(Finding(**one) for one in data["hall"]),
            "by_size": {len(one["panel"]): Finding(**one) for one in data["by_size"]},
            "population": data["population"] and Population(**data["population"]),
        }
        return cls(**(data | rebuilt))

    @classmethod
    def resumed(cls, data: dict[str, Any], encoding: Encoding, n_features: int) -> Self:
        """As `from_data`, for a run that goes on: compiled operators trust their genomes."""
        state = cls.from_data(data, n_features)
        np.random.default_rng().bit_generator.state = data["generator"]
        genomes, population = data["genomes"], data["population"]
        parts = [population[key] for key in ("scores", "sizes", "keys")]
        is_sound = genomes.ndim == 2 and genomes.size > 0 and type(population["maximize"]) is bool
        is_sound &= all(one.shape == genomes.shape[:1] and one.dtype.kind in "iuf" for one in parts)
        if encoding.genome == "indices":
            is_sound &= genomes.dtype.kind in "iu" and genomes.max() < n_features
        elif encoding.genome == "mask":
            is_sound &= genomes.dtype == bool and genomes.shape[1:] == (n_features,)
        if not is_sound:
            raise ValueError("its population does not suit the encoding")
        return state
