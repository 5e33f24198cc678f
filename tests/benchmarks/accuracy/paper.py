"""The figures of docs/for-a-paper.md and docs/planning.md.

python -m tests.benchmarks.accuracy.paper [ratios] [plain] [stages] [bands] [simulated_bands]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import evoprot
from tests.benchmarks.common import data_folder
from tests.cohorts import SEARCHES, WEIGHTS, known_truth, search_for
from tests.evaluation.test_effects import by_statsmodels, slopes

DRAWS = 20
SEEDS = range(200, 200 + DRAWS)  # These played no part in choosing the methods.


def real(name):
    """A default search, X and y."""
    (file,) = data_folder().glob(f"*/{name}.npz")
    stored = np.load(file)
    X = pd.DataFrame(stored["X"], columns=stored.get("feature_names"))
    X = X.loc[:, ~X.columns.duplicated()]
    if "time" in stored:
        y = pd.DataFrame({"event": stored["event"].astype(bool), "time": stored["time"]})
        return evoprot.PanelSurvival(), X, y
    if "value" in stored:
        return evoprot.PanelRegressor(), X, pd.Series(stored["value"])
    return evoprot.PanelSearch(), X, pd.Series(stored["y"])


def ratios(cohorts=1000):
    """How often an interval holds the true slope, and how far it ever lies from statsmodels'."""
    print("| Outcome | Subjects | Covers | Largest difference from statsmodels |")
    designs = [(kind, count, "") for kind in SEARCHES for count in (100, 400)]
    designs += [("survival", 200, "tied"), ("two classes", 100, "in triplicate")]
    for kind, count, how in designs:
        model, hits, gaps = search_for(kind).fit(*known_truth(kind, 80, 0)), [], []
        truth = np.outer(WEIGHTS, [1, 2]).ravel() if kind == "three classes" else WEIGHTS
        for seed in range(1, cohorts + 1):
            X, y = known_truth(kind, count, seed)
            rows = np.arange(count).repeat(3 if how == "in triplicate" else 1)
            if how == "tied":
                y["time"] = np.ceil(y["time"] / 2)
            noise = np.random.default_rng(seed).lognormal(0, 0.02, (len(rows), 8))
            values = X.to_numpy()[rows] * (noise if how == "in triplicate" else 1)
            new = pd.DataFrame(values, columns=X.columns), y.iloc[rows].reset_index(drop=True)
            found = slopes(evoprot.validate(model, *new, rows).effects)
            hits.append((found[:, 1] < truth) & (truth < found[:, 2]))
            if seed <= 5 and len(rows) == count:
                gaps.append(abs(found - by_statsmodels(kind, np.log2(X.iloc[:, :3]), y)).max())
        gap = f"{max(gaps):.0e}" if gaps else ""
        print(f"| {kind} {how} | {count} | {np.mean(hits):.1%} | {gap} |", flush=True)


def plain():
    """What the plain model costs on real cohorts, and the rows of both assay sheets."""
    print("| Cohort | Metric | Default | Plain | Rows of the assay sheets |")
    for name in ("cancerseek", "mtbls90", "singh", "gut-cirrhosis", "riboflavin", "nki70"):
        search, X, y = real(name)
        cost = evoprot.assess(search, X, y, cv=5, repeats=2).plain_cost
        metric = "auc" if isinstance(search, evoprot.PanelSearch) else cost.index[0]
        sheets = [
            len(evoprot.assay_sheet(search.set_params(model=model).fit(X, y)))
            for model in (None, "plain")
        ]
        own, simple, _ = cost.loc[metric]
        print(f"| {name} | {metric} | {own:.3f} | {simple:.3f} | {sheets} |", flush=True)


def staged(count, seed, shape):
    """Four stages, in which five of 300 log-normal markers rise by the steps of a `shape`."""
    rng, codes = np.random.default_rng(seed), np.arange(count) % 4
    logs = rng.normal(size=(count, 300))
    logs[:, :5] += np.array(shape)[codes, None]
    stages = pd.Categorical.from_codes(codes, ["I", "II", "III", "IV"], ordered=True)
    return pd.DataFrame(np.exp(0.7 * logs)).add_prefix("P"), pd.Series(stages)


def stages():
    """The mean error in stages on new subjects, with and without the order."""
    print("| Steps | Subjects | With the order | Without | Lower in |")
    shapes = {"even": [0, 0.5, 1, 1.5], "late": [0, 0.2, 0.6, 1.8], "strong": [0, 1, 2, 3]}
    for name, shape in shapes.items():
        new, truth = staged(2000, 1000, shape)
        for count in (60, 240):
            errors = np.zeros((DRAWS, 2))
            for draw, seed in enumerate(SEEDS):
                X, y = staged(count, seed, shape)
                for side, given in enumerate((y, y.astype(str))):
                    called = evoprot.PanelSearch().fit(X, given).predict(new)
                    steps = pd.Categorical(called, y.cat.categories).codes - truth.cat.codes
                    errors[draw, side] = abs(steps).mean()
            with_order, without = errors.mean(axis=0)
            wins = f"{(errors[:, 0] < errors[:, 1]).sum()} of {DRAWS}"
            print(f"| {name} | {count} | {with_order:.2f} | {without:.2f} | {wins} |", flush=True)


def _show_bands(name, bands, truths):
    estimate, low, high = np.transpose(bands)
    held = ((low <= truths) & (truths <= high)).sum()
    figures = f"{np.mean(truths):.3f} | {estimate.mean():.3f} | {np.median(high - low):.2f}"
    print(f"| {name} | {figures} | {held} of {len(bands)} |", flush=True)


def _band(search, X, y, seed):
    curve = evoprot.learning_curve(search, X, y, repeats=2, random_state=seed)
    return curve.table.iloc[-1][["estimate", "low", "high"]].to_numpy(float)


def bands():
    """From a random third of a real cohort, whether the band holds the result of all of it."""
    print("| Cohort | Result | Mean forecast | Width | Held |")
    for name in ("cancerseek", "mtbls90", "nki70", "rchop"):
        search, X, y = real(name)
        strata, found = y["event"] if y.ndim > 1 else y, []
        for seed in SEEDS:
            third = train_test_split(X, y, train_size=1 / 3, stratify=strata, random_state=seed)
            found.append(_band(search, third[0], third[2], seed))
        _show_bands(name, found, evoprot.assess(search, X, y).headline.estimate)


def simulated_bands():
    """The same where the larger cohort shares no subject with the pilot, and markers are rare."""
    print("| Design | Result | Mean forecast | Width | Held |")
    for kind, count, features, options in [
        ("two classes", 120, 30, {"threshold": {"specificity": 0.9}}),
        ("two classes", 60, 500, {}),
        ("two classes", 200, 500, {}),
        ("number", 40, 500, {}),
        ("survival", 60, 500, {}),
    ]:
        search, new = SEARCHES[kind](**options), known_truth(kind, 3000, 999, features)
        found = [_band(search, *known_truth(kind, count, seed, features), 0) for seed in SEEDS]
        larger = (known_truth(kind, 3 * count, 100 + seed, features) for seed in SEEDS)
        results = (evoprot.validate(search.fit(*cohort), *new) for cohort in larger)
        truths = [result.summary.loc[result.question, "estimate"] for result in results]
        _show_bands(f"{kind}, {count} {options or ''}", found, np.array(truths))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for check in sys.argv[1:] or ["ratios", "plain", "stages", "bands", "simulated_bands"]:
        globals()[check]()
