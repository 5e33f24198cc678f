"""The time of `evoprot run`, each in a new process and on all cores."""

import subprocess
import sys
import tempfile

import numpy as np

from ..common import data_folder, seconds

ROUNDS = 3


def main():
    spectra, table = data_folder() / "ovarian-8-7-02", data_folder() / "files" / "Alzheimer.xlsx"
    jobs = {
        "`demo`": ["demo"],
        "`run`, Alzheimer": ["run", table, "--label", "_primary biochemical AD classification"],
        "`run`, singh": ["run", data_folder() / "suite" / "singh.npz"],
        "`run`, ovarian": ["run", spectra],
    }
    with tempfile.TemporaryDirectory() as folder:

        def taken(arguments):
            command = [sys.executable, "-m", "evoprot", *arguments, "--overwrite", "--out", "out"]
            options = {"check": True, "capture_output": True, "cwd": folder}
            return seconds(lambda: subprocess.run(command, **options), 1, warm_up=False)

        for job, arguments in jobs.items():  # the median leaves out a first round that compiles
            median = np.median([taken(arguments) for _ in range(ROUNDS)])
            print(f"| {job} | {median:.3g} s |", flush=True)
        permuted = taken(["run", spectra, "--permutations", "99"])
        print(f"| `run`, ovarian, 99 permutations | {permuted:.3g} s |")


if __name__ == "__main__":
    main()
