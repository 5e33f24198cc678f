"""Time and peak memory of a fit as the data grow tenfold. Needs Linux, for the peak."""

import multiprocessing
import re
import time
from pathlib import Path

import evoprot

from ..common import cohort

SHAPES = [(253, 15_154), (2500, 15_154), (253, 150_000)]
SHORT = {"stop": {"name": "evaluations", "limit": 600}}
SEARCHES = {
    "default": evoprot.PanelSearch(),
    "`leader`": evoprot.recipe("leader", stop={"name": "generations", "limit": 20}),
    "`knn`": evoprot.PanelSearch(fitness="knn", **SHORT),
    "`mlp`": evoprot.PanelSearch(fitness="mlp", stop={"name": "evaluations", "limit": 40}),
    "1,500 masks": evoprot.PanelSearch(
        encoding="binary_mask",
        mutation="bit_flip",
        population_size=1500,
        stop={"name": "generations", "limit": 5},
    ),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(name, shape):
    search = SEARCHES[name]
    search.fit(*cohort(30, 50))  # loads the kernels
    X, y = cohort(*shape)
    matrix = X.nbytes / 2**20
    before = megabytes("VmRSS") - matrix  # the matrix itself counts towards the peak
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    search.fit(X, y)
    taken, peak = time.perf_counter() - start, megabytes("VmHWM") - before
    genome = X.shape[1] if search.encoding == "binary_mask" else 4 * search.max_features
    allowed = 3 * matrix + search.population_size * genome / 2**20 + 100
    return f"{taken:.2f} s, {peak:.0f} of {allowed:.0f} MB"


def main():
    print("| Search |", " | ".join(f"{n:,} x {d:,}" for n, d in SHAPES), "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in SEARCHES:
            cells = [pool.apply(measure, (name, shape)) for shape in SHAPES]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
