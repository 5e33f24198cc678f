"""The contract of the model that predicts from a panel."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ..arrays import FloatArray
from ..errors import PluginError
from .component import snake_case


class Model:
    """Predicts from the panel's columns alone. Implement `predict_proba`.

    To opt in to `evoprot.save`, return the class from an installed package's hook
    `evoprot_register_model`. A dataclass of arrays, numbers and text needs nothing more; other
    classes override `state` and `from_state`.
    """

    kind: ClassVar[str] = "model"
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = snake_case(cls.__name__)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        """Samples x classes, from samples x markers. The likeliest class is the prediction."""
        raise NotImplementedError("implement predict_proba(self, X)")

    def describe_markers(self, classes: list[str]) -> Mapping[str, Any]:
        """Columns for the table of markers, such as a weight for each."""
        return {}

    def describe(self, classes: list[str]) -> Mapping[str, Any]:
        """Columns for a table of the model's own parts, such as its clusters."""
        return {}

    def state(self) -> dict[str, Any]:
        """All that `from_state` needs."""
        if not dataclasses.is_dataclass(self):
            raise PluginError(
                f"To be saved, the model {self.name!r} must be a dataclass, or have its own "
                "`state` and `from_state`."
            )
        return {one.name: getattr(self, one.name) for one in dataclasses.fields(self) if one.init}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**state)
