"""The first generation of lists and masks."""

import numpy as np
import pytest

from evoprot import SearchSpace
from tests.toys import context


@pytest.mark.parametrize(("cap", "mean_size"), [(5000, 2500), (20, 15)])
def test_the_first_masks_scale_with_the_cap(cap, mean_size):
    run = context("binary_mask", SearchSpace(5000, 1, cap))
    assert run.encoding.sample_all(300, run).sum(axis=1).mean() == pytest.approx(
        mean_size, rel=0.04
    )


def test_the_first_lists_have_each_length_alike():
    run = context(space=SearchSpace(10_000, 2, 20))
    lengths = (run.encoding.sample_all(32_000, run) >= 0).sum(axis=1)
    assert np.bincount(lengths).tolist() == pytest.approx([0] * 5 + [2000] * 16, rel=0.1)
