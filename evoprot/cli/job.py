"""What a run is to do, from its options or from the record of an earlier run."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from sklearn.pipeline import Pipeline

from ..config import RunRecord
from ..data.dataset import Dataset
from ..data.reading import read
from ..data.simulate import simulate
from ..errors import InputError
from ..preparation import STEPS, Step
from ..registry import installed
from ..search.estimator import PanelSearch
from . import terminal
from .output import past_results
from .settings import Options, estimate_of, features_of, search_of, steps_for


@dataclass(eq=False)
class Job:
    path: str | None  # None for simulated data
    reading: Options
    data: Dataset
    steps: list[Step]
    search: PanelSearch
    estimate: Options  # arguments of `assess`, and leave_one_batch_out
    notes: list[str] = field(default_factory=list)
    earlier: RunRecord | None = None

    @classmethod
    def of(
        cls, path: str | None, reading: Options, wishes: Options, preparing: Options, folds: Options
    ) -> Self:
        search = search_of(wishes)  # first, since a misspelt name is quicker to find than data
        data = _read(path, reading)
        steps, notes = steps_for(data, search, preparing, reading.get("ppm"))
        search.set_params(**features_of(wishes, data, steps))
        return cls(path, reading, data, steps, search, estimate_of(folds, data), notes)

    @classmethod
    def repeating(cls, file: Path, moved_to: str | None, reading: Options) -> Self:
        """The job of a run.json. `moved_to` and `reading` find its data if they have moved."""
        record = RunRecord.read(file / "run.json" if file.is_dir() else file)
        search, options = record.search(), record.options
        try:
            path, reading = moved_to or options["data"], options["reading"] | reading
            steps = [STEPS[step["class"]](**step["params"]) for step in options["preparation"]]
            estimate, notes = options["estimate"], options["notes"]
        except (LookupError, TypeError) as error:
            raise InputError(f"{file} is not the record of an 'evoprot run'.") from error
        data = _read(path, reading)
        record.check_data(data.X, data.y, _design(data))
        if changes := record.changed_versions():
            warnings.warn(f"The result may differ. {' '.join(changes)}", stacklevel=2)
        return cls(path, reading, data, steps, search, estimate, notes, record)

    def pipeline(self) -> Pipeline:
        """The whole procedure, which is fitted and assessed as one."""
        named = [(type(step).__name__.lower(), step) for step in self.steps]
        return Pipeline([*named, ("search", self.search)])

    def record(self, fitted: PanelSearch) -> RunRecord:
        """Steps are kept as they ran, so that new defaults change no repeat."""
        options = {
            "data": _absolute(self.path),
            "reading": {
                key: _absolute(value) if key == "samples" else value
                for key, value in self.reading.items()
            },
            "preparation": [
                {"class": type(step).__name__, "params": step.get_params()} for step in self.steps
            ],
            "estimate": self.estimate,
            "notes": self.notes,
        }
        data, readers = self.data, {one.name for one in installed().entries("reader")}
        used = [
            ("reader", name) for name in readers & set(data.notes.get("Format", "").split(", "))
        ]
        return RunRecord.of(fitted, data.X, data.y, _design(data), options=options, also_used=used)


def _design(data: Dataset) -> Any:
    """Groups and batches as one, since either decides the folds."""
    if data.batches is None:
        return data.groups
    return [data.batches, *([] if data.groups is None else [data.groups])]


def _absolute(path: str | None) -> str | None:
    """An accession, or a workbook's sheet, stays as it is."""
    return str(Path(path).resolve()) if path and Path(path).exists() else path


def _read(path: str | None, options: Options) -> Dataset:
    with terminal.reading():
        data = simulate() if path is None else read(path, **past_results(path, options))
    data.require_labels()
    return data
