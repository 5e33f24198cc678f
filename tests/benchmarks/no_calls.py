"""How often ordinary and spoilt held-out samples get no call, on every set of the suite."""

import warnings

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import evoprot

from .common import data_folder

DATA = data_folder()
SPLITS = 4
SPOILT = {
    "missing": lambda X: X * np.nan,
    "zero": lambda X: X * 0,
    "log2": lambda X: np.log2(X.clip(lower=X[X > 0].min(axis=None))),
    "x 1000": lambda X: X * 1000,
    "/ 1000": lambda X: X / 1000,
}


def cohorts():
    paths = {
        path.stem: (path, None) for path in sorted(DATA.glob("suite/*.npz")) if "y" in np.load(path)
    }
    paths |= {
        "ovarian": (DATA / "ovarian-8-7-02", None),
        "alzheimer": (DATA / "files/Alzheimer.xlsx", "_primary biochemical AD classification"),
        "seldi": (DATA / "files/seldi-replicates", None),
        "resistance": (DATA / "files/maldi-resistance", "Drug"),
        "pancreas": (DATA / "files/pancreas.arff", None),
        "colon": (DATA / "files/colon.mat", None),
        "chemotherapy": (DATA / "studies/chemotherapy/discovery.csv", "Chemotherapy response"),
    }
    for name, (path, label) in paths.items():
        yield name, evoprot.read(path, label)


def shares(data):
    cohort, rows = evoprot.Cohort.of(data), []
    steps = evoprot.preparation_steps(data.mz, **{} if data.mz is None else {"mz_min": "noise"})
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        train, test = evoprot.stratified_folds(cohort.outcome.strata, cohort.subjects, 2, rng)[0]
        search = evoprot.PanelSearch(stop={"name": "generations", "limit": 10})
        model = make_pipeline(*steps, search).fit(data.X.iloc[train], data.y.iloc[train])
        X = data.X.iloc[test]
        # A logarithm is a mistake only where the values were amounts.
        kinds = {
            key: one
            for key, one in SPOILT.items()
            if key != "log2" or (X < 0).mean(axis=None) < 0.01
        }
        tables = {"ordinary": X} | {key: spoil(X[:20]) for key, spoil in kinds.items()}
        row = {key: evoprot.call(model, one)["call"].isna().mean() for key, one in tables.items()}
        panel = (model[:-1].transform(X) if steps else X)[search.markers_.index]
        row["markers alone"] = evoprot.call(search, panel)["call"].isna().mean()
        row["alone x 1000"] = evoprot.call(search, panel * 1000)["call"].isna().mean()
        rows.append(row)
    return pd.DataFrame(rows).mean()


def main():
    warnings.simplefilter("ignore")
    table = 100 * pd.DataFrame({name: shares(data) for name, data in cohorts()}).T
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
