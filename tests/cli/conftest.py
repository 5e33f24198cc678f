import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import evoprot
from evoprot.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call


@pytest.fixture
def refusal(cli):
    """The message of a command that must fail in one or two lines."""

    def call(*arguments, status=1):
        lines = cli(*arguments, status=status).stderr.splitlines()
        assert 1 <= len(lines) <= 2
        assert lines[0].startswith("Error: ")
        return lines[0]

    return call


@pytest.fixture
def run(cli, monkeypatch):
    """A small `evoprot run`. Its report is a stub, since drawing would take most of the time."""
    monkeypatch.setattr(
        "evoprot.report.run.write_analysis", lambda path, *_: path.write_text("new")
    )
    small = ("--generations", 5, "--population-size", 40, "--jobs", 1, "--no-baselines", "-v")

    def call(*arguments, folds=("--folds", 3, "--repeats", 1), status=0):
        return cli("run", *small, *folds, *arguments, status=status)

    return call


@pytest.fixture
def table(tmp_path):
    """A CSV file of 48 samples from three sites, in which APOE and CRP tell the classes apart."""
    names = ["APOE", "CRP", *(f"P{number}" for number in range(10))]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 12)), columns=names).round(4)
    frame.loc[::2, ["APOE", "CRP"]] += 2.5
    frame.insert(0, "site", np.repeat(["Kiel", "Lund", "Oslo"], 16))
    frame.insert(0, "class", ["ill", "healthy"] * 24)
    frame.insert(0, "sample", [f"s{number}" for number in range(48)])
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.fixture(scope="session")
def spectra(tmp_path_factory):
    """A folder for each class, with spectra from m/z 750 to 10,000 and matrix noise to 1,250."""
    root, data = tmp_path_factory.mktemp("spectra"), evoprot.simulate(24, 1500, effect=5)
    mz = data.mz / 2
    noise = 60 * np.sin(mz / 4) ** 2 * (mz < 1250)
    for name, row in data.X.iterrows():
        (root / data.y[name]).mkdir(exist_ok=True)
        np.savetxt(root / data.y[name] / f"{name}.txt", np.c_[mz, row + noise], "%.4f")
    return root
