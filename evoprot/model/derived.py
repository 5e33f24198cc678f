"""The model of an encoding that derives features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..evolve.component import blaming
from ..evolve.encoding import Encoding
from ..plugin.registry import installed
from ..utils.arrays import FloatArray, IntArray, slices
from .model import Model, model_from_data, model_to_data

FEWEST_AT_ONCE = 256  # features: fewer would waste most of each cache line


def derived(encoding: Encoding, X: FloatArray, sources: IntArray) -> FloatArray:
    """Samples x features, each made from a row of `sources`."""
    made = np.empty((len(X), len(sources)), X.dtype if X.dtype.kind == "f" else float)
    with blaming(encoding):
        for part in slices(len(sources), len(X) * sources.shape[1], FEWEST_AT_ONCE):
            block, values = made[:, part], np.asarray(encoding.derive(X[:, sources[part]]))
            if values.shape != block.shape:
                raise ValueError(f"`derive` must give the shape {block.shape}, not {values.shape}")
            block[:] = values
    return made


def by_marker(columns: Mapping[str, Any], sources: IntArray) -> dict[str, Any]:
    """A table of features as one of markers. Each gets the row of its first feature."""
    owners = np.unique(sources, return_index=True)[1] // sources.shape[1]
    return {name: np.asarray(values)[owners].tolist() for name, values in columns.items()}


@dataclass(eq=False)
class DerivedModel(Model):
    """Derives features from the markers as the search's encoding did, and applies their model.

    `sources` has a row of positions in the panel for each feature.
    """

    name = "derived"

    encoding: Encoding
    sources: IntArray
    names: list[str]
    model: Model

    def features(self, X: FloatArray) -> FloatArray:
        return derived(self.encoding, np.asarray(X), self.sources)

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
        """As the inner model's, if that has one."""
        unknown = self.model.unknown  # type: ignore[attr-defined]
        return lambda X: unknown(self.features(X))

    def describe_markers(self, classes: list[str]) -> Mapping[str, Any]:
        """What is said of a marker is of its `feature`."""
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
        uses_all = np.array_equal(np.unique(self.sources), np.arange(sizes["markers"]))
        if not (is_table and uses_all and len(self.names) == len(self.sources)):
            raise ValueError("the model's derived features do not suit its markers")
        self.model.check(sizes | {"markers": len(self.sources)})
