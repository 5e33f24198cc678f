from evoprot_windows.encoding import Windows
from evoprot_windows.fitness import Unexplained

import evoprot
from evoprot.testing import check_encoding, check_fitness


def test_the_contracts_hold():
    check_encoding(Windows())
    check_fitness(Unexplained())


def test_windows_land_on_the_planted_peaks():
    data = evoprot.simulate(n_samples=100, n_points=1500, n_markers=2, effect=3)
    search = evoprot.PanelSearch(
        encoding=Windows(),
        fitness=Unexplained(),
        stop=evoprot.component("stop", "generations", limit=15),
        population_size=100,
        max_features=6,
    ).fit(data.X, data.y)
    assert len(data.found(search.markers_["mz"])) == 2

    # The model sees the means too: it cannot tell which point of a window is which.
    swapped, (left, _, right) = data.X.copy(), search.panel_[:3]
    swapped.iloc[:, [left, right]] = data.X.iloc[:, [right, left]].to_numpy()
    assert abs(search.predict_proba(swapped) - search.predict_proba(data.X)).max() < 1e-4
