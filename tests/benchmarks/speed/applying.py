"""A saved model on small and large cohorts: through Python, and as commands in a new process."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import evoprot

from ..common import cohort, seconds
from .commands import python

SHAPES = [(100, 1_500), (100, 50_000), (20_000, 300)]
TRAINING = 200


def times(folder, samples, features):
    X, y = cohort(TRAINING + samples, features)
    X = pd.DataFrame(X).add_prefix("P").rename(index="sample {}".format)
    model = evoprot.PanelSearch().fit(X[:TRAINING], y[:TRAINING])
    X, y = X[TRAINING:], y[TRAINING:]
    evoprot.save(model, saved := folder / "model.json")
    X.assign(label=y).to_csv(table := folder / "new.csv", index_label="id", float_format="%.5g")

    yield seconds(partial(model.predict, X))
    yield seconds(partial(evoprot.call, model, X))
    for function in (evoprot.validate, evoprot.recalibrate):
        yield seconds(partial(function, model, X, y))
    yield python("-m", "evoprot", "predict", saved, table)
    for command in ("validate", "recalibrate"):
        options = ("--label", "label", "--out", folder / command)
        yield python("-m", "evoprot", command, saved, table, *options)


if __name__ == "__main__":
    print("| Seconds | predict | call | validate | recalibrate |", end=" ")
    print("`evoprot predict` | `evoprot validate` | `evoprot recalibrate` |")
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            row = " | ".join(f"{one:.2g}" for one in times(Path(folder), *shape))
        print("| {:,} x {:,} |".format(*shape), row, "|", flush=True)
