"""What is known of a sample stays with it, whatever the order of the rows and the kind of id."""

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import Cohort, InputError

VALUES = np.random.default_rng(0).normal(size=(40, 5))
ORDER = np.random.default_rng(1).permutation(40)
NAMES, NUMBERS = [f"s{row}" for row in range(40)], range(1001, 1041)


def tables(ids):
    X = pd.DataFrame(VALUES, ids).add_prefix("p")
    return X, X["p0"] > 0


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
def test_outcomes_and_groups_in_another_order_are_refused(ids):
    X, y = tables(ids)
    with pytest.raises(InputError, match="X and y list the same samples in different orders"):
        evoprot.PanelSearch().fit(X, y.iloc[ORDER])
    with pytest.raises(InputError, match="X and groups list the same samples"):
        evoprot.PanelSearch().fit(X, y, groups=pd.Series(range(40), ids).iloc[ORDER])


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
def test_batches_annotations_and_subgroups_are_matched_by_id(ids):
    X, y = tables(ids)
    site = pd.Series(np.repeat(["a", "b"], 20), ids, name="site")
    assert Cohort.of(X, y, batches=site.iloc[ORDER]).batches.tolist() == [0] * 20 + [1] * 20
    assert Cohort.of(X, y, annotations=site.iloc[ORDER]).annotations["site"].equals(site)
    search = evoprot.PanelSearch(random_state=0)
    ordered, shuffled = (
        evoprot.assess(search, X, y, cv=2, subgroups=given, random_state=0).by_subgroup
        for given in (site, site.iloc[ORDER])
    )
    pd.testing.assert_frame_equal(ordered, shuffled)


def test_no_search_scores_outcomes_in_another_order():
    X, y = tables(NAMES)
    for search, truth in [
        (evoprot.PanelSearch(), y),
        (evoprot.PanelRegressor(), X["p0"]),
        (evoprot.PanelSurvival(), pd.DataFrame({"event": X["p1"] < 1, "time": np.exp(X["p0"])})),
    ]:
        assert search.fit(X, truth).score(X, truth) > 0.8
        with pytest.raises(InputError, match="different orders"):
            search.score(X, truth.iloc[ORDER])


def test_rows_that_slipped_against_each_other_are_refused():
    X, y = tables(NAMES)
    with pytest.raises(InputError, match="Only one of them has 's0'"):
        Cohort.of(X.iloc[:-1], y.iloc[1:])


def test_batches_cannot_be_matched_by_ids_that_repeat():
    X, y = tables(np.repeat(NAMES[:20], 2))
    with pytest.raises(InputError, match="ids repeat"):
        Cohort.of(X, y, batches=y.iloc[ORDER])


def test_row_numbers_are_no_ids():
    X, y = (table.iloc[ORDER] for table in tables(range(40)))
    with pytest.warns(UserWarning, match="paired as they stand"):
        assert Cohort.of(X, y.reset_index(drop=True)).outcome.y.tolist() == y.tolist()
