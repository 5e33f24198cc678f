"""The fitnesses `mlp`, `knn` and `estimator` beside their peers, on one core.

Name some of mlp, knn and estimator to run only those.
"""

import random
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import evoprot

from ..common import data_folder, seconds, show

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def cohort(name):
    stored = np.load(data_folder() / "suite" / f"{name}.npz")
    return stored["X"].astype(float), np.unique(stored["y"], return_inverse=True)[1]


def simulated(n_samples, n_features):
    """Correlated features, and classes that overlap. No real cohort here is this large."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n_samples, 10))
    X = factors @ rng.normal(size=(10, n_features)) + 3 * rng.normal(size=(n_samples, n_features))
    return X, (factors[:, 0] + factors[:, 1] ** 2 / 2 + rng.normal(size=n_samples) / 2 > 0.5) * 1


def subsets(X, y, n_train, n_inputs, count):
    """Random columns and splits. They come standardised, which only the peer is spared."""
    rng = np.random.default_rng(1)
    for seed in range(count):
        columns = X[:, rng.choice(X.shape[1], n_inputs, replace=False)]
        train, test, y_train, y_test = train_test_split(
            columns, y, train_size=n_train, stratify=y, random_state=seed
        )
        scaler = StandardScaler().fit(train)
        yield scaler.transform(train), y_train, scaler.transform(test), y_test


def time_and_error(fit, cases):
    """The mean seconds of a fit, and the mean held-out error in percent."""
    fit(*cases[0][:2], 0)
    start = time.perf_counter()
    models = [fit(X, y, seed) for seed, (X, y, _, _) in enumerate(cases)]
    each = (time.perf_counter() - start) / len(cases)
    errors = [
        np.mean(model.predict_proba(X).argmax(axis=1) != y)
        for model, (_, _, X, y) in zip(models, cases, strict=True)
    ]
    return each, 100 * np.mean(errors)


def mlp():
    fitness = evoprot.component("fitness", "mlp")

    def our_fit(X, y, seed):
        context = evoprot.PanelContext(np.arange(X.shape[1]), evoprot.TrainingData(X, y, seed=seed))
        return fitness.model(X, y, context)

    def their_fit(solver, X, y, seed):
        return MLPClassifier((10,), solver=solver, random_state=seed).fit(X, y)

    for name, data, n_train, n_inputs, count in [
        ("golub", cohort("golub"), 20, 38, 60),
        ("alon", cohort("alon"), 20, 38, 60),
        ("singh", cohort("singh"), 20, 38, 60),
        ("srbct", cohort("srbct"), 20, 38, 60),
        ("ovarian-hires", cohort("ovarian-hires"), 200, 38, 30),
        ("ovarian-hires", cohort("ovarian-hires"), 200, 3000, 10),
        ("simulated", simulated(3000, 200), 2000, 38, 4),
        ("simulated", simulated(3000, 3000), 2000, 3000, 1),
    ]:
        cases = list(subsets(*data, n_train, n_inputs, count))
        ours, our_error = time_and_error(our_fit, cases)
        for solver in ("lbfgs", "adam"):
            theirs, error = time_and_error(partial(their_fit, solver), cases)
            job = f"One network, {name} {n_train} x {n_inputs} (error {our_error:.1f}%)"
            show(job, ours, f"MLPClassifier, {solver} (error {error:.1f}%)", theirs)


def knn():
    fitness = evoprot.component("fitness", "knn")
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier())
    rng = np.random.default_rng(0)

    def their_scores(X, y, panels, splits):
        return [cross_val_score(peer, X[:, panel], y, cv=splits) for panel in panels]

    for (X, y), size, count in [
        (cohort("singh"), 10, 30),
        (cohort("ovarian-hires"), 10, 30),
        (cohort("ovarian-hires"), 2000, 5),
        (simulated(2000, 200), 2, 5),
        (simulated(2000, 200), 10, 5),
        (simulated(2000, 2000), 1000, 1),
    ]:
        panels = evoprot.Panels.of([rng.choice(X.shape[1], size, False) for _ in range(count)])
        prepared = fitness.prepare(evoprot.TrainingData(X, y))
        ours = seconds(partial(fitness.score_all, panels, prepared))
        theirs = seconds(partial(their_scores, X, y, panels, prepared.splits), repeats=1)
        job = f"Five folds of knn, {len(y)} x {size}"
        show(job, ours / count, "KNeighborsClassifier", theirs / count)


def their_search(X, y, model, scoring, size):
    """The panels that it scored. Its default mutation would flip most bits."""
    from sklearn_genetic import GAFeatureSelectionCV

    random.seed(0)
    np.random.seed(0)
    search = GAFeatureSelectionCV(
        clone(model),
        cv=FOLDS,
        scoring=scoring,
        population_size=size,
        generations=2,
        crossover_probability=0.9,
        mutation_probability=2 / X.shape[1],
        max_features=15,
        verbose=False,
    )
    return [np.flatnonzero(mask).tolist() for mask in search.fit(X, y).fitness_cache]


def our_search(X, y, model, scoring, panels):
    """Starts from, and stops after, these very panels."""
    search = evoprot.PanelSearch(
        fitness={"name": "estimator", "estimator": model, "scoring": scoring, "cv": FOLDS},
        max_features=max(map(len, panels)),
        initial_panels=panels,
        population_size=len(panels),
        stop={"name": "evaluations", "limit": len(panels)},
    )
    assert search.fit(X, y).n_evaluations_ == len(panels)


def bare_fits(X, y, model, panels):
    """The floor: what the estimator's own `fit` and `predict` take."""
    splits, model = list(FOLDS.split(X, y)), clone(model)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for columns in (X[:, panel] for panel in panels):
            for train, test in splits:
                model.fit(columns[train], y[train]).predict(columns[test])


def estimator():
    for name, model, scoring, size in [
        ("mtbls404", LogisticRegression(), "accuracy", 12),
        ("mtbls404", LogisticRegression(), "roc_auc", 12),
        ("mtbls404", SVC(), "accuracy", 12),
        ("mtbls404", KNeighborsClassifier(), "accuracy", 12),
        ("mtbls404", LinearDiscriminantAnalysis(), "accuracy", 12),
        ("mtbls404", GaussianNB(), "accuracy", 12),
        ("mtbls404", DecisionTreeClassifier(), "accuracy", 12),
        ("mtbls404", make_pipeline(StandardScaler(), SVC()), "accuracy", 12),
        ("mtbls404", RandomForestClassifier(20), "accuracy", 3),
        ("singh", LogisticRegression(), "accuracy", 12),
        ("singh", SVC(), "accuracy", 12),
    ]:
        X, y = cohort(name)
        job = StandardScaler().fit_transform(X), y, model
        panels = their_search(*job, scoring, size)
        calls = [
            partial(our_search, *job, scoring, panels),
            partial(their_search, *job, scoring, size),
            partial(bare_fits, *job, panels),
        ]
        rounds = [[seconds(call, 1, warm_up=False) for call in calls] for _ in range(3)]
        ours, theirs, floor = np.median(rounds, axis=0) / len(panels)
        label = f"{type(model).__name__}, {scoring}, {X.shape[1]} features"
        show(f"One panel, {label} (bare fits {floor:.2g} s)", ours, "sklearn-genetic-opt", theirs)


def main():
    warnings.simplefilter("ignore")  # the peers' ConvergenceWarning
    with threadpool_limits(1):
        for part in (mlp, knn, estimator):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()


if __name__ == "__main__":
    main()
