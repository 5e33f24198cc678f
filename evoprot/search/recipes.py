"""Searches by name."""

from typing import Any

from ..evolve.component import Recipe
from ..utils.errors import unknown
from .base import BaseSearch
from .kinds import SEARCHES


def recipe(name: str, /, outcome: str = "classes", **changes: Any) -> BaseSearch:
    """A search with a recipe's settings, and `changes` as for `set_params`.

    `outcome` is "classes", "number" or "survival".

    >>> recipe("leader", fitness__cluster_penalty=0.002).fitness.cluster_penalty
    0.002
    """
    return search_for(outcome).set_params(**Recipe.resolve(name).settings()).set_params(**changes)


def search_for(outcome: Any) -> BaseSearch:
    if outcome not in list(SEARCHES):
        raise unknown("outcome", outcome, SEARCHES)
    return SEARCHES[outcome]()
