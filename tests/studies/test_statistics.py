from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evoprot.studies.statistics import corrected_t, friedman, holm, signed_rank

DIFFERENCES = np.array([0.02, 0.05, -0.01, 0.04, 0.03, 0.06])


def test_the_corrected_t_test_follows_nadeau_and_bengio():
    t = DIFFERENCES.mean() / np.sqrt((1 / 6 + 1 / 4) * DIFFERENCES.var(ddof=1))
    result = corrected_t(DIFFERENCES, test_to_train=1 / 4)
    assert result.p_value == pytest.approx(2 * stats.t.sf(t, 5))
    assert result.effect_size == pytest.approx(DIFFERENCES.mean() / DIFFERENCES.std(ddof=1))
    assert corrected_t(DIFFERENCES - result.low, 1 / 4).p_value == pytest.approx(0.05)


def test_without_overlap_it_is_the_plain_t_test():
    plain, result = stats.ttest_1samp(DIFFERENCES, 0), corrected_t(DIFFERENCES, 0)
    assert (result.low, result.high) == pytest.approx(plain.confidence_interval())


def test_equal_differences_are_not_infinite_evidence():
    assert corrected_t(np.zeros(5), 0.25, step=0.1).p_value == 1
    assert corrected_t(np.full(2, 0.1), 1, step=0.1).p_value > 0.05
    assert corrected_t(np.full(5, 0.5), 0.25, step=0.1).p_value < 0.001


def test_the_signed_rank_test_is_exact():
    assert signed_rank(np.arange(1.0, 9)).p_value == 2 / 2**8
    assert signed_rank(np.r_[np.ones(8), 0, 0]).p_value == 2 / 2**8
    assert signed_rank(np.array([1.0, 2, -1, 3, 2, 2, 1])).p_value == 0.0625
    assert signed_rank(np.zeros(8)).p_value == 1


def test_ranks_and_mean_that_disagree_name_no_direction():
    assert signed_rank(np.r_[np.arange(1.0, 20), -1000]).direction == 0


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_the_stepwise_procedure_rejects(p_values):
    rejected = set()
    for done, position in enumerate(np.argsort(p_values)):
        if p_values[position] * (len(p_values) - done) >= 0.3:
            break
        rejected.add(position)
    assert set(np.flatnonzero(holm(np.array(p_values)) < 0.3)) == rejected


def test_friedman_is_exact_on_small_tables():
    assert friedman(np.tile([1.0, 2, 3], (5, 1))) == pytest.approx(6 / 6**5)
    assert friedman(np.tile([1.0, 2, 3], (20, 1))) == pytest.approx(stats.chi2.sf(40, 2))
    assert friedman(np.ones((5, 3))) == 1
    table = np.array([[1.0, 2, 3], [1, 1, 3], [2, 1, 3]])
    every = np.array(list(product(*map(permutations, table))))
    null = stats.friedmanchisquare(*every.T).statistic
    assert friedman(table) == pytest.approx(np.mean(null >= null[0] - 1e-9))


def test_friedman_by_permutation_ignores_the_order_of_the_columns():
    table = np.random.default_rng(0).random((7, 5))
    assert friedman(table) == friedman(table[:, ::-1])
    assert friedman(table) == pytest.approx(stats.friedmanchisquare(*table.T).pvalue, abs=0.05)
