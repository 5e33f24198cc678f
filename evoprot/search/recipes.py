"""Searches by name."""

from typing import Any

from ..contracts.recipe import Recipe
from .classifier import PanelSearch


def recipe(name: str, /, **changes: Any) -> PanelSearch:
    """A `PanelSearch` with a recipe's settings, and `changes` as for `set_params`.

    >>> recipe("leader", fitness__cluster_penalty=0.002).fitness.cluster_penalty
    0.002
    """
    return PanelSearch().set_params(**Recipe.resolve(name).settings()).set_params(**changes)
