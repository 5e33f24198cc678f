"""The migration of what `joblib.dump` wrote in releases 0.1.0 and 0.2.0.

Those pickles name classes by modules that have since moved. So each object of evoprot is read
into an inert record, and the records are turned into the state that today's pickles hold, with
a model document of version 2. The migrations of the model format do the rest. Every name of a
class or an attribute in this module is that of those releases, and never changes.
"""

import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from joblib.numpy_pickle import NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap as decompressed
from sklearn.base import BaseEstimator

from ..evolve.component import Component
from ..formats.documents import Content
from ..formats.estimators import add_new_parameters
from ..formats.versions import MODEL, configuration_2
from ..model.model import model_to_data
from ..model.step import Step
from ..plugin.stored import STATE_KEY, stored_class
from ..utils.errors import InputError
from ..utils.files import PathLike
from ..utils.wording import snake_case
from .base import BaseSearch
from .fitted import pickled_fit

# The kind of the built-in plugins in each package.
KINDS = {
    **{kind: kind for kind in ("fitness", "selection", "crossover", "mutation")},
    "strategies": "strategy",
    "encodings": "encoding",
    "stopping": "stop",
    "steps": "step",
    "preparation": "step",
    "baselines": "baseline",
}
MODELS = {
    "LinearModel": "linear",
    "SumModel": "sum",
    "LeaderModel": "leader_clustering",
    "KnnModel": "knn_model",
    "MlpModel": "mlp_model",
    "DerivedModel": "derived",
    "EstimatorModel": "estimator",
    "QuantityModel": "quantity_estimator",
}
OUTCOMES = {"Classes": "classes", "Numbers": "number", "Survival": "survival"}
# These had attributes that only cached a result, so their fields are listed.
FIELDS = {
    "Classes": "labels positive specificity prevalence cutoff is_guessed",
    "Numbers": "edges",
    "Survival": "horizon middle names times hazards",
    "Features": "count names",
}
# The attributes of a search that the document holds, or that are worked out from it.
FITTED = """
    predictor_ panel_ model_ search_score_ metrics_ stand_ins_ evidence_ n_features_in_
    feature_names_in_ mz_ classes_ record_ population_ seed_ stop_reason_ maximize_ n_generations_
    n_evaluations_ n_failed_ logbook_ timings_ hall_of_fame_ by_size_ alternatives_ pareto_front_
    hypervolume_ allows_missing_
"""


def is_pickle(path: PathLike) -> bool:
    """Whether a file is a pickle, compressed or not. Only its first byte is read."""
    with (
        Path(path).open("rb") as file,
        suppress(Exception),  # Each decompressor has its own errors.
        decompressed(file, str(path)) as (stream, _),
    ):
        return bool(stream.read(1) == pickle.PROTO)
    return False


def load_dump(path: PathLike) -> Any:
    """The object in a pickle of any release. This runs whatever code the file asks for."""
    try:
        with Path(path).open("rb") as file, decompressed(file, str(path)) as (stream, _):
            loaded = (unpickler := _Unpickler(str(path), stream)).load()
        add_new_parameters(unpickler.memo.values())
        for record in unpickler.records:
            _revive_estimator(record)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from error
    for record in unpickler.records:  # An object of the user's may hold any of the rest.
        if isinstance(record, _Record) and record.todays_class:
            with suppress(TypeError):
                _become(record, record.todays_class, vars(record))
    if not (hasattr(loaded, "fit") or isinstance(loaded, dict | list | tuple)):
        raise InputError(f"{path} holds no search.")
    return loaded


class _Record:
    """Takes the place of an object while it is read, and keeps its attributes."""

    old_name: ClassVar[str]
    todays_class: ClassVar[Any]
    records: ClassVar[list[Any]]

    def __new__(cls, *items: Any) -> Any:
        if items:  # It was a named tuple.
            return cls.todays_class(*items) if cls.todays_class else items
        cls.records.append(record := super().__new__(cls))
        return record

    def extend(self, items: Any) -> None:
        """The individuals of a hall of fame were lists. They are made again from the findings."""

    append = extend


class _Unpickler(NumpyUnpickler):
    def __init__(self, path: str, stream: Any) -> None:
        super().__init__(path, stream, ensure_native_byte_order=True)
        self.records: list[Any] = []

    def find_class(self, module: str, name: str) -> Any:
        is_old = module.startswith(("evoprot.", "evoprot_plugins."))
        try:
            found = _todays_class(module, name) if is_old else super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"It needs {name} from {module}. Define or install that before you load it."
            ) from error
        if isinstance(found, type):
            # A component held only its parameters, as it does today. A search or a step needs a
            # record even if its class is a script's own.
            is_outdated = is_old and not issubclass(found, Component)
            if not (is_outdated or issubclass(found, BaseSearch | Step)):
                return found
        elif found is not None:
            return found
        members = {"old_name": name, "todays_class": found, "records": self.records}
        return type(name, (_Record,), members)


def _todays_class(module: str, name: str) -> Any:
    """The class that has taken the place of an old one, or None if there is none."""
    kinds = [KINDS[package] for package in module.split(".") if package in KINDS]
    is_built_in = module.startswith("evoprot_plugins.") or kinds in (["step"], ["baseline"])
    if name in MODELS:
        return stored_class(f"model {MODELS[name]}")
    with suppress(LookupError, InputError):
        return stored_class(f"{kinds[0]} {snake_case(name)}" if is_built_in else name)
    return None


def _revive_estimator(record: Any) -> None:
    """If the record is of a search, a step or a baseline, make it one in place."""
    cls, old = record.todays_class, dict(vars(record))
    if cls is None or not issubclass(cls, BaseEstimator):
        return
    old.pop("_features", None)  # A baseline had it beside `feature_names_in_`.
    if issubclass(cls, BaseSearch):
        old = configuration_2(old)
    if issubclass(cls, BaseSearch) and "record_" in old:
        document = _document_2(old) if "predictor_" in old else _document_1(old)
        population = old.get("population_") and _population(old["population_"])
        old = {key: value for key, value in old.items() if key not in FITTED.split()}
        old |= pickled_fit(document | {"version": 2, "pipeline": None}, population)
    elif issubclass(cls, Step) and "feature_names_in_" in old:
        quantity = getattr(old.pop("input", None), "quantity", None)
        names = old.pop("feature_names_in_").tolist()
        old = {key: value for key, value in old.items() if key not in ("_output", "_passed")}
        old[STATE_KEY] = {"version": 1, "names": names, "quantity": quantity}
    _become(record, cls, {})
    record.__setstate__(old)


def _become(record: Any, cls: type, attributes: dict[str, Any]) -> None:
    """Change the record in place, so that whatever holds it gets the real object."""
    record.__dict__, record.__class__ = attributes, cls


def _document_1(old: Content) -> Content:
    names = old.get("feature_names_in_")
    document = _search(old) | {
        **{key: old[f"{key}_"] for key in ("classes", "panel", "allows_missing")},
        "model": _model(old["model_"]),
        "n_features": old["n_features_in_"],
        "feature_names": None if names is None else names.tolist(),
        "pipeline": None,
    }
    return MODEL.migrations[0](document)


def _document_2(old: Content) -> Content:
    parts = dict(vars(old["predictor_"]))
    model, outcome = parts.pop("model"), parts.pop("outcome")
    predictor = _plain(parts) | {
        "model": _model(model),
        "outcome": {"kind": OUTCOMES[outcome.old_name], "state": _plain(outcome)},
        "steps": [],
    }
    return {"predictor": predictor, "search": _search(old) | {"evidence": old["evidence_"]}}


def _search(old: Content) -> Content:
    kept = ("search_score", "metrics", "stand_ins", "stop_reason", "maximize")
    run = _plain(old["record_"])
    for key in run.keys() & {"hall", "alternatives", "front"}:
        run[key] = list(run[key])
    run["by_size"] = list(run["by_size"].values())
    return {key: old[f"{key}_"] for key in kept} | {"settings": {}, "run": run}


def _model(model: Any) -> Content:
    if not isinstance(model, _Record):
        return model_to_data(model)
    state = dict(vars(model))
    if model.old_name == "DerivedModel":
        state["model"] = _model(state["model"])
    return {"name": MODELS[model.old_name], "state": state}


def _population(scored: Any) -> Content:
    return {key: getattr(scored, key) for key in ("genomes", "objectives", "maximize")} | {
        "columns": scored.panels.columns,
        "values": {"score": scored.scores, **scored.metrics},
    }


def _plain(value: Any) -> Any:
    """`value` with a dict in place of each record."""
    if isinstance(value, _Record):
        fields = FIELDS[value.old_name].split() if value.old_name in FIELDS else vars(value)
        value = {field: vars(value)[field] for field in fields}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value
