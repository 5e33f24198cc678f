from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.evolve.parameters import Schema
from evoprot.formats.documents import Format
from tests.toys import generations, mean_gap, outcome, small_search

DATA = evoprot.simulate(30, 600, n_classes=3)
QUICK = {"population_size": 10, "stop": generations(2), "max_features": 5}


def reloaded(model, folder):
    evoprot.save(model, folder / "model.json")
    return evoprot.load(folder / "model.json")


@pytest.mark.parametrize("fitness", ["linear", "leader_clustering", "mlp", "knn"])
def test_a_built_in_model_comes_back_whole(tmp_path, fitness):
    search = evoprot.PanelSearch(fitness=fitness, **QUICK).fit(DATA.X, DATA.y)
    loaded = reloaded(search, tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(DATA.X), search.predict_proba(DATA.X))
    assert loaded.predict(DATA.X).tolist() == search.predict(DATA.X).tolist()
    pd.testing.assert_frame_equal(loaded.markers_, search.markers_)
    assert vars(loaded).keys() == vars(search).keys()
    assert outcome(loaded) == outcome(search) == outcome(loaded.fit(DATA.X, DATA.y))


def test_preparation_is_saved_with_the_model(tmp_path):
    pipeline = make_pipeline(evoprot.MzRange(low=3000), evoprot.PanelSearch(**QUICK)).fit(
        DATA.X, DATA.y
    )
    loaded = reloaded(pipeline, tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(DATA.X), pipeline.predict_proba(DATA.X))


def test_a_model_predicts_without_the_searchs_components(tmp_path, planted):
    search = small_search(fitness=mean_gap).fit(*planted)
    loaded = reloaded(search, tmp_path)
    assert loaded.predict(planted[0]).tolist() == search.predict(planted[0]).tolist()
    with pytest.raises(evoprot.InputError, match=r"mean_gap \(not saved\)"):
        loaded.fit(*planted)


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
leaves |= arrays(
    st.sampled_from(["f4", "f8", "u8", "?", "U3"]), array_shapes(min_side=0, max_side=12)
)
keys = st.sampled_from(["a", "$float", 1])


@given(
    st.recursive(
        leaves,
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner),
        max_leaves=5,
    )
)
def test_plain_data_survive_a_document(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "document.json"
    path.write_bytes(Format("test").text({"value": value}))
    with Format("test").reading(path, Schema) as content:
        assert repr(content["value"]) == repr(value)


def test_a_models_state_is_what_rebuilds_it():
    @dataclass
    class Scaled(evoprot.Model):
        spread: float
        scale: float = field(init=False)

        def __post_init__(self):
            self.scale = 1 / self.spread

    assert Scaled.from_state(Scaled(4).state()).scale == 0.25
    with pytest.raises(evoprot.PluginError, match="must be a dataclass"):
        evoprot.Model.state(type("Plain", (evoprot.Model,), {})())
