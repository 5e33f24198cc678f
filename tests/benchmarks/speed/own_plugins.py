"""What a second core gains on a study of 10 s, with built-in components and with a user's own.

Each row is a new process, which either has the idle threads of a script or, like the command, none.
"""

import os
import subprocess
import sys
import time
import warnings

import numpy as np

import evoprot
from evoprot.cli.process import NO_IDLE_THREADS
from evoprot.evaluation.parallel import can_fork

from .comparison import one_second_search


class Nudge(evoprot.Mutation):
    def mutate(self, genome, context):
        return np.clip(genome + context.rng.integers(-2, 3), 0, context.space.n_features - 1)


def measure(components):
    warnings.filterwarnings("ignore", "This design cannot show")
    data = evoprot.simulate(253, 15_154)
    search = one_second_search(data, mutation=Nudge() if components == "own" else "shift")
    grid, times = evoprot.variants(search, random_state=[0, 1]), []
    for n_jobs in (1, 2, 2):
        start = time.perf_counter()
        evoprot.compare(grid, data, cv=5, n_jobs=n_jobs)
        times.append(time.perf_counter() - start)
    serial, first, later = times
    workers = "forks" if can_fork() else "new processes"
    gains = f"{serial / first:.2f} | {serial / later:.2f}"
    print(f"| {components}, {workers} | {serial:.1f} s | {gains} |")


def main():
    print("| Components, workers | One core | Two, first call | Later calls |", flush=True)
    usual = {name: value for name, value in os.environ.items() if name not in NO_IDLE_THREADS}
    for environment in (usual | NO_IDLE_THREADS, usual):
        for components in ("built-in", "own"):
            command = [sys.executable, "-m", __spec__.name, components]
            subprocess.run(command, check=True, env=environment)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
