import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from evoprot_plugins.fitness.neighbours import vote


def naive_vote(known, y, queries, neighbors, divisors):
    """Every distance by differences, summed in fours in single precision."""
    squares = np.pad((known[:, None] - queries[..., None]) ** 2, [(0, 3), (0, 0), (0, 0)])
    distances = sum(
        (squares[j] + squares[j + 1]) + (squares[j + 2] + squares[j + 3])
        for j in range(0, len(known), 4)
    )
    is_near = distances <= np.sort(distances)[:, [neighbors - 1]]
    votes = is_near @ np.eye(len(divisors))[y] / divisors
    return votes / votes.sum(axis=1, keepdims=True)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    n_known=st.sampled_from([1, 7, 8, 9, 60, 700]),
    n_queries=st.integers(1, 35),
    markers=st.integers(1, 22),
    neighbors=st.integers(1, 20),
    form=st.sampled_from(["plain", "ties", "far from zero", "outliers", "tiny", "constant"]),
)
def test_the_screen_loses_no_neighbour(seed, n_known, n_queries, markers, neighbors, form):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(markers, n_known + n_queries))
    X = {
        "plain": X,
        "ties": X.round() * 0.7 + 0.1,
        "far from zero": X + 3000,  # The rough distances are all rounding.
        "outliers": np.where(rng.random(X.shape) < 0.05, 1e6, X),
        "tiny": X * 1e-22,
        "constant": 0 * X,
    }[form]
    known, queries = (np.array(part, np.float32, order="C") for part in np.hsplit(X, [n_known]))
    given = (
        known,
        rng.integers(3, size=n_known),
        queries,
        min(neighbors, n_known),
        np.arange(1.0, 4),
    )
    np.testing.assert_allclose(vote(*given), naive_vote(*given), rtol=1e-12)
