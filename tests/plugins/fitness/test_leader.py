import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoprot
from tests.benchmarks.common import half_split
from tests.toys import generations

ROUNDING = 1e-5
PUBLISHED = [435.46, 465.57, 2760.67, 3497.55, 6631.70, 14051.98, 19643.41]


def naive_clusters(X):
    """The paper's procedure: each cluster's members and centroid, and if rounding could matter."""
    limit, members, centroids, close_call = 0.1 * np.sqrt(X.shape[1]), [], [], False
    points = [(x - x.min()) / np.ptp(x) if np.ptp(x) else 0 * x for x in X.astype(float)]
    for sample, point in enumerate(points):
        distances = [np.linalg.norm(point - centroid) for centroid in centroids]
        best, second, *_ = [*sorted(distances), 1e9, 2e9]
        close_call |= abs(best - limit) < ROUNDING or (best < limit and second - best < ROUNDING)
        if best <= limit:
            nearest = np.argmin(distances)
            members[nearest].append(sample)
            centroids[nearest] = np.mean([points[row] for row in members[nearest]], axis=0)
        else:
            members.append([sample])
            centroids.append(point)
    return members, centroids, close_call


def scores(X, y, panels):
    fitness = evoprot.component("fitness", "leader_clustering", shuffle=False)
    return fitness.score_all(evoprot.Panels.of(panels), fitness.prepare(evoprot.TrainingData(X, y)))


def cohort(rng, samples, features, classes):
    """Samples around a few shapes, so that some join clusters and some start them."""
    shapes = rng.random((4, features))
    X = shapes[rng.integers(4, size=samples)] + rng.normal(0, 0.06, (samples, features))
    return X, rng.integers(classes, size=samples)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    samples=st.integers(1, 50),
    features=st.integers(1, 45),
    classes=st.integers(1, 7),
    count=st.integers(1, 35),
    form=st.sampled_from(["plain", "float32", "huge", "tiny", "offset", "counts", "fortran"]),
)
def test_the_kernel_agrees_with_the_naive_twin(seed, samples, features, classes, count, form):
    rng = np.random.default_rng(seed)
    X, y = cohort(rng, samples, features, classes)
    X = {
        "plain": X,
        "float32": X.astype(np.float32),
        "huge": X * 1e200,
        "tiny": X * 1e-200,
        "offset": X + 1e9,
        "counts": (3 * X).round(),
        "fortran": np.asfortranarray(X),
    }[form]
    panels = [rng.permutation(features)[: rng.integers(1, features + 1)] for _ in range(count)]
    got = scores(X, y, panels)
    for row, panel in enumerate(panels):
        members, _, close_call = naive_clusters(X[:, panel])
        correct = sum(np.bincount(y[cluster]).max() for cluster in members)
        expected = correct / samples - 0.005 * len(members) - 0.001 * len(panel)
        assert close_call or got["score"][row] == pytest.approx(expected, abs=1e-12)
        assert close_call or got["clusters"][row] == len(members)


def test_it_agrees_where_most_samples_start_a_cluster():
    rng = np.random.default_rng(0)
    X, y = rng.random((161, 30)), rng.integers(2, size=161)
    panels = [rng.permutation(30)[:size] for size in 2 * [*range(3, 12)]]
    got, twins = scores(X, y, panels), [naive_clusters(X[:, panel]) for panel in panels]
    assert got["clusters"].min() < 64 < 128 < got["clusters"].max()
    assert got["clusters"].tolist() == [len(members) for members, *_ in twins]
    correct = [sum(np.bincount(y[rows]).max() for rows in members) for members, *_ in twins]
    assert np.allclose(got["accuracy"] * 161, correct)


def test_close_calls_are_rare_enough_for_the_twin_to_mean_something():
    rng = np.random.default_rng(0)
    results = [naive_clusters(cohort(rng, 40, 8, 2)[0]) for _ in range(20)]
    assert sum(close_call for *_, close_call in results) <= 1
    assert all(1 < len(members) < 40 for members, *_ in results)


def test_a_panel_scores_the_same_in_any_company():
    rng = np.random.default_rng(1)
    X, y = cohort(rng, 300, 400, 3)
    panels = [rng.permutation(400)[:size] for size in [*rng.integers(2, 25, 40), 300]]
    alone = [scores(X, y, [panel])["score"][0] for panel in panels]
    assert scores(X, y, panels)["score"].tolist() == alone


def test_the_model_has_the_clusters_that_were_scored():
    X, y = cohort(np.random.default_rng(2), 50, 6, 3)
    search = evoprot.recipe("leader", fitness__shuffle=False, min_features=6, stop=generations(0))
    members, centroids, _ = naive_clusters(X)
    model = search.fit(X, y).model_
    np.testing.assert_allclose(model.centroids, centroids)
    assert model.votes.tolist() == [np.bincount(y[rows], minlength=3).tolist() for rows in members]
    assert len(search.model_table_) == search.metrics_["clusters"] == len(members)


def test_the_order_of_the_samples_follows_the_seed_in_search_and_model():
    X, y = cohort(np.random.default_rng(3), 80, 6, 2)
    search = evoprot.recipe("leader", min_features=6, population_size=2, stop=generations(0))
    found = set()
    for seed in range(6):
        search.set_params(random_state=seed).fit(X, y)
        assert search.model_.votes.max(axis=1).sum() / 80 == search.metrics_["accuracy"]
        found.add(search.model_.votes.tobytes())
    assert len(found) > 1


def test_a_sample_beyond_every_radius_is_unknown_but_still_gets_a_class():
    X = np.array([[0, 5, 10], [0, 5.2, 10], [10, 5, 0], [10, 4.8, 0]])
    search = evoprot.recipe("leader", min_features=3, stop=generations(0)).fit(X, list("aabb"))
    new = [[1, 6, 11], [0, 10, 9]]
    assert search.predict(new).tolist() == ["a", "a"]
    assert search.predict_unknown(new).tolist() == [False, True]


def test_the_published_seven_markers_make_two_clusters(ovarian):
    search = evoprot.recipe("leader", include=PUBLISHED, max_features=7, stop=generations(0))
    X, y, clusters, errors = ovarian.X, ovarian.y.to_numpy(), [], []
    for seed in range(10):
        train, test = half_split(y, seed)
        clusters.append(search.fit(X.iloc[train], y[train]).metrics_["clusters"])
        errors.append((search.predict(X.iloc[test]) != y[test]).sum())
    assert clusters.count(2) >= 9
    assert np.mean(errors) <= 1.5  # the paper has 0.7


@pytest.mark.parametrize(
    ("penalties", "quartiles", "clusters", "perfect"),
    [
        ((0, 0), (0.83, 0.87), 90, 1.0),
        ((0.002, 0.001), (0.90, 0.93), 14, 0.38),
        ((0.005, 0.001), (0.87, 0.90), 5, 0.02),
        ((0.008, 0.002), (0.85, 0.90), 4, 0),
    ],
)
def test_the_papers_penalty_rows_on_ten_splits(ovarian, penalties, quartiles, clusters, perfect):
    X, y, results = ovarian.X.to_numpy()[:, ovarian.mz > 1500], ovarian.y.to_numpy(), []
    search = evoprot.recipe(
        "leader", fitness__cluster_penalty=penalties[0], fitness__marker_penalty=penalties[1]
    )
    for seed in range(10):
        train, test = half_split(y, seed)
        metrics = search.set_params(random_state=seed).fit(X[train], y[train]).metrics_
        results.append(
            (search.score(X[test], y[test]), metrics["clusters"], metrics["accuracy"] == 1)
        )
    accuracy, found, are_perfect = np.transpose(results)
    # Ten splits vary more than the paper's fifty, so the bounds are wider than for those.
    assert quartiles[0] - 0.03 <= np.median(accuracy) <= quartiles[1] + 0.03
    assert np.median(found) == pytest.approx(clusters, rel=0.45)
    assert are_perfect.mean() == pytest.approx(perfect, abs=0.35)
