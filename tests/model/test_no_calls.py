"""Quality control holds for any kind of values: few false no-calls, and none in training."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import evoprot
from evoprot.model.norms import Norms, marker_failures, marker_limits
from tests.cohorts import amounts, quick

KINDS = {
    "median-scaled": lambda z: np.exp(0.8 * z),
    "skewed": lambda z: np.exp(3 * z),
    "signed": lambda z: z,
    "heavy-tailed": lambda z: np.sinh(1.5 * z),
    "near zero": lambda z: z + 2,
    "floored": lambda z: np.exp(z.clip(0.5)),
    "mostly zeros": lambda z: np.where(z > 0.8, np.exp(2 * z), 0),
    "gaps": lambda z: np.where(z > -0.5, np.exp(z + 10), np.nan),
    "counts": lambda z: np.floor(np.exp(z)),
    "binary": lambda z: 1.0 * (z > 1.5),
}


def failures(training, subjects, new, n_markers=5):
    """Whether each new sample fails on all columns, on its markers alone or on one of these."""
    old, markers = training[:, :n_markers], new[:, :n_markers]
    found = [
        Norms.of(training, subjects, training).qc_failures(new),
        Norms.of(old, subjects, training).qc_failures(markers),
        marker_failures(markers, marker_limits(old, subjects, training), [""] * n_markers),
    ]
    return np.any([failure.reasons != "" for failure in found], axis=0)


# With ten subjects, a single check without its margin would already refuse 9%.
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n_subjects", "replicates", "most"), [(10, 1, 0.03), (10, 4, 0.03), (40, 1, 0.01)]
)
def test_ordinary_samples_pass_and_training_samples_always_do(kind, n_subjects, replicates, most):
    rng, rates = np.random.default_rng(0), []
    subjects = np.arange(n_subjects).repeat(replicates)

    def draw(subjects):
        own = rng.normal(size=(subjects.max() + 1, 40)) + rng.normal(
            0, 0.3, (subjects.max() + 1, 1)
        )
        return KINDS[kind](own[subjects] + rng.normal(0, 0.05, (len(subjects), 40)))

    for _ in range(10):
        training = draw(subjects)
        failed = failures(training, subjects, np.vstack([training, draw(np.arange(100))]))
        assert not failed[: len(training)].any()
        rates.append(failed[len(training) :].mean())
    assert np.mean(rates) <= most


def test_the_limits_ignore_units_and_the_order_of_rows():
    rng, subjects = np.random.default_rng(0), np.arange(30) // 2
    values, order = rng.lognormal(np.arange(40) / 8, 1, (30, 40)), rng.permutation(30)
    norms = Norms.of(values, subjects, values)
    other = Norms.of(1000 * values[order], subjects[order], values)
    for name in ("levels", "most_scatter", "least_contrast"):
        assert getattr(other, name) == pytest.approx(getattr(norms, name))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"encoding": "ratios"}])
def test_no_training_row_is_refused_however_odd(options):
    X, y = amounts(40, 0)
    X.iloc[0] *= 1e4
    X.iloc[1], X.iloc[2], X.iloc[3] = np.log2(X.iloc[1]), 0, np.nan
    X.iloc[4, :2] *= 1e-6
    model = quick(**options).fit(X, y)
    for table in (X, X[model.markers_.index]):
        assert evoprot.call(model, table)["call"].tolist() == model.predict(table).tolist()


@pytest.mark.filterwarnings("error")
def test_a_patient_without_mutations_is_scored_though_training_had_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1.0 * (rng.random((60, 50)) < 0.4)).add_prefix("gene")
    model = quick().fit(X, np.where(X["gene0"] + X["gene1"] > 0, "case", "control"))
    assert X.any(axis=1).all()
    assert model.predict(0 * X[:1]) == evoprot.call(model, 0 * X[:1])["call"].item() == "control"


@pytest.mark.parametrize("factor", [1000, 0.001])
@pytest.mark.parametrize("markers_alone", [False, True])
def test_one_marker_in_another_unit_gets_no_call_in_a_single_sample(
    model, new, factor, markers_alone
):
    X = new[0][model.markers_.index] if markers_alone else new[0]
    for row in range(4):
        sample = X.iloc[[row]].assign(P0=factor * X["P0"].iloc[row])
        assert evoprot.call(model, sample)["call"].isna().all()


def test_predict_is_never_silent_about_a_sample_without_a_call(model, new):
    sample = new[0][:1]
    with pytest.warns(UserWarning, match="Do not rely on the prediction for 's1-0': 'P0' is far"):
        model.predict(sample.assign(P0=100 * sample["P0"]))
    with pytest.raises(evoprot.InputError, match="times higher"):
        model.predict(1000 * sample)


@pytest.mark.parametrize("n_subjects", [40, 2000])
def test_a_thousandfold_error_in_a_log_normal_marker_is_caught(n_subjects):
    rng, rates = np.random.default_rng(0), []
    for _ in range(20):
        old, new = (rng.lognormal(1.5 * (np.c_[:n] % 2), 1) for n in (n_subjects, 200))
        limits = marker_limits(old, np.arange(n_subjects), old)
        found = [marker_failures(new * factor, limits, [""]) for factor in (1, 1000, 0.001)]
        rates.append([(failure.reasons != "").mean() for failure in found])
    ordinary, larger, smaller = np.mean(rates, axis=0)
    assert ordinary < 0.003 and larger > 0.9 and smaller > 0.9


@pytest.mark.filterwarnings("ignore:Do not rely")
@pytest.mark.parametrize("kind", [*KINDS, "proportions"])
@pytest.mark.parametrize("n_features", [1, 3, 30])
def test_predict_does_not_raise_on_ordinary_samples(kind, n_features):
    z = np.random.default_rng(0).normal(size=(5010, n_features))
    z[:10:2] += 1.5
    X = ndtr(z) if kind == "proportions" else KINDS[kind](z)
    model = quick(stop={"name": "generations", "limit": 1}).fit(X[:10], np.arange(10) % 2)
    assert len(model.predict(X[10:])) == 5000


@pytest.mark.parametrize(
    ("path", "options", "search"),
    [
        ("small/tables/false_log2.csv", {}, evoprot.PanelSearch),
        ("tables/colon_survival.txt", {"time": "futime", "event": "fustat"}, evoprot.PanelSurvival),
    ],
)
def test_every_training_sample_of_a_real_table_gets_a_call(real_data, path, options, search):
    data = evoprot.read(real_data / path, **options)
    model = search(stop={"name": "generations", "limit": 2}).fit(data.X, data.y)
    assert evoprot.call(model, data.X)["call"].notna().all()


def test_unknown_allows_for_the_covariates():
    X, y = amounts(80, 0)
    X = X.iloc[:, :4].assign(sex=np.arange(80) // 2 % 2)
    X["P0"] *= 20.0 ** X["sex"]
    search = evoprot.recipe("leader", min_features=4, population_size=10, covariates=["sex"])
    model = search.set_params(stop={"name": "generations", "limit": 1}).fit(X, y)
    assert model.predict_unknown(X).mean() < 0.1
    assert evoprot.call(model, X)["unknown"].tolist() == model.predict_unknown(X).tolist()
