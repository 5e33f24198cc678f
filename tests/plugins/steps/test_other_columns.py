"""A table with m/z columns and others, such as an age, is still spectra."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.plugin.registry import Entry, Provider, installed
from evoprot.testing import ContractError, check_baseline, check_step


@pytest.fixture(scope="module")
def data():
    plain = evoprot.simulate(30, 3000, effect=0)
    age = 50 + 20 * (plain.y == "case") + np.arange(30) / 10
    return evoprot.Dataset(pd.concat([age.rename("age"), plain.X], axis=1), plain.y)


def test_the_points_are_prepared_and_the_other_column_passes(data):
    steps = make_pipeline(*evoprot.preparation_steps(evoprot.Features.of(data.X).mz))
    alone = steps.fit_transform(data.X.drop(columns="age"))
    assert alone.shape[1] < 100
    expected = alone.assign(age=data.X["age"])
    pd.testing.assert_frame_equal(steps.fit_transform(data.X), expected, check_column_type=False)


def test_such_a_table_goes_from_a_file_to_a_report_and_a_prediction(data, tmp_path):
    data.X.assign(diagnosis=data.y).to_csv(tmp_path / "table.csv", index_label="id")
    read = evoprot.read(tmp_path / "table.csv", keep="age")
    assert np.isnan(read.mz).sum() == 1
    search = evoprot.PanelSearch(population_size=30, max_features=3)
    analysis = evoprot.analyse(read, search, cv=2, repeats=1, baselines=["lasso"])
    assert "age" in analysis.predictor.markers and len(analysis.predictor.steps) == 5
    assert analysis.assessment.baselines.index.tolist() == ["lasso"]
    evoprot.write_results(tmp_path / "out", analysis)
    assert "Mean spectra" in (tmp_path / "out/report.html").read_text()

    shifted = data.X.set_axis(["age", *read.mz[1:] * 1.00002], axis=1)
    assert (evoprot.load(tmp_path / "out/model.json").predict(shifted) == data.y).mean() > 0.9


class Capped(evoprot.Step):
    def __init__(self, quantile=0.9):
        self.quantile = quantile

    def learn(self, values):
        self.caps_ = np.quantile(values, self.quantile, axis=0)

    def apply(self, values, ids):
        return np.minimum(values, self.caps_)


def test_a_strangers_step_needs_no_trust_once_it_is_registered(data, tmp_path, monkeypatch):
    X = data.X.iloc[:, :9].add_prefix("gene ")
    model = make_pipeline(Capped(0.7), evoprot.PanelSearch(population_size=9)).fit(X, data.y)
    evoprot.save(model, tmp_path / "model.json")
    with pytest.raises(evoprot.InputError, match=r"Capped.*trusted"):
        evoprot.load(tmp_path / "model.json")
    entries = [*installed().entries("step"), Entry("capped", Capped, Provider("other", "1"))]
    monkeypatch.setitem(installed()._entries, "step", entries)
    evoprot.save(model, tmp_path / "model.json")
    loaded = evoprot.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))


def test_the_checks_pass_sound_parts_and_catch_a_step_that_peeks():
    for step in [Capped, *(entry.name for entry in installed().entries("step"))]:
        check_step(step)
    for entry in installed().entries("baseline"):
        check_baseline(entry.name)

    class Peeking(evoprot.Step):
        def apply(self, values, ids):
            return values - values.mean(axis=0)

    with pytest.raises(ContractError, match="among other samples"):
        check_step(Peeking)
