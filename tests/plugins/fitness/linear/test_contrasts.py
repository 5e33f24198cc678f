import numpy as np
import pytest
from scipy.stats import spearmanr

import evoprot

# The second batch has most of the cases, and a tenth of the first one's level.
BATCHES = np.arange(200) // 100
IS_ILL = np.arange(200) % 10 < np.where(BATCHES, 8, 2)


def doubled_in_the_ill():
    X = np.random.default_rng(0).lognormal(0, 0.2, (200, 20))
    X[:, 0] *= np.where(IS_ILL, 2, 1) * np.where(BATCHES, 0.1, 1)
    return X


def test_a_batch_does_not_reverse_what_a_marker_shows_alone():
    X, y = doubled_in_the_ill(), np.where(IS_ILL, "ill", "control")
    marker = evoprot.PanelSearch(include=[0]).fit(X, y, batches=BATCHES).markers_.iloc[0]
    is_compared = IS_ILL[:, None] & ~IS_ILL & (BATCHES[:, None] == BATCHES)
    assert np.median(X[IS_ILL, 0]) < np.median(X[~IS_ILL, 0])
    assert marker["alone"] == "higher in ill"
    assert marker["auc"] == pytest.approx((X[:, :1] > X[:, 0])[is_compared].mean(), abs=0.002)
    assert marker["fold_change"] == pytest.approx(2, rel=0.1)


def test_a_batch_does_not_reverse_a_correlation():
    X = doubled_in_the_ill()
    y = np.log(X[:, 0]) + 5 * BATCHES
    X[::7, 0] = np.nan
    search = evoprot.PanelRegressor(include=[0])
    pooled = spearmanr(X[:, 0], y, nan_policy="omit").statistic
    assert pooled < 0
    assert search.fit(X, y).markers_["correlation"].iloc[0] == pytest.approx(pooled)
    assert search.fit(X, y, batches=BATCHES).markers_["correlation"].iloc[0] == pytest.approx(1)
