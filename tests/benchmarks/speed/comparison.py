"""What `compare` adds to its fits, what a second worker gains, and the driver's memory.

python -m tests.benchmarks.speed.comparison [speed] [memory]
"""

import sys
import tempfile
import time

import psutil
from distributed import LocalCluster
from sklearn import clone

import evoprot
from evoprot.evaluation.parallel import cluster

from ..common import seconds


def one_second_search(data, **settings):
    stop = evoprot.component("stop", "evaluations")
    search = evoprot.PanelSearch(strategy="genetic", stop=stop, **settings)
    for _ in range(2):
        taken = seconds(lambda: search.fit(data.X[:200], data.y[:200]), repeats=1)
        search.set_params(stop__limit=round(search.stop.limit / taken))
    return search


def speed():
    data = evoprot.simulate(253, 15_154)
    search = one_second_search(data)
    grid = evoprot.variants(search, random_state=[0, 1])

    def study(**options):
        with tempfile.TemporaryDirectory() as store:
            start = time.perf_counter()
            result = evoprot.compare(grid, data, cv=5, store=store, **options)
            return time.perf_counter() - start, result

    serial, result = study()
    start = time.perf_counter()
    for trial in result.trials.itertuples():
        fold = result.folds["data"][trial.split]
        model = clone(search).set_params(random_state=trial.random_state)
        model.fit(data.X.iloc[fold.train], data.y.iloc[fold.train]).predict(data.X.iloc[fold.test])
    loop, fits = time.perf_counter() - start, result.trials.seconds.sum()
    print(f"{len(result.trials)} trials, with a store: {serial:.2f} s")
    print(f"  over its own fits ({fits:.2f} s): {serial / fits - 1:+.1%}")
    print(f"  over the same fits in a bare loop ({loop:.2f} s): {serial / loop - 1:+.1%}")

    def show(name):
        for state in ("just started", "running"):
            taken, _ = study(n_jobs=2)
            print(f"Two {name}, {state}: {taken:.2f} s, {serial / taken:.2f}x", flush=True)

    show("processes")
    private = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=private
    )
    with local, cluster(local.scheduler_address):
        show("Dask workers")


def memory():
    process, data = psutil.Process(), evoprot.simulate(30, 100)
    search = evoprot.PanelSearch(population_size=10, max_features=3).set_params(stop__limit=1)
    grid = evoprot.variants(search, selection=["rank", "roulette"])

    def show(when):
        print(f"Driver's memory {when}: {process.memory_info().rss / 1e6:.0f} MB", flush=True)

    def watch(done, total):
        if done in (100, 1000, 5000, total):
            show(f"after {done:,} trials")

    with tempfile.TemporaryDirectory() as store:
        for job in ("Running", "Reading back"):
            start = time.perf_counter()
            evoprot.compare(grid, data, store=store, n_jobs=2, repeats=1000, progress=watch)
            print(f"{job} 10,000 trials: {time.perf_counter() - start:.1f} s")
            show("at the end")


def main():
    for name in sys.argv[1:] or ("speed", "memory"):
        {"speed": speed, "memory": memory}[name]()


if __name__ == "__main__":
    main()
