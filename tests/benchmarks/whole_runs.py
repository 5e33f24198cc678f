"""`evoprot run` beside that of 0.1.0, in turns, each in a new process and on all cores."""

import subprocess
import sys
import tempfile

import numpy as np

from .common import data_folder, seconds, show
from .release import released_python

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

        def taken(python, arguments):
            command = [python, "-m", "evoprot", *arguments, "--overwrite", "--out"]
            command.append("new" if python == sys.executable else "old")
            options = {"check": True, "capture_output": True, "cwd": folder}
            return seconds(lambda: subprocess.run(command, **options), 1, warm_up=False)

        pythons = sys.executable, released_python()
        for job, arguments in jobs.items():  # the median leaves out a first round that compiles
            rounds = [[taken(python, arguments) for python in pythons] for _ in range(ROUNDS)]
            ours, theirs = np.median(rounds, axis=0)
            show(job, ours, "0.1.0", theirs)
        permuted = taken(sys.executable, ["run", spectra, "--permutations", "99"])
        show("`run`, ovarian, 99 permutations", permuted, "0.1.0, without any", theirs)


if __name__ == "__main__":
    main()
