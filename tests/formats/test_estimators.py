"""Estimators are saved with a search, and loading them runs no code from the file."""

import base64
import io
import json
import zipfile

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import evoprot
from evoprot.formats.fingerprint import fingerprint
from tests.formats import script
from tests.formats.make_dumps import X, Y, small, with_estimator

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def fitted(estimator, **params):
    fitness = with_estimator(estimator, cv=2, **params)
    return small(fitness=fitness, population_size=2).set_params(stop__limit=0).fit(X, Y)


def assert_comes_back(model, path, **options):
    evoprot.save(model, path)
    loaded = evoprot.load(path, **options)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    return loaded


class MyBayes(GaussianNB):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        SVC(C=3),
        RandomForestClassifier(3),
        GradientBoostingClassifier(n_estimators=2),
        HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        KNeighborsClassifier(3),
        MLPClassifier(2, max_iter=3),
        GaussianProcessClassifier(RBF(2.0), optimizer=None),
        CalibratedClassifierCV(GaussianNB(), cv=2),
        RandomizedSearchCV(SVC(), {"C": [0.1, 1]}, n_iter=1, cv=2),
        make_pipeline(FunctionTransformer(np.log1p), GaussianNB()),
        evoprot.PAM(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_comes_back_as_model_and_as_setting(estimator, path):
    search = fitted(estimator, scoring=make_scorer(f1_score, pos_label="case"))
    refitted = assert_comes_back(search, path).fit(X, Y)
    assert refitted.search_score_ == search.search_score_
    np.testing.assert_array_equal(refitted.predict_proba(X), search.predict_proba(X))


def test_steps_of_scikit_learn_and_of_evoprot_mix(path):
    by_column = make_column_transformer(
        (evoprot.Normalise(), list(X.columns[:-1])), (StandardScaler(), ["age"])
    ).set_output(transform="pandas")
    steps = evoprot.MzRange(high=3000), by_column, SelectKBest(mutual_info_classif, k=9), None
    loaded = assert_comes_back(model := make_pipeline(*steps, small()).fit(X, Y), path)
    assert list(loaded.named_steps) == list(model.named_steps)
    assert not any("evoprot." in text or "evoprot_plugins" in text for text in schemas(path))


def test_a_scripts_code_must_be_trusted_by_name(path):
    evoprot.save(search := fitted(MyBayes()), path)
    with pytest.raises(evoprot.InputError, match=r"cannot vouch for.*trusted=\[.*MyBayes"):
        evoprot.load(path)
    loaded = assert_comes_back(search, path, trusted=[MyBayes])
    assert fingerprint(loaded.settings()) == fingerprint(search.settings())
    own = small(fitness=script.Gap()).fit(X, Y)
    assert_comes_back(own, path, trusted=["tests.formats.script.Centroids"])


def test_code_that_predictions_do_not_need_asks_for_no_trust(path):
    loaded = assert_comes_back(fitted(GaussianNB(), scoring=accuracy), path)
    assert "not saved" in loaded.fitness


def accuracy(estimator, X, y):
    return estimator.score(X, y)


def test_what_cannot_be_saved_is_refused_and_nothing_is_written(path, tmp_path_factory):
    cached = make_pipeline(StandardScaler(), GaussianNB(), memory=str(tmp_path_factory.mktemp("c")))
    for model, message in [
        (make_pipeline(FunctionTransformer(lambda X: X), small()).fit(X, Y), "must have a name"),
        (fitted(cached), "memory"),
        (LogisticRegression().fit(X, Y), "not a LogisticRegression"),
    ]:
        with pytest.raises(evoprot.InputError, match=message):
            evoprot.save(model, path)
    assert not path.exists()


def schemas(path):
    archives = []
    json.loads(path.read_text(), object_hook=lambda table: archives.append(table.get("$skops")))
    for archive in filter(None, archives):
        yield zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))).read("schema.json").decode()


@pytest.mark.parametrize(
    "name",
    [
        "builtins.print",
        "sklearn.datasets._base.load_iris",
        "sklearn.metrics._scorer.partial",  # which that module only imports
        "sklearn.metrics._scorer._cached_call",
        "scipy.stats._distn_infrastructure.rv_continuous",
        "evoprot.save",
    ],
)
def test_a_file_that_names_another_function_is_refused(name, path):
    evoprot.save(make_pipeline(FunctionTransformer(np.log1p), small()).fit(X, Y), path)
    (schema,), document = map(json.loads, schemas(path)), json.loads(path.read_text())
    function = schema["content"]["content"]["func"]
    function["__module__"], _, function["__class__"] = name.rpartition(".")
    entry = document["pipeline"][0][1]
    buffer = io.BytesIO(base64.b64decode(entry["$skops"]))
    with zipfile.ZipFile(buffer, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("schema.json", json.dumps(schema))
    entry["$skops"] = base64.b64encode(buffer.getvalue()).decode()
    path.write_text(json.dumps(document))
    with pytest.raises(evoprot.InputError, match=f"{name}.*cannot vouch"):
        evoprot.load(path)


@pytest.mark.parametrize("field", ["children_left", "feature"])
def test_a_tree_with_a_wrong_index_is_refused(field, path):
    search = fitted(RandomForestClassifier(2))
    getattr(search.model_.estimator[1].tree_, field)[0] = 999
    evoprot.save(search, path)
    with pytest.raises(evoprot.InputError, match="decision tree refers to"):
        evoprot.load(path)


def test_a_parameter_that_scikit_learn_added_since_gets_its_default(path, monkeypatch):
    evoprot.save(model := make_pipeline(StandardScaler(), small()).fit(X, Y), path)

    def later_init(self, *, copy=True, with_mean=True, with_std=True, added="default"): ...

    monkeypatch.setattr(StandardScaler, "__init__", later_init)
    loaded = evoprot.load(path)
    assert loaded[0].get_params()["added"] == "default"
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
