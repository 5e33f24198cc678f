"""Writes the dumps of the evoprot that is imported: `python -m tests.formats.make_dumps FOLDER`.

Each release's folder is written once, by that release.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import sklearn
from deap import tools
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from tests.formats import script

Y = np.array(["control", "case"] * 12)
MZ = 2000.5 + np.arange(40)
NOISE = np.cos(np.outer(np.arange(1, 25), MZ))
X = pd.DataFrame(
    (10 + 5 * np.sin(MZ / 2) + NOISE + np.outer(Y == "case", MZ > 2030)).round(3), columns=MZ
)
X = X.rename(columns=str).assign(age=np.arange(40.0, 64))
NUMBER = X["2003.5"] + X["age"] / 10
SURVIVAL = pd.DataFrame({"event": np.arange(24) % 4 > 0, "time": np.exp(-NUMBER / 10)})
SUBJECTS = np.arange(24) // 4 * 2 + np.arange(24) % 2


def columns_for(name):
    return X.drop(columns="age") if name == "spectra" else X


def answers(name, model):
    predict = getattr(model, "predict_proba", model.predict)
    return predict(columns_for(name)).round(10).tolist()


def small(cls=evoprot.PanelSearch, **params):
    stop = evoprot.component("stop", "generations", limit=2)
    return cls(**{"population_size": 4, "max_features": 3, "stop": stop} | params)


def with_estimator(estimator, **params):
    return evoprot.component("fitness", "estimator", estimator=estimator, **params)


def models():
    """Each fitted model by name."""
    yield "unfitted", small(selection=evoprot.component("selection", "rank", pressure=1.5))
    yield "estimator", small(fitness=with_estimator(LogisticRegression(C=2), cv=2)).fit(X, Y)
    operators = {
        "crossover": evoprot.from_deap(tools.cxUniform, indpb=0.4),
        "selection": evoprot.from_deap(tools.selTournament, tournsize=2),
        "stop": evoprot.any_of(script.late, "generations"),
    }
    yield "script", small(script.Tagged, fitness=script.Gap(power=2), **operators).fit(X, Y)
    yield "function", small(fitness=script.mean_gap).fit(X.to_numpy(), Y)
    steps = evoprot.MzRange(low=2003), evoprot.Smooth(half_window=2), evoprot.Normalise()
    spectra = make_pipeline(*steps, "passthrough", StandardScaler(), small(fitness="knn"))
    yield "spectra", spectra.fit(columns_for("spectra"), Y)
    yield "grid", GridSearchCV(small(), {"max_features": [1, 2]}, cv=2).fit(X, Y)
    yield "baseline", small(fitness=with_estimator(evoprot.Lasso(2), cv=2)).fit(X, Y)
    if evoprot.__version__ == "0.1.0":
        return
    tuned = GridSearchCV(make_pipeline(GaussianNB()), {"gaussiannb__var_smoothing": [0.1]}, cv=2)
    yield "tuned", small(fitness=with_estimator(tuned, cv=GroupKFold(2))).fit(X, Y, SUBJECTS)
    locked = {"covariates": ["age"], "positive": "case", "threshold": {"specificity": 0.7}}
    yield "locked", small(fitness=with_estimator(None, cv=2), **locked).fit(X, Y)
    yield "ratios", small(encoding="ratios", fitness=script.Gap()).fit(X, Y)
    yield "step", make_pipeline(script.Centre(), small(strategy="pareto")).fit(X, Y)
    adjusted = {"fitness": with_estimator(None, cv=2), "covariates": ["age"]}
    yield "number", small(evoprot.PanelRegressor, **adjusted).fit(X, NUMBER)
    yield "survival", small(evoprot.PanelSurvival, **adjusted).fit(X, SURVIVAL)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    expected = {}
    for name, model in models():
        compress = {"unfitted": 0, "script": 0, "estimator": "gzip", "grid": "xz"}.get(name, 9)
        joblib.dump(model, folder / f"{name}.joblib", compress=compress)
        if name != "unfitted":
            expected[name] = answers(name, model)
    about = {"scikit-learn": sklearn.__version__, "answers": expected}
    (folder / "answers.json").write_text(json.dumps(about) + "\n")
