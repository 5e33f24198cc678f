"""Generated packages and the example package, installed into a folder of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import evoprot
from evoprot.plugin.scaffold import BASE_NAMES, new_plugin

WINDOWS = Path(__file__).parents[2] / "examples/evoprot-windows"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("plugins")
    folders = [new_plugin(f"my-{kind}", kind, home) for kind in BASE_NAMES]
    folders.append(new_plugin("my-pair", ["strategy", "mutation"], home))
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
    assert summary.startswith(f"{2 * len(folders) + 1} passed")  # my-pair has two contracts.
    assert "skipped" not in summary


def test_the_example_runs_in_a_comparison_across_processes(home):
    script = str(WINDOWS / "compare_windows.py")
    study = f"__import__('runpy').run_path({script!r}, run_name='__main__')['study']"
    output = python(home, "-c", f"print({study}.trials.to_json(orient='records'))")
    trials = json.loads(output.splitlines()[-1])
    assert len({trial["variant"] for trial in trials}) == 2
    assert not any(trial["failure"] for trial in trials)
    assert max(trial["balanced_error"] for trial in trials) < 0.5


def test_installed_names_work_in_toml_and_on_the_command_line(home):
    data = evoprot.simulate(n_samples=20, n_points=40)
    data.X.assign(label=data.y).to_csv(home / "data.csv", index_label="id")
    (home / "search.toml").write_text(
        'recipe = "my_recipe"\nencoding = "my_encoding"\nfitness = "unexplained"\n'
        'crossover = "my_crossover"\nstop = { name = "my_stop", patience = 1 }\n'
    )
    command = (
        "run data.csv --config search.toml --selection my_selection --mutation my_mutation "
        "--population-size 8 --folds 2 --repeats 1 --no-baselines --out results"
    )
    python(home, "-c", "from evoprot.cli import main; main()", *command.split())
    record = evoprot.RunRecord.read(home / "results/run.json")
    assert record.outcome["stop_reason"] == "my_stop"
    kinds = ["encoding", "selection", "crossover", "mutation", "stop"]
    used = dict.fromkeys(["evoprot-windows", *(f"evoprot-my-{kind}" for kind in kinds)], "0.1.0")
    assert used.items() <= record.versions.items()
    assert "evoprot-my-fitness" not in record.versions
