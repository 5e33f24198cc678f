"""A default fit beside abess and boosting, on made-up and real data."""

import numpy as np
from threadpoolctl import threadpool_limits

import evoprot

from ..common import cohort, half_split, ovarian, real_cohort, seconds, show
from ..rivals import boosting

TUNED = [(100, 1500), (250, 15_000), (2000, 5000), (20_000, 3000)]
UNTUNED = [(60, 50_000), (500, 8000), (1000, 20_000), (6000, 600), (400, 6000, 4)]
REAL = ["arcene", "singh", "tox-171", "mtbls90"]


def data(name):
    if isinstance(name, str):
        X, y, _ = real_cohort(name)
        return np.where(np.isnan(X), np.nanmedian(X, 0), X), y
    return cohort(*name)


def default_fit(name):
    X, y = data(name)
    evoprot.PanelSearch().fit(X[:, :50], y)
    return seconds(lambda: evoprot.PanelSearch().fit(X, y), 9 if X.size < 5e6 else 3, False)


def abess_fit(name):
    import abess

    X, y = data(name)
    model = abess.LogisticRegression if y.max() == 1 else abess.MultinomialRegression
    with threadpool_limits(1):
        return seconds(lambda: model(support_size=10).fit(X, y), 3, warm_up=X.size < 5e6)


def main():
    print("| Data | Default | abess | Times as fast |")
    for name in TUNED + UNTUNED + REAL:
        ours, theirs = default_fit(name), abess_fit(name)
        print(f"| {name} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.2g} |", flush=True)
    X, y, _ = ovarian()
    train, _ = half_split(y, 0)
    X, y = (X / X.mean(1, keepdims=True))[train], y[train]
    ours = seconds(lambda: evoprot.PanelSearch().fit(X, y), repeats=7)
    theirs = seconds(lambda: boosting().fit(X, y), warm_up=False)
    show("A default fit on half of the ovarian spectra", ours, "SelectFwe + AdaBoost", theirs)


if __name__ == "__main__":
    main()
