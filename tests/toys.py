"""Small components and contexts for tests."""

from dataclasses import dataclass

import numpy as np

import evoprot


@dataclass
class Majority(evoprot.Model):
    shares: np.ndarray

    def predict_proba(self, X):
        return np.tile(self.shares, (len(X), 1))


class Overlap(evoprot.Fitness):
    """The number of `target` columns in the panel, less a little for its size."""

    target: tuple[int, ...] = (3, 17)

    def score_all(self, panels, prepared):
        return {"score": np.isin(panels.columns, self.target).sum(axis=1) - panels.sizes / 100}

    def model(self, X, y, context):
        return Majority(np.bincount(y) / len(y))


def mean_gap(X, y):
    return np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0)).mean()


def generations(limit):
    return evoprot.component("stop", "generations", limit=limit)


def small_search(**changes):
    settings = {"fitness": Overlap(), "population_size": 20, "stop": generations(5)}
    return evoprot.PanelSearch(**(settings | changes))


def context(encoding="mz_list", space=None, scores=None, sizes=None, maximize=True, seed=0):
    population = genomes = None
    if scores is not None:
        rows = np.arange(len(scores))
        sizes = np.ones(len(scores), int) if sizes is None else np.array(sizes)
        population = evoprot.Population(np.array(scores, float), sizes, rows, maximize)
        genomes = rows[:, None]
    return evoprot.Context(
        space=space or evoprot.SearchSpace(100, 1, 10),
        rng=np.random.default_rng(seed),
        encoding=evoprot.component("encoding", encoding),
        maximize=maximize,
        population=population,
        genomes=genomes,
    )


def outcome(search):
    """All that two equal runs share."""
    return {
        "panel": search.panel_.tolist(),
        "logbook": repr(list(search.logbook_)),
        "hall": [(list(one), one.fitness.values) for one in search.hall_of_fame_],
        "by_size": {size: one.panel.tolist() for size, one in search.by_size_.items()},
        "counts": (search.n_generations_, search.n_evaluations_, search.stop_reason_),
    }


class Watcher:
    """Calls `action(context)` after each generation."""

    def __init__(self, action):
        self.action = action

    @evoprot.hookimpl
    def evoprot_generation_end(self, context):
        self.action(context)


def interrupt_after(generation):
    def press_ctrl_c(context):
        if context.generation == generation:
            raise KeyboardInterrupt

    return Watcher(press_ctrl_c)
