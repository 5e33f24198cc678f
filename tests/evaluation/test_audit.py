import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal

import evoprot
from evoprot.evaluation.audit_result import rank_tests
from tests.cohorts import dataset


@pytest.fixture
def clean():
    X = np.random.default_rng(0).normal(size=(60, 100))
    ids = [f"s{number}" for number in range(60)]
    return pd.DataFrame(X, ids, np.linspace(100.5, 9000, 100).round(2)), np.arange(60) % 2


def only(findings):
    (finding,) = findings
    json.dumps(finding.figures)
    return finding


@pytest.mark.parametrize("seed", range(5))
def test_it_is_silent_on_clean_data(seed):
    data, rng = evoprot.simulate(60, 500, random_state=seed), np.random.default_rng(seed)
    X = data.X.mask(rng.random(data.X.shape) < 0.1)
    assert evoprot.audit(X, data.y, batches=rng.integers(3, size=60)) == []


def test_rank_tests_agree_with_scipy_despite_ties_and_gaps():
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(40, 6)).astype(float), np.arange(40) % 3
    X[rng.random(X.shape) < 0.2] = np.nan
    expected = kruskal(*(X[y == label] for label in range(3)), nan_policy="omit").pvalue
    assert np.allclose(rank_tests(X, y)[0], expected)


def test_only_light_masses_of_a_protein_profile_count_as_noise(clean):
    X, y = clean
    X.iloc[:, 50] += 2.5 * y
    assert evoprot.audit(X, y) == []
    X.iloc[:, 0] += 2.5 * y
    assert only(evoprot.audit(X, y)).figures["mz"] == 100.5
    assert evoprot.audit(X.set_axis(X.columns / 4, axis=1), y) == []


def test_replicates_are_not_taken_for_evidence(clean):
    X, y = clean
    donors = np.arange(60) % 6
    X = 0.01 * X + X.to_numpy()[donors]
    batches = donors % 4
    assert len(evoprot.audit(X, y, batches=batches)) > 1
    assert [finding.kind for finding in evoprot.audit(X, y, donors, donors // 2)] == []


def test_a_lopsided_batch_is_named(clean):
    X, y = clean
    batches = np.where((y == 0) & (np.arange(60) < 24), "<north>", "south")
    findings = evoprot.audit(X, y, batches=batches)
    assert (only(findings).severity, only(findings).figures["batches"][0]) == ("serious", "<north>")
    assert "in '<north>', all 12 subjects are '0'" in str(findings)
    assert "<north>" not in findings._repr_html_()


def test_missingness_that_follows_the_class(clean):
    X, y = clean
    gaps = np.random.default_rng(1).random(X.shape) < 0.1 + 0.1 * y[:, None]
    finding = only(evoprot.audit(X.mask(gaps), y))
    assert finding.figures["missing"] == pytest.approx({"0": 0.1, "1": 0.2}, abs=0.02)
    X.iloc[y == 0, 40] = X.iloc[y == 1, 41] = np.nan
    assert only(evoprot.audit(X, y)).figures["features"] == list(map(str, X.columns[40:42]))


@pytest.mark.parametrize(("row", "severity"), [(2, "note"), (1, "serious")])
def test_duplicates_are_grave_if_their_labels_differ(row, severity, clean):
    X, y = clean
    X.iloc[row] = X.iloc[0]
    finding = only(evoprot.audit(X, y))
    assert (finding.severity, finding.figures["samples"]) == (severity, [["s0", f"s{row}"]])


def test_a_repeated_id_is_reported(clean):
    X, y = clean
    assert "the same id but different" in only(evoprot.audit(X.rename({"s1": "s0"}), y)).message


def test_a_perfect_feature_is_named_unless_chance_explains_it(clean):
    X, y = clean
    X = X.add_prefix("protein ").assign(code=y)
    X.iloc[0, -1] = np.nan
    named = {finding.kind: finding.figures["features"] for finding in evoprot.audit(X, y)}
    assert named == {"perfect_separation": ["code"], "odd_feature": ["code"]}
    assert evoprot.audit(X[:6], y[:6]) == []


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
@pytest.mark.parametrize("decimals", [1, 6])
def test_a_mislabelled_sample_does_not_hide_the_source_of_the_label(clean, cuts, decimals):
    X = clean[0].add_prefix("protein ")
    y = np.digitize(X.iloc[:, 50], cuts)
    y[X.iloc[:, 50].argmax()] = 0
    finding = only(evoprot.audit(X.round(decimals), y))
    assert (finding.severity, finding.figures["features"]) == ("serious", [X.columns[50]])
    assert "but for 1 sample" in finding.message
    y[X.iloc[:, 50].argmin()] = 1
    assert evoprot.audit(X.round(decimals), y) == []


def test_the_ovarian_low_masses(ovarian):
    finding = only(evoprot.audit(ovarian.X, ovarian.y))
    assert finding.kind == "matrix_noise"
    assert "m/z 2.79 has 0.91" in finding.message


def test_the_alzheimer_site_with_only_controls(real_data):
    data = evoprot.read(
        real_data / "files" / "Alzheimer.xlsx",
        label="_primary biochemical AD classification",
        batch="_collection site",
    )
    first = evoprot.audit(data.X, data.y, batches=data.batches)[0]
    assert (first.kind, first.severity, first.figures["batches"][0]) == ("batch", "serious", "Kiel")


def test_a_stray_text_does_not_hide_a_confounder_from_the_audit(rng):
    y = np.arange(80) % 2
    age = [*(50 + 15 * y + rng.normal(0, 5, 80)).round(1)[1:], "unknown"]
    [finding] = evoprot.audit(dataset(rng.normal(size=(80, 20)), 1 - y, age=age))
    assert finding.figures["annotations"] == ["age"]


def test_a_pass_says_what_was_and_was_not_checked(rng):
    X, y = rng.normal(size=(40, 30)), np.arange(40) % 2
    assert "Could not be checked: confounding" in str(evoprot.audit(X, y))
    assert "whether 'age' goes" in str(
        evoprot.audit(X, y, annotations={"age": rng.normal(size=40)})
    )


def test_the_audit_names_what_it_could_not_test_and_passes_over_row_numbers(rng):
    X, y = rng.normal(size=(40, 30)), np.arange(40) // 20
    known = {"Idx": np.arange(40), "file": [f"{one:x}z" for one in rng.permutation(4000)[:40]]}
    result = evoprot.audit(X, y, annotations=known)
    assert not result and "Could not be checked: 'file'" in str(result)
    assert evoprot.audit(X, y, annotations={"k": np.arange(40)})[0].kind == "annotation"


@pytest.mark.usefixtures("small_parts")
def test_the_audit_makes_no_copy_of_the_table(rng):
    X, y = rng.standard_normal((400, 6000), np.float32), np.arange(400) // 2 % 2
    X[::7, ::3], X[:, -1] = np.nan, 1000 + 100 * y + rng.normal(0, 20, 400)
    audit = evoprot.audit  # imported before the count begins
    tracemalloc.start()
    findings = audit(X, y, np.arange(400) // 2, np.arange(400) // 4 % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "odd_feature" in [finding.kind for finding in findings]
    assert peak < X.nbytes / 2


def test_a_run_stops_at_the_column_from_which_the_class_was_made():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(1.5, 0.5, (60, 9))).add_prefix("m")
    table["diagnosis"] = np.where(table["m4"] > 5, "wasting", "stable")
    table["m4"] = table["m4"].round(1)
    with pytest.raises(evoprot.InputError, match=r"'m4' separates.*--ignore.*--keep"):
        evoprot.analyse(evoprot.read(table))


def test_a_finding_names_a_subject_by_its_id():
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) // 20
    y[0] = 1
    groups = [f"patient {row // 2}" for row in range(40)]
    assert "'patient 0'" in only(evoprot.audit(X, y, groups)).message
