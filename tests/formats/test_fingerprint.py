import importlib
import json
import logging
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pytest
import sklearn
from deap import tools
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import evoprot
from evoprot.formats import fingerprint as module
from evoprot.formats.fingerprint import fingerprint
from evoprot.plugin.registry import Provider, Registry

MAIN = """
import functools
import numpy as np
import evoprot
import user_tools

SCALE = {"by": 2}

@functools.cache
def cached():
    return 3

@evoprot.kernel()
def compiled():
    return 4

class Base(evoprot.Fitness):
    def inherited(self):
        return 5

class Mine(Base):
    WEIGHTS = np.array([6.0])
    _offset = 7
    strength: float = 8.0

    @property
    def extra(self):
        return 9

    def score(self, X, y, context):
        from user_late import late
        return SCALE["by"] + cached() + compiled() + user_tools.update() + late() + 1

def unrelated():
    return 10
"""
FILES = {
    "user_main": MAIN,
    "user_tools": "TABLE = [11]\nUNUSED = 12\ndef update():\n    return TABLE[0]\n",
    "user_late": "def late():\n    return 13\n",
}


@pytest.fixture
def digest_after(tmp_path, monkeypatch):
    """The digest of a user's fitness, after one edit to its files."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def digest(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("user_main").Mine())
        finally:
            for name in FILES:
                sys.modules.pop(name, None)

    return digest


@pytest.mark.parametrize(
    "old", ["+ 1", ": 2", "return 3", "return 4", "return 5", "[6", "= 7", "= 8", "9", "[11", "13"]
)
def test_whatever_a_component_reads_counts(digest_after, old):
    assert digest_after(old, old + "0") != digest_after()


@pytest.mark.parametrize(
    ("old", "new"), [("return 10", "return 0"), ("= 12", "= 0"), ("SCALE = ", "# why\n\nSCALE = ")]
)
def test_comments_and_unrelated_code_do_not(digest_after, old, new):
    assert digest_after(old, new) == digest_after()


def test_different_values_differ():
    class Slotted:
        __slots__ = ("value",)

        def __init__(self, value):
            self.value = value

    def adding(amount):
        return lambda x: x + amount

    long = np.zeros(5000)
    values = [
        *(None, 1, 1.5, "1", ["a", "b"], ["ab"], [["a"], "b"], {"a": "b"}, [("a", "b")]),
        *(long, long.reshape(50, 100), np.where(np.arange(5000) == 2500, 1.0, 0), np.zeros((0, 3))),
        *(pd.DataFrame({name: [1]}) for name in "ab"),
        *(pd.Series([1], [name]) for name in "ab"),
        *(np.mean, np.median, np.add, np.subtract, min, max, Path("a"), Path("b"), "a".join),
        *(make(n) for n in (1, 2) for make in (Slotted, adding, np.random.default_rng)),
        *(make(n) for n in (1, 2) for make in (np.random.RandomState, partial(partial, pow))),
        *(LogisticRegression(C=c) for c in (1, 2)),
        *(DecisionTreeClassifier().fit([[0], [x]], [0, 1]) for x in (1, 2)),
    ]
    assert len({fingerprint(value) for value in values}) == len(values)


def test_memory_order_and_the_order_of_keys_do_not_count():
    X = np.arange(12.0).reshape(3, 4)
    assert fingerprint({"a": X, "b": 1}) == fingerprint({"b": 1, "a": np.asfortranarray(X)})


@pytest.mark.parametrize("use", ["value.add(1)", "value.update({})", "value.fit(X, y)"])
def test_a_value_counts_whatever_the_code_does_with_it(use):
    digests = {fingerprint(eval(f"lambda X, y: {use}", {"value": value})) for value in (1, 2)}
    assert len(digests) == 2


def test_logs_and_locks_do_not_count():
    def holding(name):
        log, lock = logging.getLogger(name), threading.Lock()
        return lambda: (log, lock)

    assert fingerprint(holding("a")) == fingerprint(holding("b"))


def test_the_digests_in_users_checkpoints_and_records_stay_valid():
    rank = evoprot.component("selection", "rank", pressure=1.5)
    value = {"X": np.arange(6.0).reshape(2, 3), "y": ["a", 1, None], "selection": rank}
    assert fingerprint(value) == "85111c05befc12844fb0459d177e42cf587aeaf7befd38e87f74ea3818c82471"


def test_the_digests_of_wrappers_and_of_a_users_subclass_stay_valid():
    """These are what both releases gave. They hold names of classes, but no path of a module."""

    class Mine(evoprot.Fitness):
        weight: float = 1.0

    released = {
        "8613b2c54d28e5fa": Mine(),
        "f753597745efc5f1": evoprot.Fitness.resolve(np.std),
        "5931c7e5b19f848c": evoprot.from_deap(tools.cxUniform, indpb=0.4),
        "c899cfde6c336c54": evoprot.from_deap(tools.selBest),
        "2080296e29e19c36": evoprot.any_of("perfect", "evaluations"),
    }
    assert [fingerprint(value)[:16] for value in released.values()] == list(released)


def test_a_built_in_estimator_counts_by_name_wherever_it_lies(monkeypatch):
    before = fingerprint(evoprot.Lasso())
    monkeypatch.setattr(evoprot.Lasso, "__module__", "evoprot_plugins.elsewhere")
    monkeypatch.setattr(evoprot.Lasso, "added", 1, raising=False)
    assert fingerprint(evoprot.Lasso()) == before != fingerprint(evoprot.Lasso(3))


def test_a_cycle_ends():
    first, second = [1], [2]
    first.append(first)
    second.append(second)
    assert fingerprint(first) != fingerprint(second)


def test_an_upgrade_counts_only_with_versions(monkeypatch):
    def digests():
        module._version.cache_clear()
        values = (evoprot.component("selection", "rank"), LogisticRegression())
        return [[fingerprint(one, versions=flag) for one in values] for flag in (False, True)]

    plain, versioned = digests()
    with monkeypatch.context() as patch:
        patch.setattr(sklearn, "__version__", "99")
        patch.setattr(Registry, "provider_of", lambda self, cls: Provider("evoprot", "99"))
        upgraded = digests()
    assert upgraded[0] == plain
    assert set(upgraded[1]).isdisjoint(versioned)
    assert digests() == [plain, versioned]


def test_a_registered_components_code_counts_only_with_versions(monkeypatch):
    rank = evoprot.component("selection", "rank")
    plain, versioned = fingerprint(rank), fingerprint(rank, versions=True)
    monkeypatch.setattr(type(rank), "select", lambda *args: [0])
    assert fingerprint(rank) == plain
    assert fingerprint(rank, versions=True) != versioned


EVERY_COMPONENT = """
from evoprot.search.settings import BASES
from evoprot.formats.fingerprint import fingerprint
from evoprot.plugin.registry import installed
classes = [entry.cls for kind in BASES for entry in installed().entries(kind)]
digests = {cls.name: fingerprint(cls, versions=True) for cls in classes}
"""


def test_built_ins_have_one_digest_in_a_fresh_process_and_in_a_used_one(planted):
    for fitness in ("linear", "leader_clustering", "knn", "mlp", "estimator"):
        search = evoprot.PanelSearch(fitness=fitness, population_size=2, min_features=2)
        search.set_params(stop__limit=1).fit(*planted)
    exec(EVERY_COMPONENT, here := {})
    script = EVERY_COMPONENT + "import json; print(json.dumps(digests))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    fresh = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert json.loads(fresh) == here["digests"]


def test_what_a_weak_cache_holds_does_not_count():
    remembered, key = WeakKeyDictionary(), threading.Event()

    def fitness(X, y):
        return len(remembered)

    before = module.fingerprint(fitness, versions=True)
    remembered[key] = 1
    assert module.fingerprint(fitness, versions=True) == before
