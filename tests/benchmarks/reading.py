"""Reading against plain pandas.read_csv, its growth with size, and the memory of binning.

`python -m tests.benchmarks.reading`; with `large`, also at ten times the sizes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import evoprot

from .common import data_folder, seconds, show

MEASURE = """
import resource, sys, time, evoprot
def peak():
    if sys.platform == "linux":  # ru_maxrss would start from the parent's
        return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
read, before, start, cpu = evoprot.read, peak(), time.perf_counter(), time.process_time()
X = read(sys.argv[1], ppm=int(sys.argv[2]) or None).X
print(f"{X.shape[0]:,} x {X.shape[1]:,} | {time.perf_counter() - start:.2f} s |", end=" ")
print(f"{time.process_time() - cpu:.2f} s |", end=" ")
print(f"{peak() - before:,.0f} MB | {X.size * 8 / 2**20:,.0f} MB")
"""


def alone(job, path, ppm=0):
    """Time and added peak memory in a fresh process."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE, path, str(ppm)], text=True)
    print(f"| {job} | {output.strip()} |", flush=True)


def write_table(data, path, copies=1):
    rows = [
        f"{label},{','.join(map(repr, row.tolist()))}\n"
        for label, row in zip(data.y, data.X.to_numpy(), strict=True)
    ]
    with path.open("w") as file:
        file.write(f"sample,class,{','.join(data.X.columns)}\n")
        file.writelines(f"s{number},{row}" for number, row in enumerate(rows * copies))
    return path


def linked(files, folder, count):
    """A folder of `count` spectra that takes no room of its own."""
    folder.mkdir()
    for number in range(count):
        (folder / f"s{number}.csv").symlink_to(files[number % len(files)].resolve())
    return folder


def main():
    spectra = data_folder() / "ovarian-8-7-02"
    files, data = sorted(spectra.glob("*/*.csv")), evoprot.read(spectra)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wide, tall, german = (
            write_table(data, scratch / "wide.csv"),
            scratch / "tall.csv",
            scratch / "german.csv",
        )
        data.X.T.to_csv(tall, index_label="m/z")
        german.write_bytes(wide.read_bytes().translate(bytes.maketrans(b",.", b";,")))
        print(f"{os.cpu_count()} cores\n")
        print("| Job | evoprot | Peer | Its time | Ratio |\n|---|---|---|---|---|")
        for job, path, peer in (
            ("253 spectra", spectra, lambda: [pd.read_csv(file) for file in files]),
            ("253 x 15,154, samples in rows", wide, lambda: pd.read_csv(wide)),
            ("the same, decimal commas", german, lambda: pd.read_csv(german, sep=";", decimal=",")),
            ("the same, samples in columns", tall, lambda: pd.read_csv(tall)),
        ):
            show(
                job, seconds(lambda path=path: evoprot.read(path)), "pandas.read_csv", seconds(peer)
            )

        long = scratch / "long.csv"
        mz = np.linspace(700**0.5, 12_000**0.5, 370_000) ** 2
        np.savetxt(long, np.c_[mz, np.random.default_rng(0).poisson(20, len(mz))], "%.4f,%d")
        print(
            "\n| Job | Shape | Time | CPU | Peak memory | Of which X |\n|---|---|---|---|---|---|"
        )
        for copies in (1, 10) if "large" in sys.argv else (1,):
            alone("spectra", linked(files, scratch / f"raw{copies}", 253 * copies))
            alone("table", write_table(data, scratch / "table.csv", copies))
            alone(
                "370,000 points, binned",
                linked([long], scratch / f"long{copies}", 216 * copies),
                400,
            )


if __name__ == "__main__":
    main()
