"""Running a benchmark's function under an earlier release, for a comparison on the same data."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import importlib, pickle, sys
module, function, arguments = pickle.load(sys.stdin.buffer)
result = getattr(importlib.import_module("benchmarks." + module), function)(*arguments)
pickle.dump(result, sys.stdout.buffer)
"""


def released_python():
    if "EVOPROT_RELEASE" not in os.environ:
        sys.exit("Set EVOPROT_RELEASE to a Python that has evoprot 0.1.0 installed.")
    return os.environ["EVOPROT_RELEASE"]


def in_release(module, function, *arguments):
    """The result of `benchmarks.module.function(*arguments)` in the Python of EVOPROT_RELEASE."""
    done = subprocess.run(
        [released_python(), "-c", SCRIPT],
        input=pickle.dumps((module, function, arguments)),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[1],  # where `import evoprot` does not find this checkout
        check=True,
    )
    return pickle.loads(done.stdout)
