import inspect
import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot import InputError, plots
from evoprot.charts.chart import short_apart
from tests.cohorts import known_truth
from tests.outcomes.cohorts import SEARCHES, cohort, search


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def line(ax, label):
    return next(one for one in ax.lines if one.get_label().startswith(label))


def test_every_plot_labels_and_returns_the_given_axes(spectra, study):
    model, data, result = spectra
    marker, before = model[-1].markers_.index[0], dict(matplotlib.rcParams.copy())
    calls = {
        "spectra": (data.X, data.y, [marker]),
        **dict.fromkeys(["close_up", "marker_values"], (data.X, data.y, marker)),
        **dict.fromkeys(["convergence", "clusters"], (model[-1],)),
        **dict.fromkeys(["baselines", "roc", "confusion", "calibration"], (result,)),
        "decision_curve": (evoprot.assess(GaussianNB(), data, cv=2, prevalence=0.1),),
        **dict.fromkeys(["error_by_size", "selection_frequency"], (result,)),
        **dict.fromkeys(["paired_differences", "mean_ranks"], (study,)),
    }
    number, survival = (evoprot.assess(search(kind), *cohort(kind), cv=2) for kind in SEARCHES)
    calls["agreement"] = (number,)
    calls["risk_groups"] = calls["horizon_calibration"] = (survival,)
    X, y = known_truth("two classes", 100, 0)
    X.columns, X.attrs = (
        [f"{block}:{n}" for block in "ab" for n in range(4)],
        {"blocks": ("a", "b")},
    )
    analysis = evoprot.analyse(evoprot.Dataset(X[:60], y[:60]), cv=2, repeats=1, baselines=False)
    new = evoprot.Dataset(X[60:], y[60:])
    validation = evoprot.validate(analysis.model, new, subgroups=np.arange(40) % 2)
    calls |= {"blocks": (analysis,), "effects": (validation,), "subgroups": (validation,)}
    calls["learning"] = calls["stability"] = (evoprot.learning_curve(analysis.model, new, cv=2),)
    X = np.random.default_rng(0).normal(size=(200, 2))
    shaped = evoprot.PanelSearch().fit(X, X[:, 0] * X[:, 1] > 0)
    calls["marker_curve"], calls["pair_table"] = (shaped, 0), (shaped, 0, 1)
    choices = {"error_against_size": {"dataset": "a"}}
    choices["convergence_bands"] = {"dataset": "a", "fitness": study.trials.fitness[0]}
    choices["fronts"] = choices["ecdf"] = choices["by_generation"] = choices["convergence_bands"]
    for name in plots.__all__:
        ax = Figure().subplots()
        assert getattr(plots, name)(*calls.get(name, [study]), ax=ax, **choices.get(name, {})) is ax
        assert ax.get_xlabel() and ax.get_ylabel() and ax.has_data()
    assert all(matplotlib.rcParams[key] == before[key] for key in before if key != "backend")


def test_without_axes_a_plot_makes_its_own(spectra):
    pyplot.switch_backend("agg")
    ax = plots.roc(spectra[2])
    assert ax is pyplot.gca()
    np.testing.assert_array_equal(line(ax, "case").get_ydata()[1:], spectra[2].roc["case"])
    pyplot.close()


def test_spectra_are_class_means_in_the_order_of_mz(spectra, ax):
    data = spectra[1]
    plots.spectra(data.X.iloc[:, ::-1], data.y, [5000.0, 5001.0, 5002.0], ax)
    np.testing.assert_allclose(line(ax, "case").get_xdata(), data.mz)
    np.testing.assert_allclose(line(ax, "case").get_ydata(), data.X[data.y == "case"].mean())
    assert np.diff([text.get_position()[0] for text in ax.texts]).min() > 0.02 * np.ptp(data.mz)


def test_a_close_up_has_the_means_and_quartiles_of_the_known_values(spectra, ax):
    X, y = spectra[1].X.copy(), spectra[1].y
    X.iloc[::3, 495:505:2] = np.nan
    plots.close_up(X, y, X.columns[500], ax)
    mz, means = line(ax, "case").get_data()
    near = X.loc[y == "case", np.isin(spectra[1].mz, mz)]
    np.testing.assert_allclose(means, near.mean(), rtol=1e-5)
    outline = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    np.testing.assert_allclose(outline.agg(["min", "max"]).T, near.quantile([0.25, 0.75]), 1e-5)


def test_values_are_drawn_by_class_and_missing_ones_counted(proteins, ax):
    X, y = proteins[1].X, proteins[1].y
    plots.marker_values(X, y, X.columns[0], ax)
    dots = [one for one in ax.lines if one.get_marker() == "o"][labels(ax).index("control")]
    np.testing.assert_allclose(dots.get_xdata(), np.sort(X.iloc[:, 0][y == "control"].dropna()))
    ax.figure.draw_without_rendering()  # in which a name with dollar signs is no formula
    assert sum(int(text.get_text().split()[0]) for text in ax.texts) == X.isna().sum().sum()


def test_true_classes_are_the_rows_of_the_confusion_matrix(proteins, ax):
    result = proteins[2]
    plots.confusion(result, ax)
    for text in ax.texts:
        column, row = text.get_position()
        assert float(text.get_text()) == result.confusion.iloc[row, column]
    assert len(ax.texts) == 16


def test_paired_differences_are_those_of_the_tests(study, ax):
    plots.paired_differences(study, dataset="a", ax=ax)
    tests = study.tests.query("dataset == 'a' and measure == 'balanced_error'")
    drawn = [one.get_xdata()[0] for one in ax.lines if one.get_markersize() > 7]
    assert drawn == tests.difference.tolist()


def test_scores_of_different_fitnesses_never_share_a_plot(study, ax):
    with pytest.raises(InputError, match="Say which fitness"):
        plots.convergence_bands(study, dataset="a", ax=ax)


def test_a_plot_that_does_not_suit_the_data_says_why(proteins, ax):
    search, data, _ = proteins
    with pytest.raises(InputError, match="no m/z values"):
        plots.spectra(data.X, data.y, ax=ax)
    with pytest.raises(InputError, match="no clusters"):
        plots.clusters(search, ax)


@pytest.mark.parametrize("name", plots.__all__)
def test_each_plot_explains_its_parameters(name):
    plot = getattr(plots, name)
    assert plot.__doc__.startswith("Plot ")
    assert all(f"\n{key} : " in plot.__doc__ for key in inspect.signature(plot).parameters)


@pytest.mark.parametrize(
    "pattern",
    [
        "Sepsis with {} culture and organ dysfunction",
        "敗血症で臓器障害と{}培養のある患者の一群です",
    ],
)
def test_long_names_of_classes_stay_apart(pattern):
    names = [pattern.format(word) for word in ("a positive", "a negative", "no")]
    y = np.resize(names, 30)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    result = evoprot.assess(GaussianNB(), X, y, cv=2)
    for drawn in (
        plots.marker_values(X, y, "a", ax=Figure().subplots()),
        plots.confusion(result, ax=Figure().subplots()),
    ):
        assert len(set(labels(drawn))) == 3
    assert len(set(plots.roc(result, ax=Figure().subplots()).get_legend_handles_labels()[1])) == 3


def test_names_that_differ_in_several_places_stay_apart():
    parts = itertools.product(["left", "right"], repeat=3)
    names = [" and some words between ".join(["Site", *own, "end"]) for own in parts]
    assert len(set(shorts := short_apart(names, 14))) == 8 and max(map(len, shorts)) <= 14


@pytest.mark.parametrize(
    ("plot", "remedy"),
    [("convergence", "a fitted search"), ("ecdf", "evoprot.compare"), ("roc", "evoprot.assess")],
)
def test_a_plot_of_the_wrong_thing_says_what_it_takes(plot, remedy):
    with pytest.raises(InputError, match=f"plots.{plot} takes .*, not DataFrame.*{remedy}"):
        getattr(plots, plot)(pd.DataFrame())
