"""The loop and the leader kernel against plain DEAP. Times are for one generation."""

import numpy as np

import evoprot

from ..common import data_folder, half_split, ovarian, seconds, show
from . import plain_deap


class Trivial(evoprot.Fitness):
    def score_all(self, panels, prepared):
        return {"score": panels.columns[:, 0] == 0}

    def model(self, X, y, context):
        return evoprot.Model()


def per_generation(search, X, y, generations, repeats=5):
    """A whole fit, divided by its generations."""
    search.set_params(stop={"name": "generations", "limit": generations})
    return seconds(lambda: search.fit(X, y), repeats) / (generations + 1)


def spectra():
    """Raw intensities, in two classes since the peer knows no more."""
    yield "ovarian", *ovarian()[:2]
    for name in ("ovarian-hires", "arcene", "maldi-species"):
        stored = np.load(data_folder() / "suite" / f"{name}.npz", allow_pickle=True)
        yield name, stored["X"], np.unique(stored["y"], return_inverse=True)[1] % 2
    data = evoprot.read(data_folder() / "files" / "seldi-replicates")
    yield "seldi-replicates", data.X.to_numpy(), np.unique(data.y, return_inverse=True)[1]


def leader(name, X, y):
    train, _ = half_split(y, 0)
    X, y = X[train].astype(np.float32), y[train]
    for job, p1, p2 in ((f"leader, {name}", 0.005, 0.001), (f"leader, {name}, no penalty", 0, 0)):
        search = evoprot.recipe("leader", fitness__cluster_penalty=p1, fitness__marker_penalty=p2)
        ours = per_generation(search, X, y, 250)
        theirs = plain_deap.leader(plain_deap.cluster_numba, X, y, 100, p1, p2)
        show(job, ours, "DEAP + numba", theirs)
        if name != "ovarian":
            continue
        if p1:
            show(job, ours, "DEAP + NumPy", plain_deap.leader(plain_deap.cluster_numpy, X, y, 4))
        threaded = per_generation(search.set_params(n_jobs=2), X, y, 250)
        show(f"{job}, 2 threads", threaded, "1 thread", ours)


def masks():
    X, y = np.zeros((4, 15_154)), [0, 1, 0, 1]
    peers = {
        "DEAP on lists": plain_deap.masks(X.shape[1], 1),
        "DEAP with a shallow clone": plain_deap.masks(X.shape[1], 2, plain_deap.Chromosome),
    }
    search = evoprot.PanelSearch(encoding="binary_mask", fitness=Trivial(), selection="tournament")
    search.set_params(crossover="two_point", mutation="bit_flip", population_size=1500)
    for cap in (None, 20):
        ours = per_generation(search.set_params(max_features=cap), X, y, 20, repeats=3)
        for peer, theirs in peers.items():
            show(f"1,500 masks of 15,154, cap {cap}", ours, peer, theirs)


def main():
    for one in spectra():
        leader(*one)
    masks()


if __name__ == "__main__":
    main()
