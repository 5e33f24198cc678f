import numpy as np
from sklearn.feature_selection import f_classif

import evoprot


def test_the_classes_differ_at_the_planted_peaks_and_nowhere_else():
    data = evoprot.simulate(n_samples=200)
    different = data.mz[f_classif(data.X, data.y)[1] < 1e-6]
    assert data.found(different).tolist() == data.planted.tolist()
    assert np.abs(different[:, None] / data.planted - 1).min(axis=1).max() < 0.01
    assert "simulated" in str(data)


def test_a_far_position_finds_nothing():
    data = evoprot.simulate(n_samples=4)
    assert data.found([data.planted[0], data.planted[1] * 1.01]).tolist() == [data.planted[0]]


def test_the_seed_fixes_the_spectra():
    first, again, other = (evoprot.simulate(4, 200, random_state=seed).X for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
