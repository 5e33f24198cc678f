"""Adaptive operator choice: a mutation is used more as its children do better."""

import numpy as np

import evoprot


class Adaptive(evoprot.Mutation):
    genomes = ("indices",)

    choices: tuple[evoprot.Mutation, ...] = ("replace_gene", "shift", "resize")
    memory: evoprot.Probability = 0.8

    def mutate_all(self, genomes, context):
        credit = context.state.setdefault("credit", np.ones(len(self.choices))) + 0.05
        used = context.rng.choice(len(credit), len(genomes), p=credit / credit.sum())
        context.state["used"] = used
        mutants = [
            self.choices[choice].mutate(genome, context.within(str(choice)))
            for choice, genome in zip(used, context.encoding.unstack(genomes), strict=True)
        ]
        return context.encoding.stack(mutants)

    def learn(self, fate, context):
        used, credit = context.state["used"], context.state["credit"]
        for choice in np.unique(used):
            success = fate.improved[used == choice].mean()
            credit[choice] += (1 - self.memory) * (success - credit[choice])


search = evoprot.PanelSearch(mutation=Adaptive(), population_size=30, max_features=4)
search.set_params(stop__limit=15)
