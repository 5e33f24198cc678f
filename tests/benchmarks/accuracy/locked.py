"""What a locked model does under drift, at its cut-off, and in another laboratory."""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import evoprot

from ..common import data_folder, half_split

SPLITS, COHORTS = 20, 100


def shifted(X, mz, share):
    values = [np.interp(mz / (1 + share), mz, spectrum) for spectrum in X.to_numpy()]
    return pd.DataFrame(np.array(values), X.index, X.columns)


def drift():
    """Held-out error in percent on the ovarian spectra."""
    data, rows = evoprot.read(data_folder() / "ovarian-8-7-02"), []
    X, y = data.X, data.y.to_numpy()
    tables = {"as measured": X, "gain 0.5": X / 2, "gain 2": X * 2}
    tables |= {f"shift {one:+.1%}": shifted(X, data.mz, one) for one in (-0.005, 0.002, 0.005)}
    for align in (False, None):
        for seed in range(SPLITS):
            train, test = half_split(y, 300 + seed)
            steps = evoprot.preparation_steps(data.mz, mz_min="noise", align=align)
            model = make_pipeline(*steps, evoprot.PanelSearch()).fit(X.iloc[train], y[train])
            errors = {key: 1 - model.score(one.iloc[test], y[test]) for key, one in tables.items()}
            rows.append(errors | {"aligned": align is None})
    print((100 * pd.DataFrame(rows).groupby("aligned").mean()).round(1).to_string())


def subjects(rng, count):
    y = np.arange(2 * count) % 2
    X = rng.normal(size=(2 * count, 200))
    X[:, :4] += 0.9 * y[:, None]
    return X, y


def cutoff():
    """A locked specificity of 95%, on 2,000 new controls and as many cases."""
    search = evoprot.PanelSearch(threshold={"specificity": 0.95}, positive=1)
    search.set_params(stop__limit=15)
    for controls in (40, 100):
        rates = []
        for seed in range(COHORTS):
            rng = np.random.default_rng([controls, seed])
            X, y = subjects(rng, 2000)
            called = search.fit(*subjects(rng, controls)).predict(X)
            rates.append([1 - called[y == 0].mean(), called[y == 1].mean()])
        specificity, sensitivity = np.mean(rates, axis=0)
        spread = np.std(rates, axis=0)[0]
        print(f"{controls} controls: {specificity:.3f} (sd {spread:.3f}); {sensitivity=:.2f}")


def cancerseek(rng):
    arrays = np.load(data_folder() / "wider/cancerseek.npz")
    X, y = arrays["X"].astype(float), arrays["y"]
    y = (y == pd.Series(y).mode()[0]).astype(int)  # the cases are the larger class
    train, test = half_split(y, rng)
    return X[train], y[train], X[test], y[test]


def log_normal(rng):
    (X, y), (new, truth) = subjects(rng, 200), subjects(rng, 1500)
    return np.exp(X), y, np.exp(new), truth


def reference_controls():
    """A locked specificity in a laboratory that has a gain and a power of its own for each marker.

    The model is recalibrated on 40 new controls, ten times for each of ten training cohorts.
    """
    rows = []
    for draw, wanted, seed in itertools.product((cancerseek, log_normal), (0.95, 0.99), range(10)):
        rng = np.random.default_rng(seed)
        X, y, new, truth = draw(rng)
        search = evoprot.PanelSearch(threshold={"specificity": wanted}, positive=1)
        model = search.set_params(stop__limit=5).fit(X, y)
        same = evoprot.recalibrate(model, X[y == 0], y[y == 0])
        changed = (same.predict(new) != model.predict(new)).sum()
        theirs = rng.lognormal(0, 1, X.shape[1]) * new ** rng.uniform(0.8, 1.25, X.shape[1])
        for _ in range(10):
            is_tested = np.ones(len(new), bool)
            is_tested[rng.choice(np.flatnonzero(truth == 0), 40, replace=False)] = False
            anchored = evoprot.recalibrate(model, theirs[~is_tested], truth[~is_tested])
            row = {"data": draw.__name__, "wanted": wanted, "changed by training controls": changed}
            for name, fitted, table in (("locked", model, new), ("recalibrated", anchored, theirs)):
                right = evoprot.call(fitted, table[is_tested])["call"] == truth[is_tested]
                rates = 100 * right.groupby(truth[is_tested]).mean()  # a no-call is not right
                row |= {f"{name} specificity": rates[0], f"{name} sensitivity": rates[1]}
            rows.append(row)
    groups = pd.DataFrame(rows).groupby(["data", "wanted"])
    print(groups.mean().assign(sd=groups["recalibrated specificity"].std()).round(1).T.to_string())


def laboratory():
    folder, label = data_folder() / "studies/chemotherapy", "Chemotherapy response"
    first, second = (
        evoprot.read(folder / f"{one}.csv", label) for one in ("discovery", "validation")
    )
    model = evoprot.PanelSearch().fit(first.X, first.y)
    print(evoprot.validate(model, second))
    for name, fitted, X in [
        ("discovery", model, first.X),
        ("validation", model, second.X),
        ("recalibrated", evoprot.recalibrate(model, second.X), second.X),
        ("on 40", evoprot.recalibrate(model, second.X.sample(40, random_state=0)), second.X),
    ]:
        print(name, evoprot.call(fitted, X)["call"].value_counts(dropna=False).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ["drift", "cutoff", "reference_controls", "laboratory"]:
        globals()[name]()
