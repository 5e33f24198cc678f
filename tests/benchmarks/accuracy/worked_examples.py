"""The commands of docs/worked-examples.md: as typed on simulated files, and then on real ones.

python -m tests.benchmarks.accuracy.worked_examples
"""

import shutil
import tempfile
from contextlib import chdir

import numpy as np

import evoprot
from tests.benchmarks.accuracy.paper import real
from tests.benchmarks.common import data_folder
from tests.test_worked_examples import simulate_files, typed


def real_files():
    """Put the real cohorts in this folder, and return the arguments that read the workbook."""
    studies = data_folder() / "studies"
    shutil.copytree(studies / "breast-blocks", ".", dirs_exist_ok=True)
    _, X, y = real("mtbls90")
    X.assign(diagnosis=y).sample(frac=1 / 3, random_state=0).to_csv("pilot.csv", index_label="id")
    # CancerSEEK is one cohort, so a random third of it stands in for the second.
    book = studies / "cancerseek.xlsx"
    table = evoprot.read(book, "Tumor type", samples="Table S4", sheet="Table S6").annotations
    sheet = table[["Age", "Sex", "AJCC Stage"]]
    sheet = sheet.assign(
        part=np.where(np.random.default_rng(0).random(len(sheet)) < 2 / 3, "a", "b")
    )
    sheet.to_csv("patients.csv", index_label="sample")
    # The paper's own results are no confounders.
    results = [
        "--ignore",
        "CancerSEEK Logistic Regression Score",
        "--ignore",
        "CancerSEEK Test Result",
    ]
    both = [str(book), "--sheet", "Table S6", "--samples", "patients.csv", *results, "--where"]
    return {"plasma.csv": [*both, "part=a"], "plasma-2.csv": [*both, "part=b"]}


if __name__ == "__main__":
    for prepare in (simulate_files, real_files):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(*typed(["-j", 1], prepare()), sep="\n", flush=True)
