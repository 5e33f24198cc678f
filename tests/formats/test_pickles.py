"""Dumps of the releases open with `allow_pickle`, and today's pickles name no module of evoprot."""

import copy
import io
import json
import pickle
from functools import cache
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from deap import cma, tools
from sklearn.base import clone
from sklearn.model_selection import KFold

import evoprot
from evoprot.formats.fingerprint import fingerprint
from evoprot.formats.versions import MODEL
from evoprot.plugin import stored
from evoprot.search.pipelines import search_in
from tests.formats import script
from tests.formats.make_dumps import NUMBER, SUBJECTS, SURVIVAL, X, Y, answers, models, small

HERE = Path(__file__).parent
DUMPS = [f"{path.parts[-3]}/{path.stem}" for path in sorted(HERE.glob("*/dumps/*.joblib"))]
FITTED_DUMPS = [dump for dump in DUMPS if "unfitted" not in dump]
WITH_SKLEARN = {"estimator", "spectra", "grid", "tuned", "locked", "number"}
OF_THE_SCRIPT = [script.Centroids, script.Centre]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def opened(dump):
    """A release's model, and its predictions in that release."""
    version, name = dump.split("/")
    about = json.loads((HERE / version / "dumps/answers.json").read_text())
    try:
        model = evoprot.load(HERE / version / f"dumps/{name}.joblib", allow_pickle=True)
        if name != "unfitted":
            answers(name, model)
    except Exception:
        if name in WITH_SKLEARN and about["scikit-learn"] != sklearn.__version__:
            pytest.skip("scikit-learn does not promise to read another version's estimators")
        raise
    return name, model, about["answers"].get(name)


def names_in(pickled):
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Watching(io.BytesIO(pickled)).load(), {name for name in names if "evoprot" in name}


STABLE_NAMES = {"evoprot._new", "evoprot.BySubject", "evoprot.TakesGroups"}


@pytest.mark.parametrize("dump", FITTED_DUMPS)
def test_a_dump_predicts_as_it_did_and_can_be_kept_again(dump, tmp_path):
    name, model, expected = opened(dump)
    np.testing.assert_allclose(answers(name, model), expected, atol=1e-6)
    again, names = names_in(pickle.dumps(model))
    assert names <= STABLE_NAMES
    assert answers(name, again) == answers(name, model)
    evoprot.save(getattr(model, "best_estimator_", model), tmp_path / "model.json")
    saved = evoprot.load(tmp_path / "model.json", trusted=OF_THE_SCRIPT)
    assert answers(name, saved) == answers(name, model)


@pytest.mark.parametrize("dump", FITTED_DUMPS)
def test_a_dump_keeps_its_history_and_fits_again(dump):
    name, model, _ = opened(dump)
    search = search_in(model)
    assert search.logbook_.select("gen") == [0, 1, 2]
    assert list(search.hall_of_fame_[0]) and len(search.markers_) == len(search.panel_)
    assert (search.population_ is None) == dump.startswith("1")
    y = {"number": NUMBER, "survival": SURVIVAL}.get(name, Y)
    groups = SUBJECTS if name == "tuned" else None
    assert vars(clone(search).fit(X, y, groups)).keys() >= vars(search).keys()


@pytest.mark.parametrize("version", "12")
def test_a_dump_keeps_its_settings(version):
    today = todays_models()
    for name in ("unfitted", "script", "function"):
        _, search, _ = opened(f"{version}/{name}")
        assert type(search) is type(today[name])
        expected = today[name].get_params(deep=False)
        if expected["fitness"] == "flexible":
            expected["fitness"] = "linear"  # It keeps the default of its own release.
        if (version, name) == ("1", "script"):  # which spelt out that release's default
            expected["stop"] = expected["stop"].replace(generations__limit=100)
        assert search.get_params(deep=False) == expected
    assert opened(f"{version}/estimator")[1].get_params()["fitness__estimator__C"] == 2


def test_a_dump_keeps_its_cut_off_and_covariates():
    predictor = opened("2/locked")[1].predictor_
    assert (predictor.outcome.cutoff.wanted, predictor.covariate_names) == (0.7, ["age"])


@pytest.mark.parametrize("name", ["script", "estimator", "grid", "function"])
def test_a_pickle_is_refused_unless_allowed(name):
    with pytest.raises(evoprot.InputError, match=r"can run any code.*allow_pickle=True"):
        evoprot.load(HERE / f"2/dumps/{name}.joblib")


def test_what_keeps_a_dump_from_opening_is_named(tmp_path, monkeypatch):
    whole = (HERE / "2/dumps/script.joblib").read_bytes()
    (path := tmp_path / "dump").write_bytes(whole[:5000])
    with pytest.raises(evoprot.InputError, match="is damaged"):
        evoprot.load(path, allow_pickle=True)
    joblib.dump(3, path)
    with pytest.raises(evoprot.InputError, match="holds no search"):
        evoprot.load(path, allow_pickle=True)
    monkeypatch.delattr(script, "Centroids")
    with pytest.raises(evoprot.InputError, match=r"needs Centroids from tests\.formats\.script"):
        evoprot.load(HERE / "2/dumps/script.joblib", allow_pickle=True)


@cache
def todays_models():
    return dict(models())


def test_todays_pickles_name_no_module_and_lose_nothing(tmp_path):
    for name, model in todays_models().items():
        again, names = names_in(pickle.dumps(model))
        assert names <= STABLE_NAMES, name
        assert repr(again) == repr(model)
        if name == "unfitted":
            continue
        joblib.dump(model, tmp_path / "dump", compress=3)
        for twin in (again, evoprot.load(tmp_path / "dump", allow_pickle=True)):
            assert answers(name, twin) == answers(name, model)
            first, second = search_in(twin), search_in(model)
            assert vars(first).keys() == vars(second).keys()
            pd.testing.assert_frame_equal(first.markers_, second.markers_)
            np.testing.assert_array_equal(first.population_.genomes, second.population_.genomes)


def test_the_stored_names_of_evoprots_own_classes_stay():
    """A class that is renamed needs `stored_as`, or users' pickles and checkpoints are lost."""
    names = """
        PanelSearch PanelRegressor PanelSurvival BySubject TakesGroups AnyOf AllOf
        FunctionEncoding FunctionFitness FunctionSelection FunctionCrossover FunctionMutation
        FunctionStopRule DeapCrossover DeapMutation DeapSelection DeapStrategy DeapLexicase
        DeapCrowdedTournament DeapTruncation DeapRememberingTruncation
    """
    for name in names.split():
        assert stored.stored_name(stored.stored_class(name)) == name


def test_a_class_that_moved_and_was_renamed_is_found(monkeypatch):
    operator = evoprot.from_deap(tools.cxTwoPoint)
    pickled, digest, cls = pickle.dumps(operator), fingerprint(operator), type(operator)
    monkeypatch.setattr(cls, "stored_as", stored.stored_name(cls), raising=False)
    monkeypatch.setattr(cls, "__module__", "evoprot.elsewhere")
    name, cls.__name__ = cls.__name__, "Renamed"
    try:
        assert pickle.loads(pickled) == operator and fingerprint(operator) == digest
    finally:
        cls.__name__ = name


def test_a_pickle_goes_through_the_models_migrations(monkeypatch):
    pickled = pickle.dumps(small().fit(X, Y))

    def next_version(old):
        return old | {"search": old["search"] | {"stop_reason": "migrated"}}

    monkeypatch.setitem(vars(MODEL), "migrations", [*MODEL.migrations, next_version])
    newer = pickle.loads(pickled)
    assert newer.stop_reason_ == "migrated"
    pickled = pickle.dumps(newer)
    monkeypatch.undo()
    with pytest.raises(evoprot.InputError, match="Upgrade evoprot"):
        pickle.loads(pickled)


def test_functions_unusual_labels_and_added_attributes_travel():
    dates = np.array(["2020-01-01", "2021-01-01"] * 12, "datetime64[D]")
    strategy = evoprot.from_deap(cma.Strategy([0.0] * X.shape[1], 1.0, lambda_=4))
    search = small(fitness=lambda X, y: X.std(), strategy=strategy).fit(X, dates)
    search.note_ = "mine"
    again = pickle.loads(cloudpickle.dumps(search))
    np.testing.assert_array_equal(again.predict(X), search.predict(X))
    assert again.note_ == "mine" and again.fitness(np.arange(2), None) == 0.5


def test_copies_are_plain():
    search = small().fit(X, Y)
    assert copy.copy(search).predictor_ is search.predictor_
    assert copy.deepcopy(search).panel_ is not search.panel_


def test_any_splitter_keeps_subjects_whole():
    splits = evoprot.BySubject(KFold(2)).split(np.zeros((4, 1)), [0, 1, 0, 1], list("abab"))
    assert [test.tolist() for _, test in splits] == [[0, 2], [1, 3]]
