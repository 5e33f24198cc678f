import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot import InputError, PanelSearch, RunRecord

QUICK = {"population_size": 6, "stop": {"name": "generations", "limit": 2}}
BAYES = {"name": "estimator", "estimator": GaussianNB(var_smoothing=0.1), "cv": 2}


@pytest.fixture
def record(planted):
    return RunRecord.of(PanelSearch(**QUICK).fit(*planted), *planted)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fitness", ["linear", BAYES])
def test_a_run_with_a_drawn_seed_repeats_exactly(fitness, planted, tmp_path):
    search = PanelSearch(fitness=fitness, random_state=None, **QUICK).fit(*planted)
    RunRecord.of(search, *planted, options={"folds": 5}).write(tmp_path / "run.json")
    record = RunRecord.read(tmp_path / "run.json")
    again = record.repeat(*planted)
    assert again.logbook_.select("mean") == search.logbook_.select("mean")
    assert (record.seed, record.options) == (search.seed_, {"folds": 5})
    assert record.versions["evoprot"] == evoprot.__version__


def test_an_unnamed_component_is_recorded_and_blamed(planted):
    def spread(X, y):
        return X.std()

    record = RunRecord.of(PanelSearch(fitness=spread), *planted)
    assert "fitness" not in record.config and record.config["population_size"] == 200
    with pytest.raises(InputError, match=r"cannot be repeated\. The fitness 'spread'"):
        record.search()


def test_other_data_are_refused_but_not_other_containers(record, planted):
    X, y = planted
    record.check_data(np.asfortranarray(X), y.tolist())
    with pytest.raises(InputError, match="X and groups changed"):
        record.repeat(X + 1e-9, y, np.arange(60))
    with pytest.raises(InputError, match="y changed"):
        record.repeat(X, y[::-1])


def test_the_same_values_in_single_precision_are_the_same_data(planted):
    X, y = planted[0].astype(np.float32), planted[1]
    record = evoprot.RunRecord.of(evoprot.PanelSearch(), X.astype(float), y)
    record.check_data(X, y)
    with pytest.raises(InputError, match="X changed"):
        record.check_data(X + 1, y)


def test_other_versions_and_results_warn(record, planted):
    with pytest.warns(UserWarning, match="used numpy 1.0, which is now"):
        replace(record, versions={"numpy": "1.0"}).repeat(*planted)
    with pytest.warns(UserWarning, match="and its repeat"):
        replace(record, outcome=record.outcome | {"evaluations": 1}).repeat(*planted)


def test_a_missing_plugin_is_named(record):
    record = replace(record, config={"fitness": "gone"}, versions={"evoprot-gone": "2.0"})
    with pytest.raises(InputError, match=r"evoprot-gone 2\.0, which is now not installed"):
        record.search()


def test_a_seed_that_is_not_drawn_yet_cannot_be_recorded(planted):
    with pytest.raises(InputError, match="fit it first"):
        RunRecord.of(PanelSearch(random_state=None), *planted)


def test_a_newer_record_is_refused(record, tmp_path):
    record.write(path := tmp_path / "run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="Upgrade evoprot"):
        RunRecord.read(path)
