"""How often ordinary and spoilt held-out samples get no call, on every public set in five forms.

Name some sets to run only those. Each is split in half by subject, several times.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import evoprot

from ..common import data_folder

SPLITS = 6
SEARCHES = {
    "classes": evoprot.PanelSearch,
    "number": evoprot.PanelRegressor,
    "survival": evoprot.PanelSurvival,
}
FILES = {
    "ovarian": ("ovarian-8-7-02", {}),
    "alzheimer": ("files/Alzheimer.xlsx", {"label": "_primary biochemical AD classification"}),
    "seldi": ("files/seldi-replicates", {}),
    "resistance": ("files/maldi-resistance", {"label": "Drug"}),
    "pancreas": ("files/pancreas.arff", {}),
    "colon": ("files/colon.mat", {}),
    "chemotherapy": ("studies/chemotherapy/discovery.csv", {"label": "Chemotherapy response"}),
    "false_log2": ("small/tables/false_log2.csv", {}),
    "colon_survival": ("tables/colon_survival.txt", {"time": "futime", "event": "fustat"}),
}


def cohorts(names):
    """Each set's name, table, outcome, subjects, kind of outcome and m/z axis."""
    folder = data_folder()
    for path in sorted([*folder.glob("suite/*.npz"), *folder.glob("wider/*.npz")]):
        if names and path.stem not in names:
            continue
        arrays = np.load(path)
        if "time" in arrays:
            kind, y = "survival", pd.DataFrame({key: arrays[key] for key in ("time", "event")})
        else:
            kind = "classes" if "y" in arrays else "number"
            y = pd.Series(arrays["y" if "y" in arrays else "value"])
        X = pd.DataFrame(arrays["X"].astype(float)).add_prefix("f")
        yield path.stem, X, y, arrays.get("groups"), kind, None
    for name, (path, options) in FILES.items():
        if not names or name in names:
            data = evoprot.read(folder / path, **options)
            kind = "survival" if "time" in options else "classes"
            yield name, data.X, data.y, data.groups, kind, data.mz


def forms(X):
    """The table as it was measured, and as others might deliver it."""
    yield "as measured", X
    yield "median-scaled", X / X.abs().where(X != 0).median().fillna(1)
    yield "standardised", (X - X.mean()) / X.std().where(X.std() > 0, 1)
    yield "logged", np.log2(X.where(X > 0)) if (X > 0).mean(axis=None) > 0.9 else np.arcsinh(X)
    yield "binary", (X.quantile(0.8) < X).astype(float)


def refused(model, X):
    return evoprot.call(model, X)["call"].isna().to_numpy()


def one_marker(model, X, factor):
    """The share that gets no call, with each sample's markers in turn in another unit."""
    values = X.to_numpy(copy=True)
    rows = np.arange(len(X))
    places = rows, X.columns.get_indexer(model.markers_.index)[rows % len(model.panel_)]
    is_changed = np.nan_to_num(values[places]) != 0
    values[places] *= factor
    found = refused(model, pd.DataFrame(values, X.index, X.columns))[is_changed]
    return found.mean() if len(found) else np.nan


def shares(X, y, groups, kind, seed):
    search = SEARCHES[kind](population_size=50, stop={"name": "generations", "limit": 3})
    cohort = evoprot.Cohort.of(X, y, groups, kind=search.outcome_type)
    rng = np.random.default_rng(seed)
    train, test = evoprot.cohort.stratified_folds(cohort.outcome.strata, cohort.subjects, 2, rng)[0]
    model = search.fit(X.iloc[train], y.iloc[train], cohort.subjects[train])
    # Only these columns are read, and leaving out the others saves time.
    X = X.iloc[:, model.predictor_.profile.columns]
    old, new, markers = X.iloc[train], X.iloc[test], model.markers_.index
    for table in (old, old[markers]):
        model.predict(table)  # raises if it takes a training sample for unusable
    tables = {
        "training": old,
        "ordinary": new,
        "markers alone": new[markers],
        "missing": new * np.nan,
        "zero": new * 0,
        "x 1000": new * 1000,
        "/ 1000": new / 1000,
        "markers x 1000": new[markers] * 1000,
    }
    if (new < 0).mean(axis=None) < 0.01:  # a logarithm is a mistake only where values are amounts
        tables["log2"] = np.log2(new.where(new > 0))
    row = {name: refused(model, table).mean() for name, table in tables.items()}
    row["one x 1000"], row["one / 1000"] = (one_marker(model, new, f) for f in (1000, 0.001))
    return row


def main():
    warnings.simplefilter("ignore")
    rows = {}
    for name, X, y, groups, kind, mz in cohorts(sys.argv[1:]):
        if mz is not None:  # the preparation sees no outcome
            X = make_pipeline(*evoprot.preparation_steps(mz, mz_min="noise")).fit_transform(X)
        for form, table in forms(X):
            found = [shares(table, y, groups, kind, seed) for seed in range(SPLITS)]
            rows[form, name] = (100 * pd.DataFrame(found).mean()).to_dict()
    table = pd.DataFrame.from_dict(rows, orient="index").sort_index()
    print(table.round(1).to_string(), end="\n\nMeans\n")
    print(table.groupby(level=0).mean().round(2).to_string(), end="\n\nWorst\n")
    print(table[["training", "ordinary", "markers alone"]].groupby(level=0).max().round(2))


if __name__ == "__main__":
    main()
