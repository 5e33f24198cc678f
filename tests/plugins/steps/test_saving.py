import pandas as pd
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.search.preparation import preparation_steps


def test_a_saved_pipeline_holds_its_axis_once_and_prepares_alike(tmp_path):
    data = evoprot.simulate(12, 12_000)
    X = data.X.iloc[:, ::-1]
    steps = preparation_steps(data.mz, mz_min=2000, normalise="mean")
    search = evoprot.PanelSearch(population_size=10, random_state=0)
    model = make_pipeline(*steps, search).fit(X, data.y)
    evoprot.save(model, tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        evoprot.load(tmp_path / "model.json")[:-1].transform(X), model[:-1].transform(X)
    )
    assert (tmp_path / "model.json").read_text().count(f'"{X.columns[0]}"') == 1
