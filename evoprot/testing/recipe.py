"""The check of a recipe."""

from typing import Any

from ..contracts.recipe import Recipe
from ..search.classifier import PanelSearch
from .failures import trying
from .repeatability import check_repeatable
from .samples import planted

ADVICE = "`settings` returns a dict of PanelSearch's parameters, which must suit each other."


def check_recipe(recipe: Any) -> None:
    """Check that a recipe's settings make a search that runs."""
    recipe = Recipe.resolve(recipe)
    check_repeatable(recipe, _exercise, [None])
    with trying(recipe, "in a search", ADVICE):
        search = PanelSearch().set_params(**recipe.settings())
        stop = [search.stop, {"name": "generations", "limit": 1}]
        search.set_params(population_size=6, stop=stop).fit(*planted())


def _exercise(recipe: Recipe, case: None) -> dict[str, Any]:
    with trying(recipe, "in `settings`", ADVICE):
        return PanelSearch().set_params(**recipe.settings()).settings()
