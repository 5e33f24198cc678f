"""Each fitness with each encoding on many shapes, against other GA libraries. Times are per panel.

PyGAD gets lists of 10 genes and a NumPy discriminant. sklearn-genetic-opt gets the naive Bayes and
the three folds of `estimator`, but also fits the masks that are over its cap.
"""

import time
import warnings

import numpy as np
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot.utils.process_state import outer_fold

from ..common import SHAPES, cohort, seconds

FITNESSES = ["linear", "leader_clustering", "knn", "mlp", "estimator"]
SECONDS_PER_CELL = 0.5


def ours(X, y, fitness, encoding):
    """Seconds per panel of a whole fit, preparation included."""
    search = evoprot.PanelSearch(fitness=fitness, encoding=encoding)
    if fitness == "estimator":
        search.set_params(fitness__estimator=GaussianNB(), fitness__cv=3)
    if fitness == "linear":  # whole panels, as the peers score them, and not its own swaps
        search.set_params(strategy="genetic")
    if fitness in ("knn", "mlp", "estimator"):
        search.set_params(stop=["generations", {"name": "time_limit", "seconds": SECONDS_PER_CELL}])
    with outer_fold():  # This skips the q-values, which no peer gives.
        taken = seconds(lambda: search.fit(X, y), repeats=1, warm_up=len(y) < 30)
    return taken / search.n_evaluations_


def pygad(X, y):
    import pygad

    rng, targets = np.random.default_rng(0), np.eye(y.max() + 1)[y]
    targets -= targets.mean(axis=0)

    def explained(run, genes, index):
        Z = X[:, genes].astype(float)
        Z -= Z.mean(axis=0)
        overlap = Z.T @ targets
        return float((overlap * np.linalg.solve(Z.T @ Z + np.eye(len(genes)), overlap)).sum())

    run = pygad.GA(
        num_generations=10,
        num_parents_mating=100,
        fitness_func=explained,
        initial_population=rng.integers(X.shape[1], size=(200, 10)),
        gene_type=int,
        mutation_num_genes=1,
        mutation_by_replacement=True,
        random_mutation_min_val=0,
        random_mutation_max_val=X.shape[1] - 1,
        keep_elitism=0,
        keep_parents=0,
        suppress_warnings=True,
    )
    return seconds(run.run, repeats=1, warm_up=False) / (200 * 11)


def genetic_opt(X, y):
    from sklearn_genetic import GAFeatureSelectionCV

    search = GAFeatureSelectionCV(
        GaussianNB(),
        cv=3,
        population_size=4,
        generations=1,
        max_features=10,
        verbose=False,
    )
    start = time.perf_counter()
    search.fit(X, y)
    return (time.perf_counter() - start) / len(search.logbook.chapters["parameters"])


def main():
    warnings.simplefilter("ignore")
    print("| Microseconds per panel |", " | ".join(SHAPES), "|")
    table = {}
    for shape in SHAPES.values():
        X, y = cohort(*shape)
        for fitness in FITNESSES:
            for encoding in ("mz_list", "binary_mask"):
                table.setdefault(f"`{fitness}`, `{encoding}`", []).append(
                    ours(X, y, fitness, encoding)
                )
        table.setdefault("PyGAD, NumPy fitness", []).append(pygad(X, y))
        table.setdefault("sklearn-genetic-opt", []).append(genetic_opt(X, y))
    for name, times in table.items():
        print(f"| {name} |", " | ".join(f"{1e6 * one:,.1f}" for one in times), "|")


if __name__ == "__main__":
    main()
