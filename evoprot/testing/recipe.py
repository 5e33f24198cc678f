"""The check of a recipe."""

from typing import Any

from ..contracts.recipe import Recipe
from ..search.estimator import PanelSearch
from .conduct import check_conduct
from .scenes import planted
from .verdicts import trying

ADVICE = "`settings` returns a dict of PanelSearch's parameters, which must suit each other."


def check_recipe(recipe: Any) -> None:
    """Check that a recipe's settings make a search that runs."""
    recipe = Recipe.resolve(recipe)
    check_conduct(recipe, _exercise, [None])
    with trying(recipe, "in a search", ADVICE):
        search = PanelSearch().set_params(**recipe.settings())
        stop = [search.stop, {"name": "generations", "limit": 1}]
        search.set_params(population_size=6, stop=stop).fit(*planted())


def _exercise(recipe: Recipe, case: None) -> dict[str, Any]:
    with trying(recipe, "in `settings`", ADVICE):
        return PanelSearch().set_params(**recipe.settings()).settings()
