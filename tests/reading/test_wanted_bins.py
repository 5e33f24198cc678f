import numpy as np

import evoprot


def test_bins_that_are_asked_for_hold_the_sums_of_the_training_read(tmp_path):
    mz = np.linspace(1000, 2000, 3000)
    for number in range(2):
        points = np.c_[mz, np.random.default_rng(number).random(len(mz))]
        np.savetxt(tmp_path / f"{number}.csv", points, delimiter=",")
    whole = evoprot.read(tmp_path, labelled=False, ppm=2000).X
    some = whole.columns[[0, 40, -1]]
    part = evoprot.read(tmp_path, labelled=False, ppm=2000, features=[*some, "3000.5"]).X
    assert part.equals(whole[some])
