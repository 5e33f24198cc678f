"""Each feature on a table of skewed amounts, and on one with ten times the samples or the features.

python -m tests.benchmarks.speed.features [python|commands] [SAMPLES FEATURES] [JOB ...]
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import evoprot

from ..common import seconds
from .commands import python

BUDGET = {"stop": {"name": "evaluations", "limit": 2000}}
SHORT_KNN = ["--fitness", "knn", "--generations", "9"]
STAGES = ["I", "II", "III", "IV"]


def study(samples, features):
    """Log-normal amounts that share five factors, and a sheet with every kind of outcome."""
    rng = np.random.default_rng(1)
    logs = rng.normal(size=(samples, features))
    logs += rng.normal(size=(samples, 5)) @ rng.normal(0, 0.3, (5, features))
    risk = logs[:, :6].sum(axis=1) / 2 + rng.normal(size=samples)
    columns = {
        "diagnosis": np.where(risk > np.median(risk), "case", "control"),
        "level": risk,
        "stage": pd.qcut(risk, 4, STAGES),
        "months": rng.exponential(np.exp(-risk / 2)),
        "died": rng.binomial(1, 0.7, samples),
        "sex": rng.choice(["f", "m"], samples),
        "site": rng.choice(list("ABCD"), samples),
    }
    ids = pd.Index([f"s{row}" for row in range(samples)], name="sample")
    X = pd.DataFrame(np.exp(logs + rng.uniform(3, 9, features)), ids).add_prefix("P")
    return X, pd.DataFrame(columns, ids)


def python_jobs(X, sheet, folder):
    y, search = sheet.diagnosis, evoprot.PanelSearch
    model = search(model="plain").fit(*(part[:100] for part in (X, y)))
    tuned = {"param_distributions": {"fitness__neighbors": [3, 5, 9]}}
    blocks = {"rna": X.iloc[:, ::2], "protein": X.iloc[:, 1::2]}
    evoprot.save(model, saved := folder / "model.json")
    return {
        "default": partial(search().fit, X, y),
        "number": partial(evoprot.PanelRegressor().fit, X, sheet.level),
        "survival": partial(
            evoprot.PanelSurvival().fit,
            X,
            sheet[["months", "died"]].set_axis(["time", "event"], axis=1),
        ),
        "ordered": partial(search().fit, X, sheet.stage),
        "design": partial(search(covariates=["P9"]).fit, X, y, batches=sheet.site),
        "plain": partial(search(model="plain").fit, X, y),
        "formula": partial(search(encoding="formula", max_features=5).fit, X, y),
        "tuning": partial(search(fitness="knn", **tuned, **BUDGET).fit, X, y),
        "racing": partial(search(fitness="knn", strategy="racing", **BUDGET).fit, X, y),
        "subgroups": partial(
            evoprot.assess, search(), X, y, cv=5, subgroups=sheet[["sex", "site"]]
        ),
        "plan": partial(evoprot.learning_curve, search(), X, y, repeats=1),
        "blocks": partial(evoprot.read, blocks, samples=y.reset_index()),
        "effects": lambda: evoprot.validate(model, X[100:], y[100:]).effects,
        "saving": lambda: (evoprot.save(model, saved), evoprot.load(saved)),
    }


def command_jobs(X, sheet, folder):
    def written(name, table):
        table.to_csv(folder / name, float_format="%.5g")
        return folder / name

    table, sheet = written("all.csv", X), written("sheet.csv", sheet)
    blocks = [f"{name}={written(f'{name}.csv', X.iloc[:, i::2])}" for i, name in enumerate("ab")]
    outcomes = ["diagnosis", "level", "stage", "months", "died"]

    def job(*options, command="run", data=(table,)):
        # The other outcomes would give this one away.
        ignored = [f"--ignore={name}" for name in outcomes if name not in options]
        common = ["--samples", sheet, "--repeats", "1", "--out", folder / command, "--overwrite"]
        return partial(python, "-m", "evoprot", command, *data, *common, *ignored, *options)

    classes = partial(job, "--label", "diagnosis")
    return {
        "default": classes(),
        "number": job("--label", "level"),
        "survival": job("--time", "months", "--event", "died"),
        "ordered": job("--label", "stage", "--order", ",".join(STAGES)),
        "design": classes("--batch", "site", "--covariate", "P9"),
        "plain": classes("--model", "plain"),
        "formula": classes("--encoding", "formula", "--max-features", "5"),
        "tuning": classes(*SHORT_KNN, "--tune", "fitness.neighbors=[3,5,9]"),
        "racing": classes(*SHORT_KNN, "--strategy", "racing"),
        "plan": classes(command="plan"),
        "blocks": classes(data=blocks),
    }


def measure(jobs_of, samples, features, names):
    shapes, times = [(samples, features), (10 * samples, features), (samples, 10 * features)], {}
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs_of(*study(*shape), Path(folder)).items():
                if name in names or not names:
                    times.setdefault(name, []).append(seconds(job, 1, shape == shapes[0]))
    print("| Seconds (growth) |", " | ".join(f"{n:,} x {d:,}" for n, d in shapes), "|")
    for name, (small, *larger) in times.items():
        cells = " | ".join(f"{taken:.2g} ({taken / small:.1f})" for taken in larger)
        print(f"| {name} | {small:.2g} | {cells} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    interfaces = {"python": python_jobs, "commands": command_jobs}
    size = [int(word) for word in sys.argv[1:] if word.isdigit()] or [300, 1200]
    names = [word for word in sys.argv[1:] if not word.isdigit() and word not in interfaces]
    for interface in [word for word in sys.argv[1:] if word in interfaces] or interfaces:
        measure(interfaces[interface], *size, names)
