"""Trees a second of the encoding `formula`, of plain deap.gp and of gplearn, on 200 x 200.

First all three score the very same trees, and then each makes a whole run of its own.
"""

import random
import time
import warnings
from types import SimpleNamespace

import numpy as np
from deap import algorithms, base, creator, gp, tools
from gplearn.functions import _function_map
from gplearn.genetic import SymbolicRegressor

import evoprot
from evoprot_plugins.encodings.formula.trees import CODES

from ..common import seconds

X = np.random.default_rng(0).lognormal(0, 0.5, (200, 200))
Y = X[:, 0] * X[:, 1] - X[:, 2] + np.random.default_rng(1).normal(0, 0.3, 200)
COLUMNS = list(X.T.copy())
POPULATION, GENERATIONS = 200, 100  # These are the defaults of a search.
NUMPY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
NUMPY |= {"log": np.log, "sqrt": np.sqrt}
NAMES = dict(zip(CODES.values(), NUMPY, strict=False))

PRIMITIVES = gp.PrimitiveSet("formula", X.shape[1])
for name, function in NUMPY.items():
    PRIMITIVES.addPrimitive(function, function.nin, name)
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)


def deap_error(tree):
    """The cheapest of fitnesses: the mean squared error, with no weights fitted."""
    error = np.mean((gp.compile(tree, PRIMITIVES)(*COLUMNS) - Y) ** 2)
    return (error if np.isfinite(error) else np.inf,)


def deap_run():
    toolbox = base.Toolbox()
    toolbox.register("evaluate", deap_error)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("expr", gp.genHalfAndHalf, min_=0, max_=2)
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=PRIMITIVES)
    for operator in "mate", "mutate":
        toolbox.decorate(operator, gp.staticLimit(lambda tree: tree.height, 5))
    random.seed(0)
    trees = [creator.Tree(toolbox.expr(PRIMITIVES)) for _ in range(POPULATION)]
    log = algorithms.eaSimple(trees, toolbox, 0.9, 0.3, GENERATIONS, verbose=False)[1]
    return sum(log.select("nevals"))


def gplearn(generations=GENERATIONS):
    settings = {"init_depth": (1, 3), "function_set": tuple(NUMPY), "metric": "mse"}
    return SymbolicRegressor(
        population_size=POPULATION, generations=generations, random_state=0, **settings
    ).fit(X, Y)


def ours(outcome=Y, kind=evoprot.PanelRegressor, **options):
    stop = {"name": "generations", "limit": GENERATIONS}
    return kind(encoding="formula", stop=stop).fit(X, outcome, **options)


def same_trees():
    """Return calls that score the offspring of one of our runs, and how many those are."""
    generations = []

    @evoprot.hookimpl
    def evoprot_generation_end(scored):
        generations.append(scored.panels)

    ours(observers=[SimpleNamespace(evoprot_generation_end=evoprot_generation_end)])
    generations = generations[1::20]
    rows = [row[row != -1].tolist() for own in generations for row in own.parameters["formula"]]
    nodes = PRIMITIVES.mapping
    trees = [gp.PrimitiveTree([nodes[NAMES.get(t, f"ARG{t}")] for t in row]) for row in rows]
    lists = [[_function_map[NAMES[t]] if t < 0 else t for t in row] for row in rows]
    program, weights = gplearn(1)._program, np.ones(len(Y))

    def in_gplearn():
        for program.program in lists:
            program.raw_fitness(X, Y, weights)

    def in_ours(y, kind):
        fitness = evoprot.component("fitness", "formula")
        prepared = fitness.prepare(evoprot.TrainingData.of(evoprot.Cohort.of(X, y, kind=kind)))
        return lambda: [fitness.score_all(panels, prepared) for panels in generations]

    return len(rows), {
        "evoprot": in_ours(Y, evoprot.PanelRegressor.outcome_type),
        "evoprot, two classes": in_ours(np.median(Y) < Y, evoprot.PanelSearch.outcome_type),
        "deap.gp": lambda: list(map(deap_error, trees)),
        "gplearn": in_gplearn,
    }


def main():
    warnings.simplefilter("ignore")
    count, scorers = same_trees()
    runs = {
        "evoprot": lambda: ours().n_evaluations_,
        "evoprot, two classes": lambda: ours(np.median(Y) < Y, evoprot.PanelSearch).n_evaluations_,
        "deap.gp": deap_run,
        "gplearn": lambda: len(gplearn().run_details_["generation"]) * POPULATION,
    }
    print("| Trees a second | Scoring the same trees | In a whole run |")
    for name, run in runs.items():
        scoring = count / seconds(scorers[name], clock=time.process_time)
        whole = run() / seconds(run, warm_up=False, clock=time.process_time)
        print(f"| {name} | {scoring:,.0f} | {whole:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
