import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot.cohort.cohort import Cohort
from evoprot.cohort.replicates import with_replicates
from tests.cohorts import analysed, dataset, table

SUBJECTS = np.arange(24).repeat(3)


def replicated(rng, noise):
    return rng.normal(size=(24, 200))[SUBJECTS] + noise * rng.normal(size=(72, 200))


def found(X, y=SUBJECTS % 2, **annotations):
    cohort = with_replicates(
        evoprot.Cohort.of(X, y, annotations=pd.DataFrame(annotations) if annotations else None)
    )
    return cohort.subjects.tolist(), cohort.grouped_by


def test_replicated_noise_comes_out_as_noise_and_is_named(rng):
    analysis = analysed(dataset(replicated(rng, 0.3), SUBJECTS % 2, zq=SUBJECTS + 100))
    assert not analysis.assessment.beats_chance and analysis.assessment.n_subjects == 24
    assert "By the column 'zq', the 72 samples are of 24 subjects" in str(analysis.audit)


@pytest.mark.parametrize(
    "pattern",
    ["S{0:02}_rep{1}", "{1}-p{0}.raw", "{0}{2}", "x_{1}_{0}", "{3}_P{0}_{1}", "P{0}-{1}_S{3}_L001"],
)
def test_the_ids_name_replicates_that_are_too_noisy_to_be_near_copies(rng, pattern):
    ids = [
        pattern.format(subject, row % 3, "abc"[row % 3], row)
        for row, subject in enumerate(SUBJECTS)
    ]
    X = table(replicated(rng, 2)).set_axis(ids)
    assert found(X) == (SUBJECTS.tolist(), ("the ids' pattern",))


@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_near_copies_need_no_name(rng, noise):
    assert found(replicated(rng, noise)) == (SUBJECTS.tolist(), ("near copies",))


@pytest.mark.parametrize("gap", [0, np.nan])
def test_gaps_do_not_hide_near_copies(rng, gap):
    X = np.exp(8 + replicated(rng, 0.5))
    X[rng.random(X.shape) < 0.25] = gap
    assert found(X) == (SUBJECTS.tolist(), ("near copies",))


@pytest.mark.parametrize(("count", "copies", "width"), [(10, 12, 200), (100, 2, 14)])
def test_many_copies_or_few_features_stop_the_run(rng, count, copies, width):
    subjects = np.arange(count).repeat(copies)
    X = rng.normal(size=(count, width))[subjects] + rng.normal(0, 0.5, (len(subjects), width))
    with pytest.raises(evoprot.InputError, match="close sets"):
        found(X, subjects % 2)


def test_a_column_names_subjects_with_unequal_numbers_of_noisy_samples(rng):
    subjects = np.arange(32).repeat([1, 2, 3, 4] * 8)
    X = rng.normal(size=(32, 50))[subjects] + rng.normal(0, 2.2, (80, 50))
    assert found(X, subjects // 16, who=subjects)[0] == subjects.tolist()


def test_a_small_class_that_stands_apart_is_no_subject(rng):
    y = np.arange(60) < 5
    assert found(rng.normal(size=(60, 100)) + np.outer(y, rng.normal(0, 2, 100)), y)[1] == ()


def test_nearly_empty_samples_are_no_copies_of_each_other(rng):
    X = rng.normal(size=(60, 100))
    X[:3][rng.random((3, 100)) < 0.95] = np.nan
    assert found(X, np.arange(60) % 2)[1] == ()


def test_people_of_one_age_are_no_subject_even_if_age_shows_everywhere(rng):
    age = rng.integers(20, 80, 60)
    X = rng.normal(size=(60, 100)) + np.outer(age - 50, rng.normal(0, 0.1, 100))
    assert found(X, np.arange(60) % 2, age=age)[1] == ()


@pytest.mark.parametrize(("loci", "linked"), [(12, 1), (5, 6)])
def test_similar_genotypes_are_no_copies(rng, loci, linked):
    for _ in range(5):
        X = rng.binomial(2, 0.3, (300, loci)).repeat(linked, axis=1)
        assert found(X, np.arange(300) % 2)[1] == ()


def test_a_few_near_copies_are_found_among_single_samples(rng):
    X = rng.normal(size=(60, 200))
    X[[10, 40]] = X[[3, 21]] + 0.3 * rng.normal(size=(2, 200))
    subjects = found(X, np.arange(60) % 2)[0]
    assert (subjects[10], subjects[40], len(set(subjects))) == (subjects[3], subjects[21], 58)


def test_doubtful_sets_stop_the_run_with_the_option_that_settles_them(rng):
    data = dataset(replicated(rng, 1.0), SUBJECTS % 2)
    with pytest.raises(evoprot.InputError, match=r"--group.*--independent"):
        analysed(data)
    assert evoprot.audit(data)[0].kind == "replicates"
    assert analysed(data, independent=True).assessment.n_subjects == 72
    with pytest.raises(evoprot.InputError, match=r"'cage'.*--group.*--ignore"):
        found(rng.normal(size=(72, 50)), cage=SUBJECTS)


def test_sites_and_ages_are_no_subjects(rng):
    sites = np.arange(72) // 9
    X = rng.normal(size=(72, 100)) + 0.7 * rng.normal(size=(8, 100))[sites]
    assert found(X, np.arange(72) % 2, site=sites, age=rng.integers(40, 70, 72))[1] == ()


@pytest.mark.parametrize("groups", [None, np.arange(600)])
def test_people_with_equal_genotypes_stay_apart(rng, groups):
    X = rng.binomial(2, 0.35, (600, 4))
    y = rng.random(600) < 0.25 + 0.25 * X[:, 0]
    assert evoprot.assess(GaussianNB(), X, y, groups, cv=3).n_subjects == 600


def test_a_subject_with_two_outcomes_among_single_ones_is_named(rng):
    X = table(rng.normal(size=(40, 30))).set_axis([f"s{row}" for row in range(40)])
    (finding,) = evoprot.audit(X, np.arange(40) % 2, groups=[*range(39), 0])
    assert "different labels ('s0', 's39')" in finding.message


def test_subjects_join_through_groups_ids_and_identical_rows():
    values = np.random.default_rng(0).normal(size=(8, 300))
    values[1, :2] = np.nan, 0.0
    values[2] = values[1]
    values[2, :2] = -np.nan, -0.0
    values[6] = values[5]
    values[6, 1] += 1e-9  # in a column that the first glance skips
    X = pd.DataFrame(values, index=["a", "b", "c", "c", "d", "e", None, None])
    cohort = with_replicates(Cohort.of(X, [0, 1] * 4, [9, 9, 8, 7, 6, 5, 4, 3]))
    assert cohort.subjects.tolist() == [0, 0, 0, 0, 1, 2, 3, 4]
    assert cohort.grouped_by == ("groups", "repeated ids", "identical rows")
