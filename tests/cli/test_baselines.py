import pandas as pd
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.assessment.baselines import default_baselines
from evoprot.assessment.cohort import Cohort
from evoprot.cli.baselines import baselines_for


def test_shared_preparation_is_fitted_once_a_fold_and_changes_no_result(monkeypatch):
    data, steps = evoprot.simulate(24, 600), [evoprot.Normalise(), evoprot.DetectPeaks()]
    search = make_pipeline(*steps, evoprot.PanelSearch(population_size=4)).fit(data.X, data.y)[-1]
    cohort = Cohort.of(data.X, data.y)

    def scores(rivals):
        return evoprot.assess(
            evoprot.BestMarker(), data.X, data.y, cv=3, baselines=rivals
        ).baselines

    plain = default_baselines(search, cohort)
    expected = scores({name: make_pipeline(*steps, one) for name, one in plain.items()})
    fits = []
    monkeypatch.setattr(evoprot.Normalise, "_learn", lambda self, X: fits.append(len(X)))
    pd.testing.assert_frame_equal(scores(baselines_for(search, steps, cohort)), expected)
    assert fits == [16, 16, 16]
