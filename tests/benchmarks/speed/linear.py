"""The `linear` and the default recipe beside abess and boosting, on made-up and real data."""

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


def our_fit(name, search):
    X, y = data(name)
    search.fit(X[:, :50], y)
    return seconds(lambda: search.fit(X, y), 9 if X.size < 5e6 else 3, False)


def abess_fit(name):
    import abess

    X, y = data(name)
    model = abess.LogisticRegression if y.max() == 1 else abess.MultinomialRegression
    with threadpool_limits(1):
        return seconds(lambda: model(support_size=10).fit(X, y), 3, warm_up=X.size < 5e6)


def main():
    print("| Data | abess | `linear` | Times as fast | Default | Times as fast |")
    for name in TUNED + UNTUNED + REAL:
        theirs = abess_fit(name)
        ours = [
            our_fit(name, search) for search in (evoprot.recipe("linear"), evoprot.PanelSearch())
        ]
        cells = " | ".join(f"{taken:.3g} s | {theirs / taken:.2g}" for taken in ours)
        print(f"| {name} | {theirs:.3g} s | {cells} |", flush=True)
    X, y, _ = ovarian()
    train, _ = half_split(y, 0)
    X, y = (X / X.mean(1, keepdims=True))[train], y[train]
    ours = seconds(lambda: evoprot.PanelSearch().fit(X, y), repeats=7)
    theirs = seconds(lambda: boosting().fit(X, y), warm_up=False)
    show("A default fit on half of the ovarian spectra", ours, "SelectFwe + AdaBoost", theirs)


if __name__ == "__main__":
    main()
