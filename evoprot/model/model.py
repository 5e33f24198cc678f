"""The contract of the model that predicts from a panel, and its wrapper for derived features."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..evolve.component import blaming
from ..evolve.encoding import Encoding
from ..plugin.registry import installed
from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.errors import PluginError
from ..utils.wording import snake_case


class Table(NamedTuple):
    """What one marker or a pair adds to a sum, beyond the weights: a curve or a two-way table.

    Attributes
    ----------
    markers
        The positions in the panel of the one or two markers.
    grids
        For each of them, the ascending scores at which the table has entries.
    values
        The entries, with an axis for each marker and a last one for the outputs. Between them the
        table is linear in each score, and beyond them it is level. It adds nothing to a sample that
        lacks one of its markers.
    """

    markers: tuple[int, ...]
    grids: FloatArray
    values: FloatArray

    def shares(self, scores: FloatArray) -> FloatArray:
        """Return samples x entries: how much each entry counts for these samples x `scores`."""
        shares = np.ones((len(scores), 1))
        for marker, grid in zip(self.markers, self.grids, strict=True):
            places = np.interp(scores[:, marker], grid, steps := np.arange(len(grid)))
            own = (1 - abs(places[:, None] - steps)).clip(0)
            shares = (shares[..., None] * own[:, None]).reshape(len(scores), -1)
        return np.nan_to_num(shares, copy=False)

    def at(self, scores: FloatArray) -> FloatArray:
        """Return samples x outputs of the table's values for these samples x `scores`."""
        return np.asarray(self.shares(scores) @ self.values.reshape(-1, self.values.shape[-1]))


class Terms(NamedTuple):
    """A model written as a weighted sum of one score for each marker, and of any tables.

    Attributes
    ----------
    knots, levels
        Markers x points. A value's score is interpolated between the levels at these knots.
    fills
        For each marker, the score of a missing value.
    weights, intercepts
        Markers x outputs, and a constant for each output.
    tables
        The curves and two-way tables that are added, each a `Table`.
    """

    knots: FloatArray
    levels: FloatArray
    fills: FloatArray
    weights: FloatArray
    intercepts: FloatArray
    tables: tuple[Table, ...] = ()

    def scores(self, X: FloatArray) -> FloatArray:
        """Turn `X`, samples x markers, into the markers' scores, before they are weighted."""
        scores = np.transpose(list(map(np.interp, X.T, self.knots, self.levels)))
        return np.where(np.isnan(X), self.fills, scores)

    def sums(self, X: FloatArray) -> FloatArray:
        """Return samples x outputs of sums, for the samples x markers of values in `X`."""
        scores = self.scores(X)
        shapes = sum(table.at(np.where(np.isnan(X), np.nan, scores)) for table in self.tables)
        return np.asarray(scores @ self.weights + self.intercepts + shapes)


class Model:
    """Predicts from the panel's columns alone. Implement `predict_proba`, or else `scores`.

    To opt in to `evoprot.save`, return the class from an installed package's hook
    `evoprot_register_model`. A dataclass of arrays, numbers and text needs nothing more; other
    classes override `state` and `from_state`. `shapes` names the axes of its arrays, such as
    `{"weights": "markers scores"}`: a file in which they disagree or are not finite is refused.
    An array whose default is None may be absent.
    """

    kind: ClassVar[str] = "model"
    name: ClassVar[str]
    shapes: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = snake_case(cls.__name__)

    @property
    def ignores_level(self) -> bool:
        """Whether a sample that is multiplied throughout gets the same prediction."""
        return False

    @property
    def follows_class_sizes(self) -> bool:
        """Whether its probabilities favour the classes that were larger in training.

        Otherwise they take the classes to be equally likely. A risk at a prevalence depends on it.
        """
        return False

    @property
    def description(self) -> str:
        """What a summary and a report say of this model's form, if its fitness does not tell."""
        return ""

    def predict_proba(self, X: FloatArray) -> FloatArray:
        """Turn `X`, samples x markers, into class probabilities. The likeliest is predicted."""
        raise NotImplementedError("implement predict_proba(self, X)")

    def scores(self, X: FloatArray) -> FloatArray:
        """Return the probabilities, or one column with the predicted number or log hazard ratio.

        Parameters
        ----------
        X
            Samples x markers.
        """
        return self.predict_proba(X)

    def describe_markers(self, classes: list[str]) -> Mapping[str, Any]:
        """Return columns by name for the table of markers, such as a weight for each marker.

        Parameters
        ----------
        classes
            The names of the classes, or of the strata of another outcome.
        """
        return {}

    def describe(self, classes: list[str]) -> Mapping[str, Any]:
        """Return columns by name for a table of the model's own parts, such as its clusters.

        Parameters
        ----------
        classes
            The names of the classes, or of the strata of another outcome.
        """
        return {}

    def terms(self) -> Terms | None:
        """Return the model as a sum over markers for the assay sheet, or None if it is no sum."""
        return None

    def as_formula(self, outcome: Any) -> str | None:
        """Optional: write the model as one line for `formula_`, given the `outcome` it predicts."""
        return None

    def state(self) -> dict[str, Any]:
        """Return the arrays, numbers and text from which `from_state` makes the model again."""
        if not dataclasses.is_dataclass(self):
            raise PluginError(
                f"To be saved, the model {self.name!r} must be a dataclass, or have its own "
                "`state` and `from_state`."
            )
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.init
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Return the model that was saved, from the result of its method `state`."""
        return cls(**state)

    def check(self, sizes: dict[str, int]) -> None:
        """Raise a `ValueError` if a model that was loaded from a file is unsound.

        Parameters
        ----------
        sizes
            The number of "markers" and of "scores" that it must have.
        """
        for name, axes in self.shapes.items():
            if getattr(self, name) is None and getattr(type(self), name, 0) is None:
                continue
            array = np.asarray(getattr(self, name))
            if array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
                raise ValueError(f"the model's {name} must be finite numbers")
            expected = tuple(map(sizes.setdefault, axes.split(), array.shape))
            if array.ndim != len(axes.split()) or array.shape != expected:
                raise ValueError(f"the model's {name} must be {' x '.join(axes.split()) or 'one'}")


def model_to_data(model: Model) -> dict[str, Any]:
    """A model's registered name and state. A script's model has no name, and stays whole."""
    if installed().provider_of(type(model)) is None:
        return {"name": "", "state": {"object": model}}
    return {"name": model.name, "state": model.state()}


def model_from_data(data: Mapping[str, Any]) -> Model:
    """The inverse of `model_to_data`."""
    name, state = data["name"], data["state"]
    model = installed().find("model", name).cls.from_state(state) if name else state["object"]
    if not isinstance(model, Model):
        raise TypeError(f"its model is a {type(model).__name__}")
    return model


FEWEST_AT_ONCE = 256  # Deriving fewer features at a time would waste most of each cache line.


def derive_features(encoding: Encoding, X: FloatArray, sources: IntArray) -> FloatArray:
    """Samples x features, each made from a row of `sources`."""
    made = np.empty((len(X), len(sources)), X.dtype if X.dtype.kind == "f" else float)
    widths = (sources >= 0).sum(axis=1)
    with blaming(encoding):
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for part in slices(len(alike), len(X) * width, FEWEST_AT_ONCE):
                values = np.asarray(encoding.derive(X[:, sources[alike[part], :width]]))
                if values.shape != (shape := (len(X), len(alike[part]))):
                    raise ValueError(f"`derive` must give the shape {shape}, not {values.shape}")
                made[:, part if len(alike) == len(sources) else alike[part]] = values
    return made


def by_marker(columns: Mapping[str, Any], sources: IntArray) -> dict[str, Any]:
    """Turn a table of features into one of markers. Each gets the row of its first feature."""
    markers, places = np.unique(sources, return_index=True)
    owners = places[markers >= 0] // sources.shape[1]
    return {name: np.asarray(values)[owners].tolist() for name, values in columns.items()}


@dataclass(eq=False)
class DerivedModel(Model):
    """A model of features, such as ratios, that an encoding derives from the markers.

    Attributes
    ----------
    encoding
        The search's encoding, which derives the features.
    sources, names
        For each feature, the positions in the panel of the markers behind it (padded with -1), and
        its name.
    model
        The model that predicts from the features.
    """

    name = "derived"

    encoding: Encoding
    sources: IntArray
    names: list[str]
    model: Model

    def features(self, X: FloatArray) -> FloatArray:
        """Turn `X`, samples x markers, into samples x derived features."""
        return derive_features(self.encoding, np.asarray(X), self.sources)

    @property
    def description(self) -> str:
        return self.model.description

    @property
    def follows_class_sizes(self) -> bool:
        return self.model.follows_class_sizes

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return self.model.predict_proba(self.features(X))

    def scores(self, X: FloatArray) -> FloatArray:
        return self.model.scores(self.features(X))

    @property
    def ignores_level(self) -> bool:
        return self.encoding.ignores_level

    @property
    def unknown(self) -> Any:
        """The inner model's method `unknown`, applied to markers, if it has such a method."""
        unknown = self.model.unknown  # type: ignore[attr-defined]
        return lambda X: unknown(self.features(X))

    def describe_markers(self, classes: list[str]) -> Mapping[str, Any]:
        # Each marker gets the row of the first feature that is derived from it.
        described = {"feature": self.names, **self.model.describe_markers(classes)}
        return by_marker(described, self.sources)

    def describe(self, classes: list[str]) -> Mapping[str, Any]:
        return self.model.describe(classes)

    def state(self) -> dict[str, Any]:
        encoding: Any = self.encoding  # A script's encoding has no name, and stays an object.
        if installed().provider_of(type(encoding)):
            encoding = {"name": encoding.name, **encoding.get_params(deep=False)}
        return vars(self) | {"encoding": encoding, "model": model_to_data(self.model)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        model = model_from_data(state["model"])
        return cls(Encoding.resolve(state["encoding"]), state["sources"], state["names"], model)

    def check(self, sizes: dict[str, int]) -> None:
        is_table = self.sources.ndim == 2 and self.sources.dtype.kind == "i"
        uses_all = np.array_equal(np.setdiff1d(self.sources, [-1]), np.arange(sizes["markers"]))
        if not (is_table and uses_all and len(self.names) == len(self.sources)):
            raise ValueError("the model's derived features do not suit its markers")
        self.model.check(sizes | {"markers": len(self.sources)})
