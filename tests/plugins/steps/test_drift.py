import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import evoprot


@pytest.fixture(scope="module")
def data():
    return evoprot.simulate(40, 6000, effect=3)


@pytest.fixture(scope="module")
def steps(data):
    return make_pipeline(*evoprot.preparation_steps(data.mz)).fit(data.X[:30])


@pytest.mark.parametrize("shifts", [(0.005, 0.005), (-0.005, -0.005), (-0.001, 0.002)])
def test_a_drifted_axis_gives_the_same_peaks(data, steps, shifts):
    X = data.X[30:]
    drifted = X.set_axis(data.mz * (1 + np.linspace(*shifts, 6000)), axis=1)
    assert np.median(np.abs(steps.transform(drifted) / steps.transform(X) - 1)) < 0.01


@pytest.mark.parametrize(("gain", "left"), [(0.5, 1), (2, 1), (1000, 1000)])
def test_a_change_of_gain_is_undone_but_another_unit_is_not(data, steps, gain, left):
    ratios = steps.transform(data.X[30:] * gain) / steps.transform(data.X[30:])
    assert np.median(ratios) == pytest.approx(left, rel=0.15)


def test_a_flat_spectrum_stays_flat(data, steps):
    assert not steps.transform(data.X[:1] * 0).any(axis=None)


def test_the_cut_follows_the_matrix_noise(data):
    mz = data.mz / 2.5
    clean = data.X.set_axis(mz, axis=1)
    noisy = clean + 30 * np.sin(mz / 2) ** 2 * (mz < 1000)
    assert not evoprot.noise_region(clean).any()
    assert mz[evoprot.noise_region(noisy)].max() == pytest.approx(1250, abs=1)
    lowest = [evoprot.MzRange("noise").fit(X).mz_[0] for X in (clean, noisy)]
    assert lowest == pytest.approx([600, 1250], abs=1)


def test_real_spectra_keep_their_peptides_and_lose_their_drift(real_data, ovarian):
    assert np.array_equal(evoprot.noise_region(ovarian.X), ovarian.mz < 1500)
    fiedler = evoprot.read(real_data / "studies/fiedler")
    assert "matrix_noise" not in [finding.kind for finding in evoprot.audit(fiedler)]
    steps = make_pipeline(*evoprot.preparation_steps(fiedler.mz, mz_min="noise", peaks=False))
    spreads = []
    for X in (fiedler.X, steps.fit_transform(fiedler.X)):
        mz = X.columns.to_numpy(float)
        apexes = [
            X.loc[:, abs(mz / at - 1) < 0.002].idxmax(axis=1) for at in (1207, 1466, 3263, 5904)
        ]
        spreads.append(np.median([np.ptp(np.log(one.astype(float))) for one in apexes]))
    assert spreads[1] < spreads[0] / 2
