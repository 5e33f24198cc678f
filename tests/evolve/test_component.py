import pickle
import sys
import types
from typing import Literal

import cloudpickle
import numpy as np
import pytest
from deap import tools
from sklearn.base import clone

import evoprot
from evoprot import Features, InputError, Mutation, PanelSearch, Selection, component
from evoprot.search.spaces import search_space


class SoftPick(Selection):
    share: evoprot.Probability = 0.5
    mode: Literal["linear", "square"] = "linear"
    inner: Selection = "tournament"


class OwnInit(Selection):
    def __init__(self, size=3):
        self.size = size


def test_annotated_attributes_are_checked_parameters():
    pick = SoftPick(share=np.float32(0.25))
    assert repr(pick) == "soft_pick(share=0.25, mode='linear', inner=tournament(size=2))"
    assert pick.get_params()["inner__size"] == 2
    assert pickle.loads(pickle.dumps(pick)) == clone(pick) == pick != SoftPick()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"share": 2}, "selection 'soft_pick' cannot take share=2: it should be less"),
        ({"share": np.nan}, "cannot take share=nan"),
        ({"mode": "sqare"}, "Did you mean 'square'"),
        ({"shar": 1}, "Did you mean 'share'"),
        ({"inner": "rnak"}, "Did you mean 'rank'"),
        ({"inner__size": 0}, "'tournament' cannot take size=0"),
        ({"share__size": 1}, "has no parameter 'size'"),
    ],
)
def test_a_wrong_parameter_is_named_and_changes_nothing(params, message):
    pick = SoftPick()
    with pytest.raises(InputError, match=message):
        pick.set_params(**{"mode": "square"} | params)
    assert pick == SoftPick()


def test_replacing_a_nested_parameter_leaves_the_original():
    pick = SoftPick()
    assert pick.replace(inner="rank", inner__pressure=1.5).inner.pressure == 1.5
    assert pick.replace(inner__size=5).inner.size == 5
    assert pick.inner.size == 2


def test_a_class_may_have_its_own_init():
    assert OwnInit().replace(size=4).get_params() == {"size": 4}


def test_every_way_to_give_a_component():
    rank = component("selection", "rank")
    specs = ["rank", {"name": "rank"}, type(rank), rank]
    assert [Selection.resolve(spec) for spec in specs] == [rank] * 4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SoftPick(), "not the selection 'soft_pick'"),
        (3, "A mutation is a name"),
        (lambda genome: genome, r"must take \(genome, context\)"),
        (tools.mutFlipBit, "wrap it in evoprot.from_deap"),
    ],
)
def test_what_is_no_mutation_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        Mutation.resolve(spec)


def test_a_missing_parameter_is_named():
    with pytest.raises(InputError, match=r"incomplete.*'rules'"):
        component("stop", "all_of")


def test_plain_functions_serve_as_every_kind(planted):
    search = PanelSearch(
        encoding=lambda genome, space: genome | 1,
        fitness=lambda X, y: np.abs(X[y == 0].mean(0) - X[y == 1].mean(0)).sum(),
        selection=lambda merit, count, context: np.resize(np.argsort(-merit)[:5], count),
        crossover=lambda first, second, context: (np.append(first[:1], second), first),
        mutation=lambda genome, context: context.rng.permutation(genome),
        stop=lambda context: context.generation == 5 and "enough",
        max_features=2,
        population_size=60,
    ).fit(*planted)
    assert (search.panel_.tolist(), search.stop_reason_) == ([3, 17], "enough")


def test_the_space_knows_the_mz_of_its_columns():
    assert search_space(Features.named(["1.5", "2.5"]), 1, 2, (), ()).mz.tolist() == [1.5, 2.5]
    assert search_space(Features.named(["CRP", "2.5"]), 1, 2, (), ()).mz is None


def test_a_fitness_function_gets_the_context_if_it_asks(planted):
    def lowest_column(X, y, ctx):
        return -ctx.panel.sum()

    search = PanelSearch(fitness=lowest_column, max_features=1, stop=lambda context: True)
    assert search.fit(*planted).panel_.tolist() == [0]


def test_an_operator_suits_only_what_the_one_inside_it_suits():
    class Wrapper(Mutation):
        inner: Mutation = "bit_flip"

    assert Wrapper().suits(component("encoding", "binary_mask"))
    assert not Wrapper().suits(component("encoding", "mz_list"))


def test_a_lone_metric_needs_no_tuple():
    class Counted(evoprot.Fitness):
        metrics = "accuracy"

    assert Counted.metrics == ("accuracy",)


def test_an_own_init_may_call_its_parents():
    class Polite(SoftPick):
        def __init__(self, size=3):
            super().__init__(share=0.25)
            self.size = size

    assert (Polite().replace(size=4).size, Polite().inner.size) == (4, 2)


def test_an_init_that_hides_a_parameter_is_told_so():
    class Secretive(Mutation):
        def __init__(self, rate=0.1):
            self._rate = rate

    with pytest.raises(evoprot.PluginError, match=r"no `self\.rate`"):
        clone(Secretive())


def test_a_subclass_changes_a_default_without_annotating_it():
    class Greedy(SoftPick):
        share = 0.9

    assert (Greedy().share, SoftPick().share) == (0.9, 0.5)
    with pytest.raises(InputError, match="share=2"):
        Greedy(share=2)


def test_an_annotated_declaration_is_no_parameter():
    class Price(evoprot.Fitness):
        name: str = "cost"
        maximize: bool = False
        prices: evoprot.utils.FloatArray

    price = Price(np.ones(3))
    assert (price.parameter_names(), price.name, price.maximize) == (("prices",), "cost", False)
    assert price == Price(np.ones(3)) != Price(np.zeros(3))


SCRIPT = """
from __future__ import annotations
import evoprot

class Lazy(evoprot.Mutation):
    rate: evoprot.Probability = 0.1
    inner: evoprot.Mutation = "shift"
    helper: OnlyForTypeCheckers = None
"""


def test_postponed_annotations_hold_where_the_scripts_imports_are_gone(monkeypatch):
    script = types.ModuleType("some_script")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, script.__name__, script)
        exec(SCRIPT, vars(script))
    parcel = cloudpickle.dumps(script.Lazy)
    lazy = cloudpickle.loads(parcel)(helper=3)
    assert (lazy.inner.name, lazy.helper) == ("shift", 3)
    with pytest.raises(InputError, match="rate=2"):
        lazy.replace(rate=2)


def test_a_list_of_rules_offers_their_parameters():
    with pytest.raises(InputError, match="'generations__limit'"):
        PanelSearch(stop=["perfect", "generations"]).set_params(stop__limit=3)
