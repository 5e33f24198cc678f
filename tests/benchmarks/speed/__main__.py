"""Runs every speed benchmark, each in a new process.

python -m tests.benchmarks.speed [NAME ...]
"""

import subprocess
import sys

NAMES = [
    "engine",
    "processors",
    "strategies",
    "linear",
    "fitnesses",
    "plain_function",
    "formulas",
    "shapes",
    "growth",
    "features",
    "assessment",
    "comparison",
    "own_plugins",
    "reading",
    "commands",
    "applying",
    "whole_runs",
    "first_run",
    "large",
]

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.speed.{name}"], check=True)
