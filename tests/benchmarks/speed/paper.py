"""What the plain model's formula and cost, and the subgroups, add to the CPU time of a default run.

python -m tests.benchmarks.speed.paper
"""

import tempfile
import time
import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd

import evoprot
from tests.benchmarks.accuracy.paper import real


def run(data, with_extras):
    with ExitStack() as stack:
        if not with_extras:
            stack.enter_context(patch("evoprot.evaluation.fold_details._plain_result"))
            stack.enter_context(patch.object(evoprot.Analysis, "formula", None))
            evoprot.evaluation.fold_details._plain_result.return_value = None
        folder, start = stack.enter_context(tempfile.TemporaryDirectory()), time.process_time()
        evoprot.write_results(folder, evoprot.analyse(data, subgroups=with_extras))
        return time.process_time() - start


def annotated(X, y):
    rng, sizes = np.random.default_rng(0), {"sex": 2, "site": 4, "age": 50}
    known = {name: rng.integers(size, size=len(X)) for name, size in sizes.items()}
    return evoprot.Dataset(X, y, annotations=pd.DataFrame(known, X.index).astype(str))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    demo = evoprot.simulate()
    cohorts = {"demo": (demo.X, demo.y)} | {
        name: real(name)[1:] for name in ("nki70", "cancerseek")
    }
    print("| Cohort | Without | With | Ratio |")
    for name, cohort in cohorts.items():
        data = annotated(*cohort)
        without, with_all = np.min([[run(data, False), run(data, True)] for _ in range(3)], axis=0)
        print(
            f"| {name} | {without:.2f} s | {with_all:.2f} s | {with_all / without:.2f} |",
            flush=True,
        )
