import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm, rankdata

import evoprot
from evoprot import Panels, PanelSearch, TrainingData, plots
from evoprot_plugins.fitness.flexible import Flexible, FlexibleModel
from evoprot_plugins.fitness.flexible.fitting import Residuals
from evoprot_plugins.fitness.linear.scores import robust_scores


def table(X):
    return pd.DataFrame(X).add_prefix("p")


def genotypes(n, seed=0, n_features=60):
    """The class is likely if just one of p3 and p7 is heterozygous, so neither shows alone."""
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, 0.5, (n, n_features)).astype(float)
    return table(X), ((X[:, 3] == 1) ^ (X[:, 7] == 1) ^ (rng.random(n) < 0.1)).astype(int)


def both_ends(n, seed=0):
    """p0 is far too high or far too low in cases, and p1 is a plain marker."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.normal(size=(n, 300))
    X[:, 0] += 3 * y * rng.choice([-1, 1], n)
    X[:, 1] += y
    return table(np.exp(X)), y


def clusters(n, seed=0):
    """The class is the parity of three signs, which no sum of curves and pairs can tell."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (n, 3))
    return table(signs + rng.normal(0, 0.3, (n, 3))), (signs.prod(axis=1) > 0).astype(int)


@pytest.fixture(scope="module")
def paired():
    return PanelSearch().fit(*genotypes(400))


@pytest.fixture(scope="module")
def voting():
    return PanelSearch(min_features=3).fit(*clusters(300))


def test_a_pair_that_counts_only_together_is_found_and_named(paired):
    markers = paired.markers_.loc[["p3", "p7"]]
    assert markers["role"].tolist() == ["counts with p7", "counts with p3"]
    assert set(markers["evidence"]) == {"confirmed in a pair"}
    assert set(markers["direction"]) == {"depends on other markers"}
    assert set(paired.markers_.drop(markers.index)["evidence"]) <= {"possible"}
    assert paired.score(*genotypes(1000, 1)) > 0.86
    assert "No marker is confirmed" not in str(paired)
    assert "a table for each pair" in str(paired)


def test_the_linear_recipe_cannot_tell_that_pair():
    search = evoprot.recipe("linear").fit(*genotypes(400))
    assert search.model_.name == "linear"
    assert search.score(*genotypes(1000, 1)) < 0.6


def test_a_pair_is_found_beside_stronger_markers_and_with_gaps_and_replicates():
    X, y = genotypes(500)
    rng = np.random.default_rng(1)
    X.iloc[:, 20:32] += rng.normal(size=(500, 12)) + 0.5 * y[:, None]
    rows = np.repeat(np.arange(500), 2)
    X = X.iloc[rows].mask(rng.random((1000, 60)) < 0.03)
    assert {3, 7} <= set(PanelSearch().fit(X, y[rows], groups=rows).panel_)


def test_a_marker_that_is_abnormal_at_both_ends_gets_a_curve():
    search = PanelSearch().fit(*both_ends(200))
    assert search.markers_.loc["p0", ["evidence", "direction"]].tolist() == [
        "confirmed",
        "not monotone",
    ]
    assert search.score(*both_ends(1000, 1)) > 0.85
    (line,) = plots.marker_curve(search, "p0").lines
    added = line.get_ydata()
    assert min(added[0], added[-1]) > np.interp(1, line.get_xdata(), added) + 2


def test_neighbours_vote_where_no_table_will_do(voting):
    assert voting.score(*clusters(500, 1)) > 0.95
    assert "cannot be drawn" in str(voting)
    assert evoprot.assay_sheet(voting)["value"].astype(str).str.contains("no sum").any()


@pytest.mark.parametrize("seed", range(4))
def test_linear_data_keep_a_linear_model(seed):
    rng, y = np.random.default_rng(seed), np.arange(60) % 3
    X = rng.normal(size=(60, 500))
    X[:, :3] += 2 * np.eye(3)[y]
    assert PanelSearch().fit(X, y).model_.name == "linear"


@pytest.mark.parametrize("sizes", [(30, 30), (200, 20), (20, 200)])
def test_a_skewed_marker_that_parts_the_classes_is_cut_in_the_gap(sizes):
    def cohort(y, seed):
        X = np.random.default_rng(seed).lognormal(size=(len(y), 200))
        X[:, 0] *= 3000**y
        return X, y

    search = PanelSearch().fit(*cohort(np.repeat([0, 1], sizes), 0))
    assert search.score(*cohort(np.arange(1000) % 2, 1)) >= 0.99


def test_a_shape_that_only_mirrors_the_batch_is_not_taken():
    rng, batches = np.random.default_rng(2), np.arange(600) % 2
    y = (rng.random(600) < np.where(batches, 0.85, 0.15)).astype(int)
    X = rng.normal(size=(600, 30))
    X[:, 0] *= 1 + 3 * batches
    X[:, 2] = X[:, 1] * (2 * batches - 1) + rng.normal(0, 0.3, 600)
    assert "confirmed in a pair" in set(PanelSearch().fit(X, y).markers_["evidence"])
    search = PanelSearch().fit(X, y, batches=batches)
    assert set(search.markers_["evidence"]) == {"possible"}
    assert search.model_.name == "linear"


def test_order_and_units_change_no_prediction(paired):
    X, y = genotypes(400)
    rng = np.random.default_rng(0)
    rows, new = rng.permutation(400), genotypes(50, 1)[0]
    other = PanelSearch().fit(7 * X.iloc[rows, rng.permutation(60)], 1 - y[rows])
    expected = paired.predict_proba(new)[:, ::-1]
    np.testing.assert_allclose(other.predict_proba(7 * new), expected, atol=1e-3)


def test_neighbours_score_as_whole_panels_do():
    X, y = genotypes(400)
    moments = Flexible().prepare(TrainingData(X.to_numpy(), y))
    panel, columns = np.array([11, 3, 20], np.int32), np.array([7, 1, 30], np.int32)
    offered = moments.neighbour_scores(panel, range(4), columns)
    panels = [[*np.delete(panel, range(3)[at : at + 1]), c] for at in range(4) for c in columns]
    np.testing.assert_allclose(
        offered.ravel(), moments.scores(Panels.of(panels).columns), atol=1e-3
    )
    assert offered[0, 0] > 3 * offered[1, 0]


def test_the_adapted_scale_is_the_best_of_its_candidates():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [41, 20])
    X = np.exp(
        rng.normal(size=(61, 300)) * rng.uniform(0.1, 2, 300) + rng.normal(size=300) * y[:, None]
    )
    expected = []
    for column in X.T:
        normal, ordered = norm.ppf(rankdata(column) / 62), np.sort(column)
        values = (column.clip(ordered[2], ordered[-3]) - ordered[2]) / np.ptp(ordered[2:-2])
        scales = [values, np.log1p(values / np.sort(values)[5])][: 1 + (values.mean() < 1 / 3)]
        scales = [(scale - scale.mean()) / scale.std() * normal.std() for scale in scales]
        blends = [(1 - share) * normal + share * scale for scale in scales for share in (0.5, 0, 1)]
        within = np.array([(v[y == 0].var() + v[y == 1].var()) / 2 for v in blends])
        between = np.array([(v[y == 0].mean() - v[y == 1].mean()) ** 2 / 4 for v in blends])
        margins = 1 + (np.arange(len(blends)) > 0) / 61
        expected.append(blends[np.argmin((within / (within + between) + 0.01) * margins)])
    differences = abs(robust_scores(X, y, adapts=True) - expected).max(axis=1)
    assert (differences < 0.02).mean() > 0.98  # The table of normal scores may turn a near tie.


def test_held_out_predictions_are_those_of_a_fit_without_the_subject():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    scores = rng.normal(size=(200, 2)) * (1 + y[:, None])
    left, terms = Residuals.of(scores, np.isnan(scores), TrainingData(scores, y)), abs(scores.T)
    held_out = left.regress(terms)[1]
    for row in range(5):
        kept, lines = np.arange(200) != row, np.c_[np.ones(200), scores]
        full, straight = (
            design[row] @ np.linalg.lstsq(design[kept], y[kept])[0]
            for design in (np.c_[lines, terms.T], lines)
        )
        assert held_out[row, 1] == pytest.approx(full - straight, abs=0.03)


def by_the_sheet(search, sample):
    """Work out a sample's probabilities as a laboratory would, from numbers of seven digits."""
    rows = dict(list(evoprot.assay_sheet(search).groupby("item")))

    def along(part, at):
        return np.interp(
            at, *([float(f"{n:.7g}") for n in part[key]] for key in ("measured", "value"))
        )

    measured = {
        key: along(part, sample[key])
        for key, part in rows["transformation"].groupby("marker")
        if not np.isnan(sample[key])
    }
    scores = rows["score if missing"].set_index("marker")["value"].to_dict() | measured
    sums = rows["intercept"].set_index("class")["value"].astype(float)
    for _, row in rows["weight"].iterrows():
        sums[row["class"]] += row["value"] * scores[row["marker"]]
    for (key, label), part in rows["curve"].groupby(["marker", "class"]):
        sums[label] += along(part, scores[key]) * (key in measured)
    if "table" in rows:
        pairs = rows["table"].join(rows["table"]["name"].str.split(" = ", expand=True))
        for (key, other, label), part in pairs.groupby(["marker", 0, "class"]):
            line = sorted((float(at), along(own, scores[key])) for at, own in part.groupby(1))
            if key in measured and other in measured:
                sums[label] += np.interp(scores[other], *zip(*line, strict=True))
    return softmax(sums)


@pytest.mark.filterwarnings("ignore:Do not rely")
@pytest.mark.parametrize("gaps", [[], ["p3"]])
def test_the_assay_sheet_gives_the_models_probability(paired, gaps):
    sample = genotypes(1, 5)[0].assign(**dict.fromkeys(gaps, np.nan))
    expected = paired.predict_proba(sample)[0]
    np.testing.assert_allclose(by_the_sheet(paired, sample.iloc[0]), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Do not rely")
def test_a_curve_follows_the_low_end_of_a_very_skewed_marker():
    (X, y), (new, truth) = both_ends(300), both_ends(500, 1)
    search, new = PanelSearch(max_features=1).fit(X**4, y), new**4
    assert search.score(new, truth) > 0.87
    lowest = new.nsmallest(100, "p0").iloc[::20]
    found = [by_the_sheet(search, sample) for _, sample in lowest.iterrows()]
    np.testing.assert_allclose(found, search.predict_proba(lowest), atol=1e-3)


def test_a_missing_marker_says_nothing_where_its_typical_value_would(paired, voting):
    curved = PanelSearch(max_features=1).fit(*both_ends(200))
    assert curved.model_.predict_proba(np.ones((1, 1)))[0, 1] < 0.15
    for search, X in ((curved, both_ends(50)[0]), (paired, genotypes(50)[0].assign(p3=np.nan))):
        X = X.assign(p0=np.nan).to_numpy()[:, search.panel_]
        assert abs(search.model_.predict_proba(X) - 0.5).max() < 0.2
    X = clusters(50, 1)[0].assign(p0=np.nan).to_numpy()
    assert abs(voting.model_.predict_proba(X) - 0.5).mean() < 0.2


def test_gaps_that_mean_too_low_keep_their_place_on_a_curve():
    X, y = both_ends(300)
    search = PanelSearch(max_features=1).fit(X.mask(X < 0.15), y)
    gap, middle, high = search.model_.predict_proba(np.array([[np.nan], [1], [50]]))[:, 1]
    assert middle < 0.15
    assert min(gap, high) > 0.85


def test_shapes_from_replicates_are_calibrated_for_one_measurement():
    def measured(n, repeats, rng):
        levels = rng.normal(size=(n, 5)).repeat(repeats, axis=0)
        return levels + rng.normal(0, 0.7, levels.shape), abs(levels[:, 0]) > 0.7

    rng = np.random.default_rng(0)
    search = PanelSearch().fit(*measured(300, 4, rng), groups=np.arange(1200) // 4)
    X, y = measured(2000, 1, rng)
    assert search.model_.name == "flexible"
    assert search.predict_proba(X).max(axis=1).mean() == pytest.approx(search.score(X, y), abs=0.04)


def test_shapes_from_matched_pairs_are_calibrated_for_a_sample_without_a_partner():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = abs(X[:, 0] + rng.normal(0, 0.6, 5000)) > 0.8
    rows = np.r_[np.flatnonzero(y)[:400], np.flatnonzero(~y)[:400]]
    search = PanelSearch().fit(X[rows], y[rows], groups=np.arange(800) % 400)
    sureness = search.predict_proba(X[2000:]).max(axis=1).mean()
    assert search.model_.name == "flexible"
    assert sureness == pytest.approx(search.score(X[2000:], y[2000:]), abs=0.03)


def test_a_vote_on_one_marker_is_written_as_a_curve():
    rng = np.random.default_rng(0)
    X, new = table(rng.normal(size=(1000, 1))), table(rng.normal(size=(500, 1)))
    search = PanelSearch().fit(X, np.sin(5 * X["p0"]) > 0)
    assert search.score(new, np.sin(5 * new["p0"]) > 0) > 0.9
    expected = search.predict_proba(new[:1])[0]
    np.testing.assert_allclose(by_the_sheet(search, new.iloc[0]), expected, atol=1e-4)


def test_the_order_of_columns_does_not_decide_which_markers_vote():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1300, 40))[:300]
    y = (X[:, 0] * X[:, 1] > 0) ^ (rng.random(300) < 0.05)
    for columns in (np.arange(40), np.arange(40)[::-1]):
        search = PanelSearch().fit(X[:, columns], y)
        assert set(columns[search.panel_][abs(search.model_.axes).sum(axis=1) > 0.01]) == {0, 1}


def test_a_pair_is_drawn_and_a_missing_one_is_refused(paired):
    assert len(plots.pair_table(paired, "p3", "p7").texts) == 1 + 16
    with pytest.raises(evoprot.InputError, match="p3 with p7"):
        plots.pair_table(paired, "p3", "p9")


def test_drawn_shapes_tell_classes_values_and_idle_markers_apart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = np.where(X[:, 2] > 0.5, 2, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(400) < 0.2))
    names = np.array([f"Carcinoma of the liver, {stage}, untreated" for stage in "ABC"])
    X[:, 1], X[:, 2] = 7.4 + X[:, 1] / 1000, np.exp(3 * X[:, 2]) * (X[:, 2] > 0)
    search = PanelSearch(min_features=4).fit(table(X), names[y])
    skewed, idle = (plots.marker_curve(search, marker) for marker in ("p2", "p3"))
    assert len({line.get_label() for line in idle.lines}) == 3
    assert idle.get_ylim() == skewed.get_ylim()
    assert skewed.get_xscale() == "log"
    ticks = plots.pair_table(search, "p0", "p1").get_xticklabels()
    assert len({tick.get_text() for tick in ticks}) == 4


def test_shapes_survive_saving(paired, voting, tmp_path):
    for search, new in ((paired, genotypes(20, 1)[0]), (voting, clusters(20, 1)[0])):
        evoprot.save(search, tmp_path / "model.json")
        loaded = evoprot.load(tmp_path / "model.json")
        np.testing.assert_array_equal(loaded.predict_proba(new), search.predict_proba(new))


@pytest.mark.parametrize(
    "change", [{"pairs": np.array([[0, 99]])}, {"tables": None}, {"grids": None}]
)
def test_a_damaged_model_is_refused(paired, change):
    model = FlexibleModel(**vars(paired.model_) | change)
    with pytest.raises(ValueError, match="the model"):
        model.check({"markers": len(paired.panel_), "scores": 2})


@pytest.mark.parametrize(("outcome", "name"), [("number", "least_squares"), ("survival", "cox")])
def test_the_linear_recipe_serves_other_outcomes(outcome, name):
    assert evoprot.recipe("linear", outcome).settings()["fitness"].name == name


def test_the_luck_of_a_rare_class_earns_no_shape():
    y = np.arange(300) < 9
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=(300, 200))
        search = evoprot.PanelSearch().fit(np.where(noise > 0.7, np.exp(noise), 0), y)
        assert search.model_.name == "linear"


def test_noise_in_ten_subjects_makes_no_model_sure():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        search = PanelSearch().fit(rng.normal(size=(10, 1000)), np.arange(10) % 2)
        assert search.model_.predict_proba(rng.normal(size=(200, len(search.panel_)))).max() < 0.9


@pytest.mark.parametrize("exclude", [[], ["p0"], ["copy"]])
def test_exact_copies_of_a_marker_earn_its_curve_once(exclude):
    X = table(np.random.default_rng(0).normal(size=(200, 10)))
    y = X["p0"] ** 2 + np.random.default_rng(1).normal(0, 0.4, 200) > 0.8
    markers = PanelSearch(exclude=exclude, random_state=0).fit(X.assign(copy=X["p0"]), y).markers_
    assert markers["role"].filter(["p0", "copy"]).tolist() == ["signal"]
