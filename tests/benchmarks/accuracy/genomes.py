"""What evolving more than columns gains. Name some parts to run only those.

parameters: an SVM's C and gamma with the panel, against sklearn-genetic-opt's two searches
formulas:   how often planted formulas are recovered
noise:      racing against the plain genetic algorithm, on the noisy test problem
wrappers:   the same with `knn` and `mlp`, trained on 24 samples of real cohorts
"""

import random
import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import loguniform, sem
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evoprot

from ..common import half_split, real_cohort

RANGES = {"svc__C": (0.01, 100), "svc__gamma": (0.001, 10)}
# The smallest cohort gets more splits, since its errors vary most.
SPLITS = {"rings": 6, "mtbls404": 6, "singh": 6, "alon": 16}
RIVALS = {
    "genetic": {"strategy": "genetic"},
    "genetic, with racing's selection": {"strategy": "genetic", "selection": "elitism"},
    "racing": {"strategy": "racing"},
}


def error(model, X, y):
    return 100 * (1 - balanced_accuracy_score(y, model.predict(X)))


def mean(values, digits=1):
    return f"{np.mean(values):.{digits}f} ± {sem(values):.{digits}f}"


def rings():
    """Two of 30 features place the classes on two circles, and neither tells much alone."""
    rng = np.random.default_rng(0)
    X, y, angles = rng.normal(size=(240, 30)), np.arange(240) % 2, rng.uniform(0, 2 * np.pi, 240)
    X[:, :2] = (1 + y + rng.normal(0, 0.25, 240))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return X, y


def peer(X, y, model, options, seed):
    """Return the chosen columns, their tuned model, and the number of candidates that it scored."""
    from sklearn_genetic import GAFeatureSelectionCV, GASearchCV
    from sklearn_genetic.space import Continuous

    random.seed(seed)
    np.random.seed(seed)
    options = options | {"verbose": False, "population_size": 20}
    features = GAFeatureSelectionCV(model, generations=20, max_features=10, **options).fit(X, y)
    grid = {name: Continuous(*ends, distribution="log-uniform") for name, ends in RANGES.items()}
    columns = features.support_
    tuned = GASearchCV(model, param_grid=grid, generations=5, **options).fit(X[:, columns], y)
    return columns, tuned, len(features.fitness_cache) + len(tuned.fitness_cache)


def parameters(sets=SPLITS):
    print("| Set | Peer's error | Ours | Difference | Peer's seconds | Ours | Evaluations |")
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    grid = {f"fitness__estimator__{name}": loguniform(*ends) for name, ends in RANGES.items()}
    for name, splits in sets.items():
        (X, y), rows = rings() if name == "rings" else real_cohort(name)[:2], []
        for seed in range(splits):
            train, test = half_split(y, seed)
            folds = StratifiedKFold(3, shuffle=True, random_state=seed)
            options, start = {"cv": folds, "scoring": "balanced_accuracy"}, time.process_time()
            columns, theirs, count = peer(X[train], y[train], model, options, seed)
            between = time.process_time()
            ours = evoprot.PanelSearch(
                fitness={"name": "estimator", "estimator": model, **options},
                param_distributions=grid,
                population_size=20,
                stop={"name": "evaluations", "limit": count},
                random_state=seed,
            ).fit(X[train], y[train])
            times = between - start, time.process_time() - between
            errors = error(theirs, X[test][:, columns], y[test]), error(ours, X[test], y[test])
            rows.append([*errors, errors[1] - errors[0], *times, count])
        print("|", name, "|", " | ".join(map(mean, np.transpose(rows))), "|", flush=True)


def formulas():
    """200 samples x 200 features, with noise of 0.3 times the spread of the planted formula."""
    print(
        "| Planted | Features | Number: its terms | Classes: its markers | Survival: its markers |"
    )
    planted = {"log(A / B)": {"log(A / B)"}, "A * B - C": {"A * B", "C"}}
    for text, kind in [(text, "log-normal") for text in planted] + [("A * B - C", "normal")]:
        hits = np.zeros(3, int)
        for seed in range(1000, 1020):  # Nothing was tuned on these.
            rng = np.random.default_rng(seed)
            values = rng.normal(size=(200, 200))
            X = pd.DataFrame(values if kind == "normal" else np.exp(values / 2)).add_prefix("x")
            X = X.rename(columns={"x17": "A", "x80": "B", "x150": "C"})
            signal = X.eval(text) / X.eval(text).std()
            y, markers = signal + rng.normal(0, 0.3, 200), set(text) & set("ABC")
            times = pd.DataFrame({"time": rng.exponential(np.exp(-2 * signal))})
            times["event"] = rng.random(200) < 0.8
            options = {"encoding": "formula", "random_state": seed}
            hits += [
                set(evoprot.PanelRegressor(**options).fit(X, y).model_.names) == planted[text],
                set(evoprot.PanelSearch(**options).fit(X, y > y.median()).markers_.index)
                == markers,
                set(evoprot.PanelSurvival(**options).fit(X, times).markers_.index) == markers,
            ]
        print(f"| `{text}` | {kind} |", " | ".join(map(str, hits)), "|", flush=True)


def noise(seeds=30):
    print("| Population | Evaluations |", " | ".join(RIVALS), "| Gain on the better rival |")
    noisy, exact = (evoprot.suite(seed=1)[name] for name in ("noisy", "additive"))
    X, y = noisy.data()
    prepared = exact.prepare(evoprot.TrainingData(X.to_numpy(), y))
    for size, budget in (50, 2000), (50, 5000), (200, 5000), (200, 10_000), (200, 20_000):
        stop, true, cells = {"name": "evaluations", "limit": budget}, [], []
        for rival in RIVALS.values():
            options = rival | noisy.settings() | {"population_size": size, "stop": stop}
            runs = [
                evoprot.PanelSearch(**options, random_state=100 + i).fit(X, y) for i in range(seeds)
            ]
            panels = evoprot.Panels.of([run.panel_ for run in runs])
            true.append(exact.score_all(panels, prepared)["score"])
            cells.append(
                f"{true[-1].mean():.3f} ({np.mean([run.search_score_ for run in runs]):.3f})"
            )
        gain = mean(true[-1] - max(true[:-1], key=np.mean), 3)
        print(f"| {size} | {budget:,} | {' | '.join(cells)} | {gain} |", flush=True)


def wrappers(splits=20):
    print("| Fitness | Set | genetic | racing | Difference |")
    for fitness, budget in ("knn", 5000), ("mlp", 1000):
        options = {"fitness": fitness, "stop": {"name": "evaluations", "limit": budget}}
        differences = []
        for name in "alon", "golub", "singh", "mtbls404":
            X, y, _ = real_cohort(name)
            errors = np.empty((2, splits))
            for seed in range(splits):
                train, test = train_test_split(
                    range(len(y)), train_size=24, stratify=y, random_state=seed
                )
                for row, strategy in enumerate(["genetic", "racing"]):
                    search = evoprot.PanelSearch(
                        **options, strategy=strategy, population_size=50, random_state=seed
                    )
                    errors[row, seed] = error(search.fit(X[train], y[train]), X[test], y[test])
            differences += list(change := errors[1] - errors[0])
            means = " | ".join(f"{own.mean():.1f}" for own in errors)
            print(f"| `{fitness}` | {name} | {means} | {mean(change)} |", flush=True)
        print(f"| `{fitness}` | all | | | {mean(differences)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (parameters, formulas, noise, wrappers)}
    for name in sys.argv[1:] or parts:
        parts[name]()
