"""A steady-state genetic algorithm: a few children at a time replace the worst."""

import evoprot


class SteadyState(evoprot.Strategy):
    uses = ("selection", "crossover", "mutation")

    children: evoprot.Count = 2

    def generate(self, context):
        if not context.population:
            return context.sample(context.population_size)
        return context.breed(self.children)

    def update(self, scored, context):
        return (context.population + scored).best(context.population_size)


search = evoprot.PanelSearch(
    strategy=SteadyState(),
    population_size=20,
    max_features=4,
    stop={"name": "evaluations", "limit": 600},
)
