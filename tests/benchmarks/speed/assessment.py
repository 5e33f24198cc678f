"""How long an honest estimate takes: `python -m tests.benchmarks.speed.assessment`."""

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectFwe
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import evoprot

from ..common import data_folder, seconds, show


def main():
    data = evoprot.read(data_folder() / "ovarian-8-7-02")
    X, y = data.X.loc[:, ~evoprot.noise_region(data.X)], data.y

    def assess(**options):
        return evoprot.assess(evoprot.PanelSearch(), X, y, **options)

    def once(call):
        return seconds(call, repeats=1, warm_up=False)

    assess(cv=2, baselines=True)
    splits = [(fold.train, fold.test) for fold in assess().folds]
    # In turns. Workers are forks only under `NO_IDLE_THREADS` of evoprot/cli/process.py.
    pairs = [[once(lambda n=n: assess(n_jobs=n)) for n in (1, 2)] for _ in range(7)]
    serial, both = np.median(pairs, axis=0)

    train = X.to_numpy()[splits[0][0]], np.asarray(y)[splits[0][0]]
    adaboost = make_pipeline(SelectFwe(), AdaBoostClassifier(n_estimators=150, random_state=0))
    one_fit = once(lambda: adaboost.fit(*train))
    bare = once(lambda: cross_validate(evoprot.PanelSearch(), X, y, cv=splits))

    three = "3 x one AdaBoost fit, on the screened positions"
    show("25 outer searches, two workers", both, three, 3 * one_fit)
    show("25 outer searches, two workers, the first call", pairs[0][1], "one core", pairs[0][0])
    show("25 outer searches, two workers", both, "one core", serial)
    show("assess, one core", serial, "cross_validate, for accuracy alone", bare)
    show("Boosting", seconds(lambda: evoprot.Boosting().fit(*train)), "scikit-learn", one_fit)
    print(
        f"With the baselines, two workers: {once(lambda: assess(baselines=True, n_jobs=2)):.2f} s"
    )
    print(f"The audit: {seconds(lambda: evoprot.audit(data.X, y)):.2f} s")


if __name__ == "__main__":
    main()
