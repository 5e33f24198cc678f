"""`evoprot run` on a very tall and a very wide table: its time, and its memory against a bound.

The bound is four times the float32 matrix plus 1 GB. Memory is the proportional set size of the
command and its workers together, so what they share counts once (Linux only). Options that this
script does not know go to the command, such as `--repeats 1`.
"""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from ..common import cohort

SHAPES = ["50000x3000", "100x850000"]
OUTCOMES = {
    "classes": [],
    "number": ["--label", "level"],
    "survival": ["--time", "time", "--event", "event"],
}
DESIGN = ["--group", "subject", "--batch", "plate"]


def write(path, samples, features, outcome, has_design):
    X, y = cohort(samples, features)
    rng, rows = np.random.default_rng(1), np.arange(samples)
    risk = (X[:, :5] - X[:, :5].mean(axis=0)).sum(axis=1) / 2
    arrays = {
        "classes": {"y": y},
        "number": {"level": risk + rng.normal(size=samples)},
        "survival": {
            "time": rng.exponential(np.exp(-risk)),
            "event": rng.binomial(1, 0.7, samples),
        },
    }[outcome]
    if has_design:
        arrays |= {"subject": rows // 4 * 2 + rows % 2, "plate": rows // 4 % 5}
    np.savez(path, X=X, **arrays)


def memory(process):
    total = 0
    with suppress(psutil.Error):
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):  # a worker may just have ended
                total += one.memory_full_info().pss
    return total


def run(arguments, log):
    """The seconds, and the peak of memory in bytes."""
    start, peak = time.perf_counter(), 0
    with log.open("w") as out:
        command = [sys.executable, "-m", "evoprot", "run", *map(str, arguments)]
        process = psutil.Popen(command, stdout=out, stderr=out)
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(0.25)  # reading the memory of gigabytes takes time itself
    if process.returncode:
        sys.exit(log.read_text())
    return time.perf_counter() - start, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    parser.add_argument("--outcomes", nargs="+", choices=OUTCOMES, default=["classes"])
    parser.add_argument("--design", action="store_true", help="with subjects and batches")
    chosen, options = parser.parse_known_args()
    print("| Shape | Outcome | Time | Peak memory | Bound | Within it |\n" + "|---" * 6 + "|")
    for shape in chosen.shapes:
        samples, features = map(int, shape.split("x"))
        bound = 4 * 4 * samples * features + 1e9
        for outcome in chosen.outcomes:
            with tempfile.TemporaryDirectory() as name:
                write(data := Path(name, "data.npz"), samples, features, outcome, chosen.design)
                roles = [*OUTCOMES[outcome], *(DESIGN if chosen.design else [])]
                arguments = [data, *roles, "--out", Path(name, "out"), *options]
                seconds, peak = run(arguments, Path(name, "log"))
            print(
                f"| {samples:,} x {features:,} | {outcome} | {seconds:.0f} s | {peak / 1e9:.2f} GB "
                f"| {bound / 1e9:.2f} GB | {'yes' if peak <= bound else 'NO'} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
