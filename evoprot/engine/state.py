"""Everything that a run carries from one generation to the next."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from ..arrays import Genomes
from ..contracts.context import Finding, Population
from .records import History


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
    def from_data(cls, data: dict[str, Any]) -> Self:
        rebuilt: dict[str, Any] = {
            "hall": tuple(Finding(**one) for one in data["hall"]),
            "by_size": {len(one["panel"]): Finding(**one) for one in data["by_size"]},
            "population": data["population"] and Population(**data["population"]),
        }
        return cls(**(data | rebuilt))
