import pytest

import evoprot
from evoprot import PanelSearch, compare, variants


@pytest.fixture
def small():
    """A search of 40 evaluations."""
    search = evoprot.PanelSearch(population_size=10, max_features=3)
    return search.set_params(stop__limit=3, strategy="genetic")


@pytest.fixture
def grid(small):
    return evoprot.variants(small, selection=["rank", "roulette"])


@pytest.fixture
def assert_same():
    """Two studies agree in all but the clock."""
    from pandas.testing import assert_frame_equal

    def check(study, other):
        for table in ("trials", "summary", "tests", "ranks"):
            left, right = (getattr(result, table) for result in (study, other))
            columns = left.columns.drop("seconds", errors="ignore")
            assert_frame_equal(left[columns], right[columns], check_exact=True)
        curves = (s.curves.query("axis == 'evaluations'") for s in (study, other))
        assert_frame_equal(*(c.reset_index(drop=True) for c in curves), check_exact=True)
        assert study.verdict == other.verdict

    return check


ODD = "50% of_a & b"


@pytest.fixture(scope="package")
def study():
    """Two strategies and random search on two problems of the suite."""
    grid = variants(PanelSearch(population_size=50), strategy={ODD: "genetic", "pareto": "pareto"})
    problems = {name: evoprot.suite()[name] for name in ("additive", "pairs")}
    return compare(grid, problems, cv=5, evaluations=4000, floor=True)
