import numpy as np
import pandas as pd
import pytest
from pybaselines import Baseline
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot import InputError
from evoprot.evaluation.analysis import steps_for
from evoprot.plugin.registry import installed
from evoprot_plugins.steps.align import stretched

MZ = np.linspace(1000.5, 1400.5, 801)
PEAKS = [1100.5, 1300.5]
STEPS = {entry.cls.__name__: entry.cls for entry in installed().entries("step")}
every_step = pytest.mark.parametrize("step", [step() for step in STEPS.values()], ids=STEPS)


def spectra(mz=MZ, noise=0.0, slope=0.0):
    peaks = sum(np.exp(-(((mz - centre) / 3) ** 2)) for centre in PEAKS)
    values = np.outer([10, 20, 30], peaks) + slope * (1500 - mz)
    values += np.random.default_rng(0).normal(0, noise, values.shape)
    return pd.DataFrame(values, ["a", "b", "c"], list(map(str, mz.tolist())))


@every_step
def test_columns_are_matched_by_mz_and_the_input_is_left_alone(step):
    X = spectra(noise=0.1, slope=0.01)
    before = X.copy()
    expected = clone(step).fit_transform(X)
    shuffled = X.sample(frac=1, axis=1, random_state=0)
    pd.testing.assert_frame_equal(clone(step).fit_transform(shuffled), expected)
    renamed = shuffled.rename(columns=lambda name: f"{float(name):.4f}").assign(note="text")
    pd.testing.assert_frame_equal(step.fit(X).transform(renamed), expected)
    assert step.get_feature_names_out().tolist() == expected.columns.tolist()
    assert X.equals(before)


@every_step
def test_a_sample_is_prepared_alike_in_any_company(step):
    X = spectra(noise=0.1, slope=0.01)
    np.testing.assert_allclose(step.fit(X).transform(X[1:2]), step.transform(X)[1:2])


@every_step
def test_spectra_on_another_axis_are_interpolated(step):
    X = spectra(slope=0.01)
    finer = spectra(np.arange(1000.6, 1402, 0.17), slope=0.01)
    np.testing.assert_allclose(step.fit(X).transform(finer), step.transform(X), atol=0.1)


@pytest.mark.parametrize(
    ("new", "lacking"),
    [
        (spectra().drop(columns="1100.5"), "'1100.5'"),
        (spectra(MZ[:600] + 0.1), "'1309.5'"),
        (spectra(np.delete(MZ + 0.1, np.s_[200:300])), "'1100.5'"),
        (evoprot.PpmBins(1000).fit_transform(spectra()), "'1000.5'"),
    ],
)
def test_what_cannot_be_interpolated_is_named(new, lacking):
    with pytest.raises(InputError, match=f"m/z 1,000.5 to 1,400.5.*lack {lacking}"):
        evoprot.MzRange().fit(spectra()).transform(new)


def test_a_range_needs_only_itself():
    step = evoprot.MzRange(1100.5, 1200).fit(spectra())
    assert step.transform(spectra(MZ[150:450])).equals(spectra().loc[:, "1100.5":"1200.0"])


def test_a_model_of_binned_spectra_bins_raw_ones():
    binned = evoprot.PpmBins(2000).fit_transform(spectra())
    pd.testing.assert_frame_equal(evoprot.MzRange().fit(binned).transform(spectra()), binned)


def test_bins_keep_the_total_and_have_the_stated_width():
    X = spectra(np.linspace(700, 12_000, 100_000), slope=-0.01)
    binned = evoprot.PpmBins(400).fit_transform(X)
    mz = binned.columns.astype(float).to_numpy()
    assert len(mz) == pytest.approx(7106, abs=1)
    np.testing.assert_allclose(mz[1:] / mz[:-1], 1.0004, rtol=1e-8)
    np.testing.assert_allclose(binned.sum(axis=1), X.sum(axis=1))


def test_smoothing_lowers_noise_and_keeps_peaks():
    smooth = evoprot.Smooth(5).fit_transform(spectra(noise=1))
    assert (smooth - spectra()).to_numpy().std() < 0.55


@pytest.mark.parametrize("method", ["tophat", "snip", "mor", "rolling_ball"])
def test_the_baseline_goes_and_the_peaks_stay(method):
    corrected = evoprot.RemoveBaseline(method, 30).fit_transform(spectra(slope=0.02))
    np.testing.assert_allclose(corrected, spectra(), atol=0.7)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("mean", [0.25, 0.5, np.nan, 2.25]),
        ("median", [0.5, 1, np.nan, 4.5]),
        ("min-max", [0, 0.125, np.nan, 1]),
    ],
)
def test_normalising(method, expected):
    X = pd.DataFrame([[1, 2, np.nan, 9]], columns=MZ[:4])
    np.testing.assert_array_equal(evoprot.Normalise(method).fit_transform(X), [expected])


def test_peaks_come_from_the_training_spectra_alone():
    step = evoprot.DetectPeaks(10, 3).fit(spectra(noise=0.1))
    new = spectra(MZ + 1).set_axis(spectra().columns, axis=1).assign(**{"1200.5": 99.0})
    assert step.transform(new).to_dict("list") == {str(mz): [10, 20, 30] for mz in PEAKS}


@pytest.mark.parametrize(
    ("step", "X", "message"),
    [
        (evoprot.MzRange(5000), spectra(), "run from 1000.5 to 1400.5"),
        (evoprot.MzRange(), spectra().iloc[:, :1].assign(APOE=1), "no m/z values: 'APOE'"),
        (evoprot.MzRange(), spectra().to_numpy(), "needs a DataFrame"),
        (evoprot.PpmBins(0), spectra(), "ppm must be"),
        (evoprot.Smooth(900), spectra(), "from 2 to 400"),
        (evoprot.Smooth(3), spectra().mask(spectra() > 25), "'c'.*missing"),
        (evoprot.RemoveBaseline("snap"), spectra(), "Did you mean 'snip'"),
        (evoprot.Normalise(), spectra().mul([1, 0, 1], axis=0), "'b': the mean"),
        (evoprot.DetectPeaks(1e9, 3), spectra(noise=1), "No peak"),
    ],
)
def test_bad_input_is_explained(step, X, message):
    with pytest.raises(InputError, match=message):
        step.fit_transform(X)


def test_the_defaults_are_for_whole_spectra_and_not_for_leader():
    def names(*args, **options):
        return [type(step).__name__ for step in evoprot.preparation_steps(*args, **options)]

    assert names(MZ)[0] == "MzRange" and len(names(MZ)) > 1
    assert (
        names(MZ, "leader")
        == names(MZ, smooth=0, baseline="none", normalise="none", peaks=False)
        == ["MzRange"]
    )
    assert names(None) == names(np.random.default_rng(0).uniform(100, 900, 2000)) == []
    with pytest.raises(InputError, match="no m/z"):
        names(None, mz_min=1500)


def test_the_defaults_suit_the_width_of_the_peaks():
    def prepared(X):
        return make_pipeline(
            *evoprot.preparation_steps(X.columns.astype(float).to_numpy())
        ).fit_transform(X)

    data = evoprot.simulate(n_samples=20)
    peaks = prepared(data.X).columns.astype(float)
    assert len(peaks) < 200 and len(data.found(peaks)) == len(data.planted)
    # Where each point is a signal of its own, smoothing would mix it with its neighbours.
    coarse = spectra(noise=100)
    np.testing.assert_allclose(prepared(coarse), coarse)


def test_every_step_is_saved_with_the_model(tmp_path):
    data = evoprot.simulate(n_samples=20, n_points=1000)
    steps = evoprot.preparation_steps(
        data.mz,
        mz_min=2000,
        smooth=2,
        baseline="snip",
        align=True,
        ppm=3000,
        normalise="mean",
        peaks=True,
    )
    assert {type(step) for step in steps} == set(STEPS.values())
    search = evoprot.PanelSearch(population_size=10, stop={"name": "generations", "limit": 1})
    model = make_pipeline(*steps, search).fit(data.X, data.y)
    evoprot.save(model, tmp_path / "model.json")
    loaded = evoprot.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(data.X), model.predict_proba(data.X))
    assert loaded[0].needs().startswith("spectra that cover m/z 2,00")


@pytest.mark.parametrize("half_window", [1, 2, 7, 32, 149])
def test_the_tophat_is_that_of_pybaselines(half_window):
    X = evoprot.simulate(4, 300).X
    expected = [one - Baseline().tophat(one, half_window)[0] for one in X.to_numpy()]
    found = evoprot.RemoveBaseline(half_window=half_window).fit_transform(X)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("count", [3, 64, 65, 700, 9001])
def test_stretching_is_linear_interpolation(count):
    rng = np.random.default_rng(count)
    mz = np.round(np.linspace(30, 100, count) ** 2, 1)  # rounded, as in files
    values, shifts = rng.normal(size=(8, count)), rng.uniform(-0.05, 0.05, (8, 2))
    shifts[:4] *= [[0], [1e-4], [1e-2], [0.1]]
    expected = np.array(
        [
            np.interp(mz * (1 + np.linspace(*ends, count)), mz, spectrum)
            for spectrum, ends in zip(values, shifts, strict=True)
        ]
    )
    found, gains = stretched(values, mz, shifts)
    assert np.allclose(found, expected, rtol=0, atol=1e-9)
    assert np.allclose(gains, np.sqrt(expected[:, :: count // 4000 + 1].clip(0)).mean(axis=1) ** 2)


def comb(n_points, width, noise, n_peaks=60, n_samples=8):
    """Spectra of Gaussian peaks that are `width` points wide, and the positions of those."""
    rng, points = np.random.default_rng(0), np.arange(n_points)
    places = (np.arange(n_peaks) + rng.uniform(0.3, 0.7, n_peaks)) * n_points / n_peaks
    shapes = np.exp(-(((points - places[:, None]) / (width / 2.355)) ** 2) / 2)
    heights = rng.lognormal(1.8, 0.4, n_peaks) * rng.lognormal(0, 0.25, (n_samples, n_peaks))
    falling = 1 + 3 * np.exp(-5 * points / n_points)  # The baseline, and the noise with it.
    values = heights @ shapes + falling * (1 + noise * rng.normal(size=(n_samples, n_points)))
    return pd.DataFrame(values, columns=np.geomspace(1000, 20_000, n_points)), places


@pytest.mark.parametrize("is_smoothed", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        (3000, 10, 0.1),
        (60_000, 200, 0.1),
        (60_000, 200, 1.5),
        (60_000, 15, 0.2),
        (30_000, 100, 0.5, 4),
        (30_000, 40, 0.1, 60, 1),
        (30_000, 40, 0),
    ],
    ids=str,
)
def test_the_true_peaks_are_found_at_any_density_width_and_noise(shape, is_smoothed):
    X, places = comb(*shape)
    X = evoprot.Smooth().fit_transform(X) if is_smoothed else X
    peaks = evoprot.DetectPeaks().fit(X).peaks_
    assert np.abs(peaks - places[:, None]).min(axis=1).max() < shape[1] / 2
    assert len(peaks) <= len(places) + 3


@pytest.mark.parametrize("step", [evoprot.Align(), evoprot.DetectPeaks(snr=1)], ids=repr)
def test_the_order_of_the_training_rows_changes_nothing(step):
    X = evoprot.simulate(90, 2000).X
    shuffled = clone(step).fit(X.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.transform(X), step.fit_transform(X), rtol=1e-9)


def test_a_gap_in_another_row_does_not_change_the_peaks():
    X, rows = comb(3000, 10, 0.5)[0], np.arange(6)
    whole = evoprot.DetectPeaks(snr=1).fit_rows(X, rows).peaks_
    X.iloc[7, 0] = np.nan
    assert np.array_equal(evoprot.DetectPeaks(snr=1).fit_rows(X, rows).peaks_, whole)


def test_an_upper_limit_alone_keeps_the_matrix_noise_out():
    features = evoprot.Features.named(np.linspace(0.5, 20_000, 2000))
    first = [
        steps_for(features, evoprot.PanelSearch(), {"mz_max": high})[0] for high in (9000, 900)
    ]
    assert [(step.low, step.high) for step in first] == [("noise", 9000), (None, 900)]
