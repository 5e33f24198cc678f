"""Lexicase selection: each parent is the best on the samples, taken in a random order."""

import numpy as np

import evoprot


class Misses(evoprot.Fitness):
    """The accuracy of the nearest class mean, and for each sample whether it is missed."""

    metrics = ("errors",)

    def score(self, X, y, context):
        X = X / X.std(axis=0)
        means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
        errors = ((X[:, None] - means) ** 2).sum(axis=2).argmin(axis=1) != y
        return {"score": 1 - errors.mean(), "errors": errors}


class Lexicase(evoprot.Selection):
    def needs(self):
        return {"errors"}

    def select(self, merit, count, context):
        errors, parents = context.population.metrics["errors"], []
        for _ in range(count):
            # Ties on one sample are settled by the next, and in the end by chance.
            order = errors[:, context.rng.permutation(errors.shape[1])].T
            parents.append(np.lexsort([context.rng.random(len(merit)), *order])[0])
        return np.array(parents)


search = evoprot.PanelSearch(
    fitness=Misses(), selection=Lexicase(), population_size=30, max_features=2
).set_params(stop__limit=15)
