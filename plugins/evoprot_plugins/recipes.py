"""The built-in recipes. They are only settings."""

from typing import Any

from evoprot import Recipe, component, hookimpl


class Linear(Recipe):
    """The default: at most 10 markers, scored by a regularised linear fit."""

    def settings(self) -> dict[str, Any]:
        return {}


class Leader(Recipe):
    """Leader clustering on lists of m/z values, with penalties on clusters and markers."""

    def settings(self) -> dict[str, Any]:
        return {
            "encoding": component("encoding", "mz_list", min_initial=5),
            "fitness": component("fitness", "leader_clustering"),
            "selection": component("selection", "rank", pressure=2),
            "crossover": "cut_splice",
            "mutation": component("mutation", "replace_gene", rate=0.0002),
            "stop": ("perfect", component("stop", "generations", limit=250)),
            "crossover_rate": 1.0,
            "mutation_rate": 1.0,
            "variation": "sequential",
            "population_size": 1500,
            "min_features": 2,
            "max_features": 20,
        }


class Mlp(Recipe):
    """A neural network's error on binary masks, with no cap: for dozens of features."""

    def settings(self) -> dict[str, Any]:
        return {
            "encoding": "binary_mask",
            "fitness": "mlp",
            "selection": component(
                "selection", "elitism", k=None, scheme="roulette", distinct=False
            ),
            "crossover": "mixed",
            "mutation": component("mutation", "bit_flip", rate=0.1),
            "stop": component("stop", "generations", limit=10),
            "crossover_rate": 0.7,
            "mutation_rate": 0.3,
            "variation": "split",
            "population_size": 10,
            "min_features": 1,
            "max_features": None,
        }


class Random(Recipe):
    """The default's fitness and budget, with fresh genomes each generation: the floor to beat."""

    def settings(self) -> dict[str, Any]:
        return {"mutation": "resample", "crossover_rate": 0.0, "mutation_rate": 1.0}


@hookimpl
def evoprot_register_recipe() -> list[type[Recipe]]:
    return [Leader, Linear, Mlp, Random]
