"""The built-in recipes, which are named sets of parameters for `PanelSearch`."""

from typing import Any

import evoprot
from evoprot import Recipe, hookimpl


class Flexible(Recipe):
    """The default: at most 10 markers, in whatever shape the data bear out."""

    def settings(self) -> dict[str, Any]:
        return {}


class Linear(Recipe):
    """A sum of monotone scores only, from fewer markers than the default takes."""

    def settings(self) -> dict[str, Any]:
        return {"fitness": "linear"}


class Leader(Recipe):
    """Leader clustering on lists of m/z values, with penalties on clusters and markers."""

    def settings(self) -> dict[str, Any]:
        return {
            "encoding": evoprot.component("encoding", "mz_list", min_initial=5),
            "fitness": evoprot.component("fitness", "leader_clustering"),
            "selection": evoprot.component("selection", "rank", pressure=2),
            "crossover": "cut_splice",
            "mutation": evoprot.component("mutation", "replace_gene", rate=0.0002),
            "stop": ("perfect", evoprot.component("stop", "generations", limit=250)),
            "crossover_rate": 1.0,
            "mutation_rate": 1.0,
            "variation": "sequential",
            "population_size": 1500,
            "min_features": 2,
            "max_features": 20,
        }


class Mlp(Recipe):
    """A neural network on binary masks, with no limit on size. It suits dozens of features."""

    def settings(self) -> dict[str, Any]:
        return {
            "encoding": "binary_mask",
            "fitness": "mlp",
            "selection": evoprot.component(
                "selection", "elitism", k=None, scheme="roulette", distinct=False
            ),
            "crossover": "mixed",
            "mutation": evoprot.component("mutation", "bit_flip", rate=0.1),
            "stop": evoprot.component("stop", "generations", limit=10),
            "crossover_rate": 0.7,
            "mutation_rate": 0.3,
            "variation": "split",
            "population_size": 10,
            "min_features": 1,
            "max_features": None,
        }


class Random(Recipe):
    """Random search with the default fitness and budget. Any strategy should beat it."""

    def settings(self) -> dict[str, Any]:
        return {
            "strategy": "genetic",
            "mutation": "resample",
            "crossover_rate": 0.0,
            "mutation_rate": 1.0,
        }


@hookimpl
def evoprot_register_recipe() -> list[type[Recipe]]:
    return [Flexible, Leader, Linear, Mlp, Random]
