"""The record of an `evoprot run`, and doing that run again from it."""

import inspect
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from ..cohort.cohort import table_of
from ..data.dataset import Dataset
from ..evolve.parameters import Schema
from ..formats.values import decode, encode
from ..plugin.registry import installed
from ..reading.read import read
from ..search.base import BaseSearch
from ..search.record import RunRecord, warn_of_versions
from ..search.settings import component
from ..utils.errors import InputError
from .analysis_result import Analysis
from .assessment import assess


class _StepOptions(Schema):
    name: str
    params: dict[str, Any]


class _Options(Schema):
    data: str | dict[str, dict[str, Any]] | None
    reading: dict[str, Any]
    preparation: list[_StepOptions]
    estimate: dict[str, Any]
    notes: list[str]


def record_of(analysis: Analysis) -> RunRecord:
    """Make the record from which an analysis can be repeated.

    Steps are kept as they ran, so that new defaults change no repeat.
    """
    data, steps = analysis.data, analysis.predictor.steps
    options = {
        "data": data.origin.path,
        "reading": dict(data.origin.options),
        "preparation": [
            {"name": step.name, "params": step.get_params(deep=False)} for step in steps
        ],
        "estimate": encode(analysis.estimate),
        "notes": list(analysis.notes),
    }
    parts = [
        *(("reader", name) for name in data.origin.readers),
        *(("step", step.name) for step in steps),
    ]
    used = [
        (kind, name)
        for kind, name in parts
        if name in (entry.name for entry in installed().entries(kind))
    ]
    return RunRecord.of(
        analysis.search,
        data.X,
        data.y,
        _design(data, analysis.search),
        options=options,
        also_used=used,
    )


@dataclass(frozen=True)
class Repeat:
    """An earlier analysis, to be done again."""

    record: RunRecord

    @classmethod
    def read(cls, file: Path) -> Self:
        """Read the record of an `evoprot run`, given its folder or its `run.json`."""
        record = RunRecord.read(file / "run.json" if file.is_dir() else file)
        try:
            options = _Options.model_validate(record.options)
            inspect.signature(read).bind(options.data, **options.reading)
            estimate = options.estimate.keys() - {"leave_one_batch_out", "independent"}
            inspect.signature(assess).bind_partial(**dict.fromkeys(estimate))
            cls(record).arguments()
        except (TypeError, ValidationError) as error:
            raise InputError(f"{file} is not the record of an 'evoprot run'.") from error
        return cls(record)

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `analyse` that the run had."""
        steps = [
            component("step", step["name"], **step["params"])
            for step in self.record.options["preparation"]
        ]
        estimate = decode(self.record.options["estimate"])
        return {"search": self.record.search(), "preparation": steps, **estimate}

    def check_data(self, data: Dataset) -> None:
        """Refuse data that are not the run's, and warn if the software's versions differ."""
        self.record.check_data(data.X, data.y, _design(data, self.record.search()))
        warn_of_versions(self.record)

    def check_result(self, analysis: Analysis) -> None:
        """Give the repeat the run's notes, and warn if its result differs."""
        analysis.notes = list(dict.fromkeys([*self.record.options["notes"], *analysis.notes]))
        if record_of(analysis).outcome != self.record.outcome:
            warnings.warn(
                "This repeat differs from its run. Other versions, or a rule that stops by the "
                "clock, can cause that.",
                stacklevel=2,
            )


def _design(data: Dataset, search: BaseSearch) -> Any:
    """Collect the groups, batches and covariates for the record, since each affects the result."""
    added = table_of(data, search.covariates).iloc[:, data.X.shape[1] :]
    others = [part for part in (data.batches, *(added[name] for name in added)) if part is not None]
    return [*others, *([] if data.groups is None else [data.groups])] if others else data.groups
