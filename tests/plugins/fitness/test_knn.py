import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evoprot import PanelContext, Panels, TrainingData
from evoprot_plugins.fitness.knn import Knn


def model(fitness, X, y):
    X, y = np.array(X, float), np.array(y)
    return fitness.model(X, y, PanelContext(np.arange(X.shape[1]), TrainingData(X, y)))


@pytest.mark.parametrize(("width", "neighbors", "classes"), [(1, 1, 2), (4, 5, 3), (23, 4, 4)])
def test_it_equals_scikit_learn_with_scaling_inside_the_folds(width, neighbors, classes):
    rng = np.random.default_rng(width)
    X, y = rng.lognormal(size=(110, width)), rng.integers(classes, size=110)
    fitness = Knn(neighbors, balanced=False)
    prepared = fitness.prepare(TrainingData(X, y))
    twin = make_pipeline(StandardScaler(), KNeighborsClassifier(neighbors))
    shares = cross_val_predict(twin, X, y, cv=prepared.splits, method="predict_proba")

    result = fitness.score_all(Panels.of([range(width)]), prepared)
    assert result["score"] == pytest.approx(np.mean([shares[y == c, c].mean() for c in set(y)]))
    assert result["accuracy"] == pytest.approx(np.mean(shares.argmax(axis=1) == y))
    assert result["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(y, shares.argmax(axis=1))
    )
    new = rng.lognormal(size=(37, width))
    expected = twin.fit(X, y).predict_proba(new)
    np.testing.assert_allclose(model(fitness, X, y).predict_proba(new), expected)


def test_a_vote_weighs_one_over_the_size_of_its_class():
    fitted = model(Knn(3), np.arange(8)[:, None], [1, 0, 0, 0, 0, 0, 0, 1])
    np.testing.assert_allclose(fitted.predict_proba(np.zeros((1, 1))), [[0.4, 0.6]])


def test_equally_near_samples_all_vote():
    fitted = model(Knn(1, balanced=False), [[0], [0], [0], [9]], [0, 1, 1, 0])
    np.testing.assert_allclose(fitted.predict_proba(np.zeros((1, 1))), [[1 / 3, 2 / 3]])


def test_more_neighbors_than_samples_are_capped_and_the_user_is_told():
    with pytest.warns(UserWarning, match="neighbors=50, but only 8 training samples. It uses 4"):
        fitted = model(Knn(50), np.arange(8)[:, None], [0, 1] * 4)
    assert fitted.description == "The nearest 4 of its 8 training samples vote."
