"""Panels for a number and for survival: `python -m tests.benchmarks.accuracy.outcomes [PART ...]`.

The parts are errors, concordance, external and speed. Needs abess and scikit-survival.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV, lars_path
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

import evoprot
from evoprot.utils.process_state import outer_fold
from tests.outcomes import cohorts

from ..common import cohort, data_folder, seconds
from ..rivals import SIZE, standardised

SEEDS = range(4000, 4030)


def load(name):
    found = np.load(data_folder() / "suite" / f"{name}.npz")
    y = found["value"] if "value" in found else Surv.from_arrays(found["event"], found["time"])
    return found["X"], y


def splits(count):
    """Two thirds for training."""
    return [np.split(np.random.default_rng(s).permutation(count), [2 * count // 3]) for s in SEEDS]


def last_within_size(path):
    return path[:, np.flatnonzero((path != 0).sum(0) <= SIZE)[-1]]


def lasso(Z, y):
    return last_within_size(lars_path(Z, y - y.mean(), method="lasso", max_iter=4 * SIZE)[2])


def abess(Z, y):
    from abess import LinearRegression

    return LinearRegression(support_size=SIZE).fit(Z, y).coef_


def ridge_on(select, X, y, new):
    Z = standardised(X, X)
    panel = np.flatnonzero(select(Z, y))
    model = RidgeCV(np.logspace(-3, 3, 25)).fit(Z[:, panel], y)
    return model.predict(standardised(X, new)[:, panel])


def lasso_cox(X, y, new):
    net = CoxnetSurvivalAnalysis(l1_ratio=1.0, alpha_min_ratio=0.45, n_alphas=30)
    return standardised(X, new) @ last_within_size(net.fit(standardised(X, X), y).coef_)


def ours(X, y, new):
    search = evoprot.PanelSurvival() if y.dtype.names else evoprot.PanelRegressor()
    with outer_fold():  # every sample gets a prediction, as from the rivals
        return search.fit(X, y).predict(new)


def with_error(values):
    return f"{np.mean(values):+.3f} ({np.std(values, ddof=1) / len(values) ** 0.5:.3f})"


def errors():
    print("| Set | Ours | Lasso | abess | Ours less the better |")
    logs, shares = [], []
    for name in ("riboflavin", "gasoline", "eye", "liver-albumin"):
        (X, y), methods = load(name), (ours, partial(ridge_on, lasso), partial(ridge_on, abess))
        table = [
            [np.mean((method(X[a], y[a], X[b]) - y[b]) ** 2) / y.var() for a, b in splits(len(y))]
            for method in methods
        ]
        own, rival = np.array(table[0]), np.array(min(table[1:], key=np.mean))
        logs.append(np.log(own.mean() / rival.mean()))
        shares.append(np.var(own / own.mean() - rival / rival.mean(), ddof=1) / len(own))
        means = " | ".join(f"{one:.3f}" for one in np.mean(table, axis=1))
        print(f"| {name} | {means} | {with_error(own - rival)} |", flush=True)
    print(
        f"Geometric mean of the ratios: {np.exp(np.mean(logs)):.3f} ({sum(shares) ** 0.5 / 4:.3f})"
    )


def concordance():
    print("| Set | Ours | Lasso Cox | Difference |")
    gains = []
    for name in ("nki70", "chop", "rchop", "sorlie-survival"):
        X, y = load(name)
        own, rival = (
            np.array([index(method(X[a], y[a], X[b]), y[b]) for a, b in splits(len(y))])
            for method in (ours, lasso_cox)
        )
        gains.append(own - rival)
        print(f"| {name} | {own.mean():.3f} | {rival.mean():.3f} | {with_error(gains[-1])} |")
    print("Mean:", with_error(np.mean(gains, axis=0)))


def index(risk, y):
    return evoprot.outcomes.Survival.of(y, len(y)).concordance(risk)


def external():
    folder = data_folder() / "studies" / "labour"
    first, second = (
        evoprot.read(folder / f"{name}.csv.gz", "days_to_labour")
        for name in ("discovery", "validation")
    )
    model = evoprot.PanelRegressor().fit(first.X, first.y, first.groups)
    print("labour", evoprot.validate(model, second), sep="\n")
    (X, y), (new, truth) = load("chop"), load("rchop")
    print(
        "chop to rchop", evoprot.validate(evoprot.PanelSurvival().fit(X, y), new, truth), sep="\n"
    )
    print(f"Lasso Cox: {index(lasso_cox(X, y, new), truth):.3f}")


def speed():
    print("| Shape | Classes | A number | Survival |")
    for shape in ((24, 76), (120, 2000), (253, 15_154), (500, 2000), (2000, 2000), (8000, 2000)):
        X, classes = cohort(*shape)
        signal = pd.Series(X[:, :20].sum(axis=1) - X[:, :20].mean(axis=0).sum()) / 5
        rng = np.random.default_rng(0)
        plain = seconds(partial(evoprot.PanelSearch().fit, X, classes))
        others = [
            seconds(partial(search().fit, X, cohorts.outcome(kind, signal, rng)))
            for kind, search in cohorts.SEARCHES.items()
        ]
        print(f"| {shape} | {plain:.3f} s |", " | ".join(f"{one / plain:.2f}x" for one in others))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["errors", "concordance", "external", "speed"]:
        globals()[part]()
