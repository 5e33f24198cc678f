import pytest
from sklearn.pipeline import make_pipeline

import evoprot

HOSTILE = "<script>document.title='ran'</script> $\\bad{$ & \"x\""


@pytest.fixture(scope="package")
def spectra():
    """A fitted leader pipeline, its data and its assessment."""
    data = evoprot.simulate(40, 1000, effect=3)
    small = {"population_size": 50, "max_features": 4, "stop__generations__limit": 5}
    search = evoprot.recipe("leader", fitness__radius=0.25, random_state=11, **small)
    model = make_pipeline(evoprot.MzRange(2000), search).fit(data.X, data.y)
    return model, data, evoprot.assess(model, data.X, data.y, cv=3, baselines=True, permutations=2)


@pytest.fixture(scope="package")
def proteins():
    """As `spectra`, for four classes, missing values, and names that are long or look like code."""
    simulated = evoprot.simulate(40, 200, n_classes=4)
    X = simulated.X.iloc[:, :3].set_axis([HOSTILE, "P02649;" * 40, "_蛋白\x07"], axis=1)
    X.iloc[::3, 0] = float("nan")
    data = evoprot.Dataset(X, simulated.y.replace({"case 1": HOSTILE, "case 2": "_" + "long" * 20}))
    search = evoprot.PanelSearch(min_features=3, population_size=10).fit(data.X, data.y)
    return search, data, evoprot.assess(search, data.X, data.y, cv=2)


@pytest.fixture(scope="package")
def study():
    """Two data sets and two fitnesses, with a variant that selects nothing and one that fails."""
    from sklearn.naive_bayes import GaussianNB

    search = evoprot.PanelSearch(population_size=20)
    variants = evoprot.variants(search, selection={"rank": "rank", HOSTILE: "roulette"}) | {
        "leader": evoprot.recipe("leader", population_size=20),
        "bayes": GaussianNB(),
        "broken": GaussianNB(var_smoothing=-1),
    }
    sets = {name: evoprot.simulate(24, 200, random_state=n) for n, name in enumerate(["a", "<b>"])}
    return evoprot.compare(variants, sets, cv=3, evaluations=100)
