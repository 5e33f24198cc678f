"""What a run is to do, from its options or from the record of an earlier run."""

import tomllib
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from sklearn.pipeline import Pipeline

from ..assessment.folds import REPEATS
from ..assessment.noise import NOISE_BELOW, noise_region
from ..config import RunRecord, from_config, read_toml
from ..config.values import decode
from ..data.dataset import Dataset
from ..data.reading import read
from ..data.simulate import simulate
from ..errors import InputError
from ..preparation import STEPS, Step, preparation_steps
from ..registry import installed
from ..report.methods import as_list
from ..search.estimator import PanelSearch
from ..search.settings import seed_of
from . import terminal

Options = dict[str, Any]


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
        search = _search(wishes)  # first, since a misspelt name is quicker to find than data
        data, notes = _read(path, reading), []
        if not preparing.keys() & {"mz_min", "mz_max"} and noise_region(data.X).any():
            preparing = preparing | {"mz_min": NOISE_BELOW}
            notes.append(
                f"Only m/z above {NOISE_BELOW:,} was searched, since lighter ions in protein "
                "profiles are mostly matrix noise. --mz-min 0 searches them too."
            )
        steps = _steps(data, search, preparing, reading.get("ppm"))
        for key in ("include", "exclude"):
            if key in wishes and data.mz is not None:
                search.set_params(**{key: tuple(map(_mz, wishes[key]))})
            elif steps and any(isinstance(one, int) for one in as_list(getattr(search, key))):
                raise InputError(f"In {key}, write each m/z with a decimal point.")
        estimate = {"baselines": True, "leave_one_batch_out": False} | folds
        if not estimate["leave_one_batch_out"]:
            estimate.setdefault("repeats", REPEATS)
        elif folds.keys() & {"cv", "repeats"}:
            raise InputError("--leave-one-batch-out sets the folds: drop --folds and --repeats.")
        elif data.batches is None:
            raise InputError("--leave-one-batch-out needs batches: name their column with --batch.")
        return cls(path, reading, data, steps, search, estimate, notes)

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
        data = simulate() if path is None else read(path, **options)
    data.require_labels()
    return data


def _search(wishes: Options) -> PanelSearch:
    """The recipe, changed by the configuration, then by the named options, then by --set."""
    changes = dict(wishes)
    file, pairs = changes.pop("config", None), changes.pop("set", ())
    config = read_toml(file) if file else {}
    if "recipe" in changes:
        config["recipe"] = changes.pop("recipe")
    if "generations" in changes:
        changes["stop__generations__limit"] = changes.pop("generations")
    if len(changes.get("stop", ())) == 1:
        (changes["stop"],) = changes["stop"]
    search = from_config(config).set_params(**changes).set_params(**dict(map(_setting, pairs)))
    search.settings()
    return search.set_params(random_state=seed_of(search.random_state), n_jobs=1)


def _setting(pair: str) -> tuple[str, Any]:
    """A KEY=VALUE, whose value is TOML or else a bare word.

    >>> _setting("stop.time_limit.seconds=30"), _setting("selection.scheme=rank")
    (('stop__time_limit__seconds', 30), ('selection__scheme', 'rank'))
    """
    key, sign, text = map(str.strip, pair.partition("="))
    if not sign or not key:
        raise InputError(f"--set takes KEY=VALUE, such as selection.pressure=1.5, not {pair!r}.")
    try:
        value = decode(tomllib.loads(f"value = {text}")["value"])
    except tomllib.TOMLDecodeError:
        value = None if text == "None" else text
    return key.replace(".", "__").replace("-", "_"), value


def _steps(
    data: Dataset, search: PanelSearch, options: Options, read_ppm: int | None
) -> list[Step]:
    options = dict(options)
    if read_ppm and "bin" in options:
        raise InputError("--ppm and --bin both sum the spectra into bins. Give one of them.")
    # After --ppm the step merges nothing, but it makes the saved model say how to read new data.
    options["ppm"] = options.pop("bin", read_ppm)
    needs_raw = search.settings()["fitness"].name == "leader_clustering"
    return preparation_steps(data.mz, "leader" if needs_raw else "linear", **options)


def _mz(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
