"""What compiling adds to the first run after an install, which an empty cache stands in for."""

import os
import resource
import subprocess
import sys
import tempfile

from ..common import data_folder, seconds

FIT = """
import evoprot
data = evoprot.simulate()
evoprot.PanelSearch(max_features=5).fit(data.X, data.y, groups=data.groups)
"""


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def taken(arguments, folder):
    options = {"check": True, "capture_output": True, "cwd": folder}
    options["env"] = os.environ | {"NUMBA_CACHE_DIR": folder}
    before = processor_seconds()
    wall = seconds(lambda: subprocess.run([sys.executable, *arguments], **options), 1, False)
    return f"{wall:.1f} s ({processor_seconds() - before:.1f} s)"


def main():
    spectra = data_folder() / "ovarian-8-7-02"
    jobs = {
        "The README's fit": ["-c", FIT],
        "`run`, ovarian": ["-m", "evoprot", "run", spectra, "--overwrite", "--out", "out"],
    }
    print("| Time (processor time) | First | Later |")
    for job, arguments in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"| {job} | {taken(arguments, folder)} | {taken(arguments, folder)} |", flush=True
            )


if __name__ == "__main__":
    main()
