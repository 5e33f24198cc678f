"""Cohorts without any marker, of many kinds of values, designs and outcomes."""

import numpy as np
import pandas as pd

import evoprot
from evoprot.search.interactions import evidence_columns

VALUES = {
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "floored": lambda rng, shape: rng.lognormal(size=shape).clip(
        np.exp(rng.uniform(-2, 0.7, shape[1]))
    ),
    "genotypes": lambda rng, shape: rng.binomial(2, rng.uniform(0.1, 0.5, shape[1]), shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(0, 1.5, shape[1]), shape),
    "rare": lambda rng, shape: rng.random(shape) < rng.uniform(0.01, 0.1, shape[1]),
    "correlated": lambda rng, shape: np.exp(
        rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape)
    ),
}
DESIGNS = [
    *("plain", "batch", "pairs", "covariate", "zeros in a batch", "gaps by sex", "sorted by site"),
    *("one in ten", "curved in age", "replicates", "uneven replicates", "pairs over batches"),
    *("replicates over batches", "replicates over small batches", "unknown ages", "visits"),
]
SEARCHES = {
    "classes": evoprot.PanelSearch,
    "4-classes": evoprot.PanelSearch,
    "number": evoprot.PanelRegressor,
    "survival": evoprot.PanelSurvival,
}
OUTCOMES = list(SEARCHES)


def outcome_of(kind, is_high, rng):
    """An outcome that follows `is_high`, with which the designs go."""
    if kind == "4-classes":
        return 2 * is_high + (rng.random(len(is_high)) < 0.4)
    if kind == "number":
        return rng.lognormal(1.5 * is_high)
    if kind == "survival":
        time, end = rng.exponential(np.exp(-1.5 * is_high)), rng.exponential(1, len(is_high))
        return np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")
    return is_high


def drifting_subjects(outcome, X, rng):
    """Each subject has four visits, over which each feature drifts its own way.

    The drift is part of a wave, so that every visit has the same distribution. Straight lines would
    fan out, and that is a true difference between the visits.
    """
    visit = np.arange(len(X)) % 4
    start, slopes = rng.normal(size=(2, len(X) // 4, X.shape[1])).repeat(4, axis=1)
    drift = 2 * (start * np.cos(visit / 2)[:, None] + slopes * np.sin(visit / 2)[:, None])
    y = {"4-classes": visit, "number": visit + rng.random(len(X))}.get(outcome)
    y = outcome_of(outcome, visit // 2, rng) if y is None else y
    return SEARCHES[outcome](), pd.DataFrame(X * np.exp(drift)).add_prefix("f"), y


def null_cohort(outcome, values, design, seed):
    """Return an unfitted search, X, y, and the other arguments of `fit`."""
    rng = np.random.default_rng(seed)
    count, width = (1000, 40) if design == "sorted by site" else (80, 300)
    X = VALUES[values](rng, (count, width)).astype(float)
    is_high = (np.arange(count) % (10 if design == "one in ten" else 2) == 1).astype(int)
    side = np.where(rng.random(count) < 0.8, is_high, 1 - is_high)
    y, age = outcome_of(outcome, is_high, rng), rng.normal(55 + 12 * is_high, 8)
    covariates, known = {}, {}
    if design == "visits":
        return *drifting_subjects(outcome, X, rng), {"groups": np.arange(count) // 4}
    if "batch" in design:
        known["batches"] = side
    if "pairs" in design:
        known["groups"] = np.arange(count) // 2
    if design in ("zeros in a batch", "pairs over batches"):
        X[side == 0, :5] = 0
    elif design == "covariate":
        covariates["age"] = age
    elif design == "curved in age":
        X[:, :20] *= np.maximum(age - 60, 0)[:, None] ** 2
        covariates = {
            "age": age,
            "bmi": rng.normal(25, 4, count),
            "sex": rng.choice(["f", "m"], count),
        }
    elif design == "unknown ages":
        X[:, :20] *= np.exp((age[:, None] - 60) / 5)
        covariates["age"] = np.where(rng.random(count) < 0.2, np.nan, age)
    elif design == "gaps by sex":
        X[side == 0, :5], covariates["sex"] = np.nan, np.array(["f", "m"])[side]
    elif design == "sorted by site":
        X, y = X * np.repeat(rng.lognormal(size=(4, width)), count // 4, axis=0), rng.permutation(y)
    elif "replicates" in design:
        copies = np.where(np.arange(count) % 8 == 1, 1, 4) if "uneven" in design else 3
        known["groups"] = rows = np.arange(count).repeat(copies)
        again = VALUES[values](rng, (len(rows), width))
        X, y = np.where(rng.random(again.shape) < 0.5, X[rows], again), y[rows]
        if "batch" in design:
            known["batches"] = np.where(
                rng.random(len(rows)) < 0.8, is_high[rows], side[::-1][rows]
            )
            X[known["batches"] == 0, :5] = 0
            known["batches"] += 2 * rng.integers(15, size=len(rows)) * ("small" in design)
    table = pd.DataFrame(X).add_prefix("f").assign(**covariates)
    return SEARCHES[outcome](covariates=list(covariates)), table, y, known


def smallest_q(search, X, y, known):
    """Of all features, so of any panel that a search could report."""
    options = {"covariates": search.covariates, "kind": search.outcome_type}
    problem = search._problem(evoprot.Cohort.of(X, y, **known, **options), 0)
    q, columns = problem.q_values, problem.space.candidates
    # With a correction for just these few, the test of curves and pairs is tried at its limit.
    likeliest = columns[np.argsort(q[columns], kind="stable")[:10]]
    return evidence_columns(problem.data, likeliest, q[likeliest], len(likeliest))["q_value"].min()
