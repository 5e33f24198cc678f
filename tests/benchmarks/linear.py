"""A default fit beside boosting, and what the default fitness costs as the data grow."""

import evoprot

from .common import cohort, half_split, ovarian, seconds, show
from .rivals import boosting


def main():
    X, y, _ = ovarian()
    train, _ = half_split(y, 0)
    X, y = (X / X.mean(1, keepdims=True))[train], y[train]
    ours = seconds(lambda: evoprot.PanelSearch().fit(X, y), repeats=7)
    theirs = seconds(lambda: boosting().fit(X, y), warm_up=False)
    show("A default fit on half of the ovarian spectra", ours, "SelectFwe + AdaBoost", theirs)
    for shape in [(253, 15_154), (2500, 15_154), (253, 150_000)]:
        data = cohort(*shape)
        taken = seconds(lambda data=data: evoprot.PanelSearch().fit(*data), 1, warm_up=False)
        print(f"A default fit on {shape[0]:,} x {shape[1]:,}: {taken:.2f} s", flush=True)


if __name__ == "__main__":
    main()
