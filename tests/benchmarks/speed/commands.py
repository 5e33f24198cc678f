"""Each command and reader as users call them, with the import and the first run's compilation."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from sklearn.model_selection import cross_validate

import evoprot

from ..common import SHAPES, cohort, data_folder, seconds, show

STUDY = """
cv = 5
[data]
path = "{}"
[grid]
selection = ["rank", "roulette", "elitism"]
"""


def python(*arguments, **environment):
    def call():
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

    return seconds(call, repeats=1, warm_up=False)


def commands(folder):
    spectra, out = data_folder() / "ovarian-8-7-02", ("--out", folder / "out", "--overwrite")
    (folder / "study.toml").write_text(STUDY.format(data_folder() / "suite" / "singh.npz"))
    empty_cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    print(f"| `demo`, first run | {python('-m', 'evoprot', 'demo', *out, **empty_cache):.1f} s |")
    for name, code in {
        "`import evoprot`": "import evoprot",
        "`from evoprot import PanelSearch`": "from evoprot import PanelSearch",
        "`from sklearn_genetic import GAFeatureSelectionCV`": "import sklearn_genetic",
    }.items():
        print(f"| {name} | {python('-c', code):.2f} s |")
    for name, arguments in {
        "`demo`": ["demo", *out],
        "`--help`": ["--help"],
        "`plugins`": ["plugins"],
        "`inspect`, ovarian": ["inspect", spectra],
        "`run --recipe leader`, ovarian": ["run", spectra, "--recipe", "leader", *out],
        "`run`, ovarian": ["run", spectra, *out],
        "`predict`, ovarian": ["predict", folder / "out", spectra],
        "`compare`, 15 trials on singh": [
            "compare",
            folder / "study.toml",
            "--out",
            folder / "study",
        ],
    }.items():
        print(f"| {name} | {python('-m', 'evoprot', *arguments):.2f} s |", flush=True)


def readers():
    """Beside the bare library call, which checks nothing and finds no labels."""
    files, label = data_folder() / "files", "_primary biochemical AD classification"
    geo = {"sep": "\t", "comment": "!"}
    for path, options, peer, call in [
        ("Alzheimer.xlsx", {"label": label}, "read_excel", pd.read_excel),
        ("proteinGroups.txt", {}, "read_csv", lambda p: pd.read_csv(p, sep="\t")),
        ("dia-nn/report.pg_matrix.tsv", {}, "read_csv", lambda p: pd.read_csv(p, sep="\t")),
        ("geo/GSE42872_series_matrix.txt.gz", {}, "read_csv", lambda p: pd.read_csv(p, **geo)),
        ("colon.mat", {}, "loadmat", scipy.io.loadmat),
        ("../suite/singh.npz", {}, "numpy.load", lambda p: dict(np.load(p))),
    ]:
        ours = seconds(lambda p=files / path, o=options: evoprot.read(p, **o))
        show(Path(path).name, ours, peer, seconds(lambda p=files / path, c=call: c(p), repeats=1))
    for path in ("geo/GDS507.soft.gz", "pancreas.arff", "mzxml", "mzml/tiny1.mzML1.1.mzML"):
        ours = seconds(lambda p=files / path: evoprot.read(p, labelled=False))
        print(f"| {Path(path).name} | {ours:.4g} s |")


def estimates():
    """Five folds of the default search, through each interface."""
    print("| Shape | `cross_validate` | `assess` | `compare` |")
    for name, shape in SHAPES.items():
        X, y = cohort(*shape)
        search = evoprot.PanelSearch().fit(X[:20], y[:20])
        calls = [
            lambda X=X, y=y, s=search: cross_validate(s, X, y, cv=5),
            lambda X=X, y=y, s=search: evoprot.assess(s, X, y, cv=5),
            lambda X=X, y=y, s=search: evoprot.compare({"default": s}, X, y, cv=5),
        ]
        times = [seconds(call, repeats=1, warm_up=X.size < 10_000) for call in calls]
        print(f"| {name} |", " | ".join(f"{one:.2f} s" for one in times), "|", flush=True)


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder))
    readers()
    estimates()


if __name__ == "__main__":
    main()
