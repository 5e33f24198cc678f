"""How long an honest estimate takes: `python -m tests.benchmarks.assessment`."""

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectFwe
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import evoprot

from .common import data_folder, seconds, show


def main():
    data = evoprot.read(data_folder() / "ovarian-8-7-02")
    X, y = data.X.loc[:, ~evoprot.noise_region(data.X)], data.y

    def assess(**options):
        return evoprot.assess(evoprot.PanelSearch(), X, y, **options)

    def once(call):
        return seconds(call, repeats=1, warm_up=False)

    assess(cv=2, baselines=True)
    splits = [(fold.train, fold.test) for fold in assess().folds]
    serial = seconds(assess, warm_up=False)
    cold = once(lambda: assess(n_jobs=2))
    warm = seconds(lambda: assess(n_jobs=2), warm_up=False)

    train = X.to_numpy()[splits[0][0]], np.asarray(y)[splits[0][0]]
    adaboost = make_pipeline(SelectFwe(), AdaBoostClassifier(n_estimators=150, random_state=0))
    one_fit = once(lambda: adaboost.fit(*train))
    bare = once(lambda: cross_validate(evoprot.PanelSearch(), X, y, cv=splits))

    three = "3 x one AdaBoost fit, on the screened positions"
    show("25 outer searches, two running workers", warm, three, 3 * one_fit)
    show("25 outer searches, two new workers", cold, three, 3 * one_fit)
    show("25 outer searches, two running workers", warm, "one core", serial)
    show("25 outer searches, two new workers", cold, "one core", serial)
    show("assess, one core", serial, "cross_validate, for accuracy alone", bare)
    show("Boosting", seconds(lambda: evoprot.Boosting().fit(*train)), "scikit-learn", one_fit)
    print(f"Starting the workers: {cold - warm:.2f} s")
    print(
        f"With the baselines, two workers: {once(lambda: assess(baselines=True, n_jobs=2)):.2f} s"
    )
    print(f"The audit: {seconds(lambda: evoprot.audit(data.X, y)):.2f} s")


if __name__ == "__main__":
    main()
