"""Everything that a run carries from one generation to the next."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import chain
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from .. import __version__
from .encoding import Encoding
from .parameters import Schema
from .population import Finding, Scored
from .records import COLUMNS, History
from .space import Panels, checked_panel

FINDINGS = ("hall", "by_size", "alternatives", "front")
SCORED = "$scored"  # This key marks a `Scored` within a component's state.


class _Finding(Schema):
    panel: np.ndarray
    score: FiniteFloat
    metrics: dict[str, float | bool | np.ndarray]
    generation: int
    seconds: FiniteFloat
    sources: np.ndarray | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)


class _State(Schema):
    seed: NonNegativeInt
    generator: dict[str, Any] | None
    generation: NonNegativeInt
    evaluations: NonNegativeInt
    failed: NonNegativeInt
    seconds: FiniteFloat
    history: Annotated[tuple[dict[str, float | dict[str, Any]], ...], Field(min_length=1)]
    hall: Annotated[list[_Finding], Field(min_length=1)]
    by_size: Annotated[list[_Finding], Field(min_length=1)]
    alternatives: list[_Finding] = Field(default_factory=list)
    front: list[_Finding] = Field(default_factory=list)
    states: dict[str, dict[Any, Any]] = Field(default_factory=dict)
    evoprot: str = ""
    strategy: str = ""


@dataclass(frozen=True)
class RunState:
    """A new one is made after each generation, so Ctrl-C never meets a half-changed one.

    `states` are copies of the components' own. `evoprot` is the version that gave the scores.
    `strategy` names the algorithm of a finished run. Files of earlier releases do not say it.
    """

    seed: int
    generator: Mapping[str, Any] | None = None
    generation: int = -1
    evaluations: int = 0
    failed: int = 0
    seconds: float = 0.0
    history: History = ()
    hall: tuple[Finding, ...] = ()
    by_size: Mapping[int, Finding] = field(default_factory=dict)
    alternatives: tuple[Finding, ...] = ()
    front: tuple[Finding, ...] = ()
    population: Scored | None = None
    states: Mapping[str, Any] = field(default_factory=dict)
    evoprot: str = __version__
    strategy: str = ""

    def to_data(self) -> dict[str, Any]:
        """The state as plain data and arrays, for a checkpoint or a saved search."""
        data = vars(self) | {"by_size": self.by_size.values()}
        return data | {
            **{key: list(map(asdict, data[key])) for key in FINDINGS},
            "population": self.population and scored_to_data(self.population),
            "states": copied(self.states, lambda scored: {SCORED: scored_to_data(scored)}),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], n_features: int) -> Self:
        """The records alone. Raises ValueError and the like if the data are damaged."""
        _State.model_validate(data)
        found: dict[str, Any] = {
            key: tuple(Finding(**stored) for stored in data.get(key, ())) for key in FINDINGS
        }
        for finding in chain.from_iterable(found.values()):
            checked_panel(finding.panel, n_features)
        if any(not row.keys() >= {*COLUMNS, "seconds"} for row in data["history"]):
            raise ValueError("a row of the history lacks a column")
        found["by_size"] = {len(finding.panel): finding for finding in found["by_size"]}
        plain = {own.name: data[own.name] for own in fields(cls) if own.name in data}
        return cls(**(plain | found | dict[str, Any](population=None, states={})))

    @classmethod
    def resumed(cls, data: dict[str, Any], encoding: Encoding, n_features: int) -> Self:
        """As `from_data`, for a run that goes on: compiled operators trust their genomes."""
        state = cls.from_data(data, n_features)
        np.random.default_rng().bit_generator.state = data["generator"]

        def scored_from(stored: dict[str, Any]) -> Scored:
            _check_genomes(genomes := stored["genomes"], encoding, n_features)
            if data["evoprot"] != __version__:  # The run will score them again.
                blank = {"score": np.full(len(genomes), np.nan)}
                panels = Panels.of([[0]] * len(genomes))
                panels = replace(panels, parameters=stored.get("parameters", {}))
                return Scored.of(genomes, panels, blank, True)
            return scored_from_data(stored, n_features)

        if not (population := scored_from(data["population"])):
            raise ValueError("its population is empty")
        return replace(state, population=population, states=copied(data["states"], scored_from))


def copied(value: Any, change: Callable[[Any], Any] = lambda scored: scored) -> Any:
    """What a checkpoint keeps of a component's state, with each `Scored` changed."""
    if isinstance(value, Scored):
        return change(value)
    if isinstance(value, Mapping) and SCORED in value:
        return change(value[SCORED])
    if isinstance(value, Mapping):
        return {key: copied(item, change) for key, item in value.items() if str(key)[:1] != "_"}
    if type(value) in (list, tuple):
        return type(value)(copied(item, change) for item in value)
    if isinstance(value, np.ndarray):
        return value.copy()
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return value
    raise TypeError(
        f"a checkpoint cannot keep the {type(value).__name__} in its `context.state`. Keep "
        "numbers, text, arrays, `Scored`, and lists and dicts of those"
    )


def scored_to_data(scored: Scored) -> dict[str, Any]:
    return {
        "genomes": scored.genomes,
        "columns": scored.panels.columns,
        "parameters": dict(scored.panels.parameters),
        "values": {"score": scored.scores, **scored.metrics},
        "objectives": scored.objectives,
        "maximize": scored.maximize,
    }


def scored_from_data(data: dict[str, Any], n_features: int) -> Scored:
    genomes, columns, values = data["genomes"], data["columns"], data["values"]
    parts = [columns, data["objectives"], *values.values()]
    is_sound = all(len(part) == len(genomes) and part.dtype.kind in "biuf" for part in parts)
    is_sound &= (columns.ndim, data["objectives"].ndim, values["score"].ndim) == (2, 2, 1)
    is_sound &= columns.dtype == np.int32 and columns.max(initial=0) < n_features
    parameters = data.get("parameters", {})
    is_sound &= all(column.shape[:1] == (len(genomes),) for column in parameters.values())
    if not is_sound or type(data["maximize"]) is not bool:
        raise ValueError("its population's scores and panels do not suit its genomes")
    panels = Panels(columns, (columns >= 0).sum(axis=1, dtype=np.int32), parameters)
    scored = Scored.of(genomes, panels, values, data["maximize"])
    return replace(scored, objectives=data["objectives"])


def _check_genomes(genomes: Any, encoding: Encoding, n_features: int) -> None:
    is_mask = genomes.dtype == bool and genomes.shape[1:] == (n_features,)
    is_sound = genomes.ndim == 2 and genomes.shape[1] > 0
    if encoding.genome == "indices" and not is_mask:
        is_sound &= genomes.dtype.kind in "iu" and genomes.max(initial=0) < n_features
    if not is_sound or (encoding.genome == "mask" and not is_mask):
        raise ValueError("its population does not suit the encoding")
