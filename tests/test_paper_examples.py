"""The papers' examples run, on small simulated spectra."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import evoprot

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    """On an axis that reaches the published markers."""
    data, path = evoprot.simulate(n_samples=24), tmp_path_factory.mktemp("data") / "spectra.npz"
    np.savez(path, X=data.X, y=data.y.to_numpy(str), mz=np.geomspace(400, 20_000, data.X.shape[1]))
    return path


@pytest.mark.parametrize(
    ("script", "printed", "figures"),
    [
        ("leader_paper/figures.py", "primary m/z", 2),
        ("leader_paper/accuracy.py", "Best GA", 0),
        ("leader_paper/baselines.py", "PAM", 0),
        ("leader_paper/bias.py", "cohort error", 0),
        ("mlp_paper.py", "Held out", 1),
    ],
)
def test_an_example_runs(script, printed, figures, spectra, tmp_path, monkeypatch, capsys):
    options = ["--quick", "--splits", "1"] if "/" in script else []
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend((EXAMPLES / script).parent)
    monkeypatch.setattr(sys, "argv", [script, str(spectra), *options])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert printed in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == figures
