import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evoprot

SEARCH = """
[search]
population_size = 10
max_features = 3
stop = { limit = 3 }
"""
GRID = '[grid]\nselection = ["rank", "roulette"]\n'
DATA = '[data]\npath = "table.csv"\n'


@pytest.fixture
def read(tmp_path, planted):
    table = pd.DataFrame(planted[0]).add_prefix("gene").assign(outcome=planted[1])
    table.rename(index="s{}".format).to_csv(tmp_path / "table.csv", index_label="sample")

    def read(text, data=None):
        (tmp_path / "study.toml").write_text(text)
        return evoprot.read_study(tmp_path / "study.toml", data)

    return read


def test_a_file_gives_the_study_that_python_gives(read, grid, tmp_path, assert_same):
    options = 'version = 1\ncv = 2\nfloor = true\nstore = "trials"\n'
    rival = '[variants.logistic]\nclass = "sklearn.linear_model.LogisticRegression"\nC = 0.5\n'
    arguments = read(options + SEARCH + GRID + rival + DATA + 'label = "outcome"')
    data = evoprot.read(tmp_path / "table.csv", label="outcome")
    grid["logistic"] = LogisticRegression(C=0.5)
    assert_same(evoprot.compare(**arguments), evoprot.compare(grid, data, cv=2, floor=True))
    assert len(list((tmp_path / "trials").glob("*.json"))) == 8


def test_variants_change_the_search_or_start_from_a_recipe(read):
    text = """
    [grid]
    selection.k = [1, "None"]
    [variants.short]
    stop.limit = 1
    selection = { name = "rank", pressure = 1.5 }
    [variants.paper]
    recipe = "leader"
    """
    made = read(SEARCH + text, data="given")["variants"]
    assert list(made) == ["k=1", "k=None", "short", "paper"]
    short = made["short"]
    assert (short.population_size, short.stop.limit, short.selection.pressure) == (10, 1, 1.5)
    assert made["paper"].population_size == 1500


def test_several_data_sets(read):
    sets = "".join(f'[data.{name}]\npath = "table.csv"\nlabel = "outcome"\n' for name in "ab")
    assert {name: data.X.shape for name, data in read(GRID + sets)["X"].items()} == {
        "a": (60, 30),
        "b": (60, 30),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "Upgrade evoprot"),
        ("seed = 2", "Did you mean 'seeds'"),
        ("[grid", "not valid TOML"),
        ("grid = 1", "must be a table"),
        ("store = 1", "path in quotes"),
        (SEARCH + DATA, "nothing to compare"),
        (GRID, "no data"),
        (GRID + "cv = 3", "above the first"),
        (GRID + DATA + "lable = 1", "Did you mean 'label'"),
        (GRID + DATA + 'where = "site=a"', "cannot take where="),
        (GRID + "[variants.rank]", "name of one in the grid"),
        ('[grid]\nselection = "rank"', "takes a list"),
        ('[variants.a]\nselection = "rnak"', "variant 'a'.*Did you mean 'rank'"),
        ('[variants.a]\nclass = "mine.Model"', "must be scikit-learn's"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(read, text, message):
    with pytest.raises(evoprot.InputError, match=rf"study\.toml.*{message}"):
        read(text)
