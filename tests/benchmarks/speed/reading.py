"""Reading against the bare library call, its growth with size, and the memory of binning.

`python -m tests.benchmarks.speed.reading [JOB ...]`, with words from the jobs' names. Each file
has over 50 MB, and is also read at a tenth of that. The jobs `start` and `memory` need the public
data, and `large`, which runs only by name, 5 GB of disk.
"""

import base64
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from pyarrow import parquet as pq

import evoprot

from ..common import data_folder, seconds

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
print(f"{peak() - before:,.0f} MB | {X.to_numpy().nbytes / 2**20:,.0f} MB")
"""
START = """
import sys, time, pandas, sklearn.base
start = time.perf_counter()
import evoprot
evoprot.read(sys.argv[1], label=sys.argv[2] or None)
print(time.perf_counter() - start)
"""
MEMORY = "\n| Job | Shape | Time | CPU | Peak memory | Of which X |\n|---|---|---|---|---|---|"
ALZHEIMER = "_primary biochemical AD classification"


def alone(job, path, ppm=0):
    """Time and added peak memory in a fresh process."""
    command = [sys.executable, "-W", "ignore", "-c", MEASURE, path, str(ppm)]
    output = subprocess.check_output(command, text=True)
    print(f"| {job} | {output.strip()} |", flush=True)


def linked(files, folder, count):
    """A folder of `count` spectra that takes no room of its own."""
    folder.mkdir()
    for number in range(count):
        (folder / f"s{number}.csv").symlink_to(files[number % len(files)].resolve())
    return folder


def cohort(scale, samples=250, features=1500):
    """Samples in rows. It grows by features."""
    values = np.random.default_rng(0).lognormal(10, 2, (samples, features * scale)).round(7)
    return pd.DataFrame(values).add_prefix("P").add_prefix("s", axis=0).rename_axis("sample")


def wide(path, scale):
    cohort(scale).assign(diagnosis=["a", "b"] * 125).to_csv(path)


def tall(path, scale, **options):
    cohort(scale).T.to_csv(path, index_label="protein", **options)


def quoted(path, scale):
    cohort(scale).T.assign(description="kinase, putative").to_csv(path, index_label="protein")


def maxquant(path, scale):
    table = cohort(scale).T.add_prefix("LFQ intensity ").assign(Reverse="")
    table.to_csv(path, sep="\t", index_label="Majority protein IDs")


def long(path, scale, titles=("sample", "protein", "intensity"), separator=","):
    table = cohort(scale, features=880).stack().rename_axis(titles[:2]).rename(titles[2])
    table.to_csv(path, sep=separator)


def bare_long(path):
    return pd.read_csv(path).pivot(index="sample", columns="protein", values="intensity")


def parquet(path, scale):
    cohort(1, 1000 * scale, 700).assign(diagnosis=["a", "b"] * 500 * scale).to_parquet(path)


def h5ad(path, scale):
    import h5py

    table = cohort(scale, features=2800)
    with h5py.File(path, "w") as file:
        file["X"] = table.to_numpy()
        for name, index in (("obs", table.index), ("var", table.columns)):
            file[f"{name}/id"] = index.to_numpy(object)
            file[name].attrs.update({"_index": "id", "column-order": []})


def bare_h5ad(path):
    import h5py

    with h5py.File(path) as file:
        return pd.DataFrame(file["X"][()], file["obs/id"].asstr()[()], file["var/id"].asstr()[()])


def xlsx(path, scale):
    """openpyxl would take minutes to write the cells, so it writes only the header."""
    table = cohort(1, 2200 * scale, 250).reset_index(drop=True)
    table["diagnosis"] = np.arange(len(table)) % 2 * 7
    table[:0].to_excel(path, index=False)
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    rows = "".join(
        f"<row>{''.join(f'<c><v>{value / 7!r}</v></c>' for value in row)}</row>"
        for row in table.to_numpy().tolist()
    )
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"</sheetData>", f"{rows}</sheetData>".encode())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in parts.items():
            book.writestr(name, content)


def bare_xlsx(path):
    from python_calamine import CalamineWorkbook

    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


def mzml(path, scale):
    def array(name, values):
        terms = "".join(f'<cvParam name="{one}" value=""/>' for one in (name, "64-bit float"))
        text = base64.b64encode(values.tobytes()).decode()
        return f"<binaryDataArray>{terms}<binary>{text}</binary></binaryDataArray>"

    mz = array("m/z array", np.linspace(1000, 20_000, 20_000))
    spectra = "".join(
        f'<spectrum id="{spot}" spotID="A{spot}" defaultArrayLength="20000"><binaryDataArrayList>'
        f"{mz}{array('intensity array', values)}</binaryDataArrayList></spectrum>"
        for spot, values in enumerate(cohort(1, 14 * scale, 20_000).to_numpy())
    )
    path.write_text(
        f'<mzML version="1.1.0"><run><spectrumList>{spectra}</spectrumList></run></mzML>'
    )


def bare_mzml(path):
    from pyteomics import mzml

    return list(mzml.MzML(str(path), cv={}, use_index=False, huge_tree=True))


def spectra(path, scale):
    path.mkdir()
    mz = np.linspace(700, 20_000, 15_000).round(4)
    for number, values in enumerate(cohort(1, 16 * scale, 15_000).to_numpy()):
        pd.Series(values, mz, name="intensity").to_csv(path / f"{number}.csv", index_label="m/z")


SPECTRONAUT = ("R.FileName", "PG.ProteinGroups", "PG.Quantity")
GERMAN = {"sep": ";", "decimal": ","}
# The file's name, how to write it, and the bare call.
JOBS = {
    "wide.csv": (wide, pd.read_csv),
    "tall.csv": (tall, pd.read_csv),
    "decimal-commas.csv": (partial(tall, **GERMAN), partial(pd.read_csv, **GERMAN)),
    "quoted.csv": (quoted, pd.read_csv),
    "maxquant.txt": (maxquant, pd.read_table),
    "long.csv": (long, pd.read_csv),
    "long-against-pivot.csv": (long, bare_long),
    "spectronaut.tsv": (partial(long, titles=SPECTRONAUT, separator="\t"), pd.read_table),
    "table.parquet": (parquet, pd.read_parquet),
    "table.h5ad": (h5ad, bare_h5ad),
    "table.xlsx": (xlsx, bare_xlsx),
    "plate.mzML": (mzml, bare_mzml),
    "spectra": (spectra, lambda path: [pd.read_csv(file) for file in path.iterdir()]),
}


def compare(name, scratch):
    write, bare = JOBS[name]
    small, large = scratch / f"small-{name}", scratch / name
    for path, scale in ((small, 1), (large, 10)):
        if not path.exists():
            write(path, scale)
    size = sum(file.stat().st_size for file in (large.iterdir() if large.is_dir() else [large]))
    tenth, ours = (seconds(partial(evoprot.read, path)) for path in (small, large))
    bare_tenth, theirs = (seconds(partial(bare, path)) for path in (small, large))
    figures = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} | {ours / tenth:.1f}"
    print(f"| {name} | {size / 1e6:.0f} MB | {figures} | {theirs / bare_tenth:.1f} |", flush=True)


def memory(scratch):
    files = sorted((data_folder() / "ovarian-8-7-02").glob("*/*.csv"))
    mz = np.linspace(700**0.5, 12_000**0.5, 370_000) ** 2
    points = np.c_[mz, np.random.default_rng(0).poisson(20, len(mz))]
    np.savetxt(scratch / "points.csv", points, "%.4f,%d")
    print(MEMORY)
    alone("spectra", linked(files, scratch / "raw", 253))
    alone("370,000 points, binned", linked([scratch / "points.csv"], scratch / "long", 216), 400)


def large(scratch):
    """The two largest shapes, of which the wide one has its samples in columns."""
    print(MEMORY)
    for samples, features in ((50_000, 3000), (100, 850_000)):
        X = np.random.default_rng(0).random((samples, features), np.float32).round(5)
        ids, names = (
            [f"{one}{at}" for at in range(n)] for one, n in zip("sP", X.shape, strict=True)
        )
        np.savez(scratch / "large.npz", X=X)
        if samples > features:
            table = pa.table([ids, *np.ascontiguousarray(X.T)], ["sample", *names])
        else:
            table = pa.table([names, *X], ["probe", *ids])
        csv.write_csv(table, scratch / "large.csv")
        pq.write_table(table, scratch / "large.parquet", use_dictionary=False)
        for suffix in ("npz", "csv", "parquet"):
            alone(suffix, scratch / f"large.{suffix}")
    points = pa.table({"m/z": np.linspace(1000, 20_000, features).round(4), "intensity": X[0]})
    csv.write_csv(points, scratch / "points.csv")
    alone("spectra", linked([scratch / "points.csv"], scratch / "fine", samples))


def start():
    """As `run` meets it: in a new process, which has imported pandas and scikit-learn."""
    print("\n| Imports and first read | Time |\n|---|---|")
    for name, label in (("ovarian-8-7-02", ""), ("files/Alzheimer.xlsx", ALZHEIMER)):
        command = [sys.executable, "-W", "ignore", "-c", START, data_folder() / name, label]
        times = [float(subprocess.check_output(command)) for _ in range(3)]
        print(f"| {name} | {np.median(times):.2f} s |", flush=True)


def main():
    words = sys.argv[1:] or [""]
    print(f"{os.cpu_count()} cores\n")
    print("| File | Size | evoprot | Bare call | Ratio | Growth for 10x | The bare call's |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in JOBS:
            if any(word in name for word in words):
                compare(name, Path(scratch))
        if any(word in "memory" for word in words):
            memory(Path(scratch))
        if any(word in "start" for word in words):
            start()
        if "large" in words:
            large(Path(scratch))


if __name__ == "__main__":
    main()
