"""The peers' side: searches as a competent DEAP user writes them."""

import random
import time

import numpy as np
from deap import algorithms, base, tools
from numba import njit


def cluster_numpy(X, y, genes):
    """Correctly classified samples and number of clusters, for two classes."""
    Z = X[:, genes].astype(float)
    Z -= Z.min(1, keepdims=True)
    span = Z.max(1, keepdims=True)
    Z /= np.where(span > 0, span, 1)
    centroids, votes, count = np.empty_like(Z), np.zeros((len(Z), 2), int), 0
    for z, label in zip(Z, y, strict=True):
        distances = ((centroids[:count] - z) ** 2).sum(1)
        if count and distances.min() <= 0.01 * len(genes):
            near = distances.argmin()
            centroids[near] += (z - centroids[near]) / (votes[near].sum() + 1)
        else:
            near, count = count, count + 1
            centroids[near] = z
        votes[near, label] += 1
    return votes.max(1).sum(), count


@njit
def cluster_numba(X, y, genes):
    n, size = len(X), len(genes)
    centroids, votes, z, count = np.empty((n, size)), np.zeros((n, 2), np.int64), np.empty(size), 0
    for i in range(n):
        for j in range(size):
            z[j] = X[i, genes[j]]
        low = z.min()
        span = max(z.max() - low, 1e-30)
        for j in range(size):
            z[j] = (z[j] - low) / span
        near, least = 0, 1e30
        for k in range(count):
            distance = 0.0
            for j in range(size):
                distance += (z[j] - centroids[k, j]) ** 2
            if distance < least:
                near, least = k, distance
        if least > 0.01 * size:
            near, count = count, count + 1
            for j in range(size):
                centroids[near, j] = z[j]
        votes[near, y[i]] += 1
        for j in range(size):
            centroids[near, j] += (z[j] - centroids[near, j]) / (votes[near, 0] + votes[near, 1])
    correct = 0
    for k in range(count):
        correct += max(votes[k, 0], votes[k, 1])
    return correct, count


class Fitness(base.Fitness):
    weights = (1.0,)


class Chromosome(list):
    def __init__(self, genes=()):
        super().__init__(genes)
        self.fitness = Fitness()


def cut_splice(a, b):
    i, j = random.randint(1, len(a) - 1), random.randint(1, len(b) - 1)
    a[:], b[:] = (a[:i] + b[j:])[:20], (b[:j] + a[i:])[:20]
    return a, b


def rank(population, k):
    ranked = sorted(population, key=lambda one: one.fitness.wvalues)
    return random.choices(ranked, range(1, len(ranked) + 1), k=k)


def seconds_per_generation(toolbox, population, generations):
    toolbox.evaluate(population[0])
    start = time.perf_counter()
    hall = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 1, 1, generations, halloffame=hall, verbose=False)
    return (time.perf_counter() - start) / (generations + 1)


def leader(cluster, X, y, generations, p1=0.005, p2=0.001):
    """Seconds for a generation of the leader-clustering search."""

    def evaluate(genes):
        correct, clusters = cluster(X, y, np.array(genes))
        return (correct / len(y) - p1 * clusters - p2 * len(genes),)

    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", rank)
    toolbox.register("mate", cut_splice)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=X.shape[1] - 1, indpb=0.0002)
    lengths = [random.randint(5, 20) for _ in range(1500)]
    population = [Chromosome(random.sample(range(X.shape[1]), length)) for length in lengths]
    return seconds_per_generation(toolbox, population, generations)


def masks(n_features, generations, clone=None):
    """Seconds for a generation of 1,500 masks with a trivial fitness."""
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda mask: (mask[0],))
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    if clone:
        toolbox.register("clone", clone)
    population = [Chromosome(random.choices([0, 1], k=n_features)) for _ in range(1500)]
    # The first generation is only scored, which costs nothing here.
    return (
        seconds_per_generation(toolbox, population, generations) * (generations + 1) / generations
    )
