"""What the benchmarks share: the data, the splits, and timing side by side."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def data_folder():
    if "EVOPROT_DATA" not in os.environ:
        sys.exit("Set EVOPROT_DATA to the folder of real data sets.")
    return Path(os.environ["EVOPROT_DATA"])


def ovarian(mz_min=1500.0):
    """Raw intensities above `mz_min`, labels (1 = cancer) and the m/z axis."""
    import evoprot

    data = evoprot.read(data_folder() / "ovarian-8-7-02")
    keep = data.mz > mz_min
    return data.X.to_numpy()[:, keep], (np.asarray(data.y) != "Control").astype(int), data.mz[keep]


def numbered(labels):
    return np.unique(np.asarray(labels, str), return_inverse=True)[1]


def real_cohort(name):
    """The matrix, the classes and each row's subject."""
    if name == "ovarian":
        X, y, _ = ovarian()
        return X / X.mean(1, keepdims=True), y, np.arange(len(y))
    if name == "alzheimer":
        label = "_primary biochemical AD classification"
        table = pd.read_excel(data_folder() / "files/Alzheimer.xlsx", engine="calamine")
        table = table[table[label].notna()]
        X = table.filter(regex="^[^_]").to_numpy(float)
        return X, numbered(table[label]), np.arange(len(X))
    stored = np.load(data_folder() / "suite" / f"{name}.npz")
    X, y = stored["X"], numbered(stored["y"])
    if "groups" in stored:  # raw spectra, in replicates
        return X / X.mean(1, keepdims=True), y, numbered(stored["groups"])
    # abess refuses nearly constant features, so no method gets them.
    return X[:, (np.nanmedian(X, 0) != X).mean(0) > 0.2], y, np.arange(len(y))


def half_split(y, seed):
    """A stratified half split with the training rows in random order."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    halves = [rng.permutation(rows)[: (len(rows) + 1) // 2] for rows in members]
    train = rng.permutation(np.concatenate(halves))
    return train, np.setdiff1d(np.arange(len(y)), train)


def seconds(call, repeats=3, warm_up=True, clock=time.perf_counter):
    """The median time of `call()`, by default on the wall clock."""
    if warm_up:
        call()
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return float(np.median(times))


def show(job, ours, peer, theirs):
    """One line of results: our seconds, the peer's, and how many times faster we are."""
    print(f"| {job} | {ours:.4g} s | {peer} | {theirs:.4g} s | {theirs / ours:.3g}x |", flush=True)


SHAPES = {
    "24 x 76": (24, 76),
    "253 x 15,154": (253, 15_154),
    "24 x 54,675": (24, 54_675),
    "2,500 x 15,154": (2500, 15_154),
    "253 x 150,000": (253, 150_000),
    "250 x 15,154, 10 classes": (250, 15_154, 10),
}


def cohort(samples, features, classes=2):
    """Float32 intensities whose level differs by column, with 20 columns that carry the class."""
    rng = np.random.default_rng(0)
    y = np.arange(samples) % classes
    X = rng.standard_normal((samples, features), np.float32)
    X[:, :20] += rng.normal(0, 0.5, (classes, 20))[y]
    X += rng.uniform(10, 40, features).astype(np.float32)
    return X, y
