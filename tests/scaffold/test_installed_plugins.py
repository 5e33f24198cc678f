"""Generated packages and the example package, installed into a folder of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from evoprot.scaffold import BASE_NAMES, new_plugin

WINDOWS = Path(__file__).parents[2] / "examples/evoprot-windows"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("plugins")
    folders = [new_plugin(f"my-{kind}", kind, home) for kind in BASE_NAMES]
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    python(home, "-m", "pip", "install", *offline, "--target", "site", WINDOWS, *folders)
    return home


def python(home, *arguments):
    environment = os.environ | {"PYTHONPATH": str(home / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=home, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_packages_own_tests_pass(home):
    folders = [*home.glob("my-*/tests"), WINDOWS / "tests"]
    options = ["-q", "-p", "no:cacheprovider", "-c", "my-stop/pyproject.toml"]
    summary = python(home, "-m", "pytest", *options, *folders).splitlines()[-1]
    assert summary.startswith(f"{2 * len(folders)} passed") and "skipped" not in summary


def test_the_example_runs_in_a_comparison_across_processes(home):
    table = python(home, WINDOWS / "compare_windows.py")
    assert "windows" in table and "mz_list" in table and "failed" not in table.lower()
