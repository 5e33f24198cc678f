"""Each check is proved by a fitness that has just that fault."""

import threading

import numpy as np
import pytest
from scipy.special import softmax

import evoprot
from evoprot.plugin.registry import Entry, Provider, installed
from evoprot.testing import ContractError, check_fitness


def gap(X, y):
    return np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0)).mean()


class Gap(evoprot.Fitness):
    def score(self, X, y, context):
        return gap(X, y)


class Backwards(Gap):
    maximize = False


class Disagrees(Gap):
    def score_all(self, panels, data):
        return {"score": [2 * gap(data.X[:, panel], data.y) for panel in panels]}


class RelativeToBatch(evoprot.Fitness):
    def score_all(self, panels, data):
        scores = np.array([gap(data.X[:, panel], data.y) for panel in panels])
        return {"score": scores / scores.max()}


class Undeclared(evoprot.Fitness):
    def score(self, X, y, context):
        return {"score": gap(X, y), "size": X.shape[1]}


class SharedGenerator(evoprot.Fitness):
    def prepare(self, data):
        return data.rng()

    def score(self, X, y, context):
        return gap(X, y) + context.prepared.random()


class KeepsData(Gap):
    def prepare(self, data):
        self.X = data.X


class PreparesLock(Gap):
    def prepare(self, data):
        return threading.Lock()


class ReadsUnlisted(Gap):
    power: int = 1
    prepare_reads = ()

    def prepare(self, data):
        return self.power


class FalseClaim(Gap):
    allows_missing = True


class Nearest(evoprot.Model):
    def __init__(self, means, fault):
        self.means, self.fault = means, fault

    def predict_proba(self, X):
        X = X - X.mean(axis=0) + 20 if self.fault == "peeks" else X
        distances = np.linalg.norm(X[:, None] - self.means, axis=2)
        if self.fault == "raw":
            return distances
        return softmax(distances if self.fault == "reversed" else -distances, axis=1)

    def state(self):
        return {"means": self.means[::-1], "fault": self.fault}


class Modelled(Gap):
    fault: str = ""

    def model(self, X, y, context):
        means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
        noise = np.random.random(means.shape) if self.fault == "random" else 0
        return Nearest(means + noise, self.fault)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (Backwards, "wrong direction.*`maximize = True`"),
        (lambda X, y: -gap(X, y), "wrong direction.*negate"),
        (lambda X, y: gap(X, y) + np.random.random(), "global generator.*context.seed"),
        (lambda X, y: X.mean(axis=0), "not a number for each panel"),
        (lambda X, y: np.nan, "rank last"),
        (lambda X, y: np.linalg.inv(np.cov(X.T)).sum(), r"on the panel \[7\]"),
        (Disagrees, "Make `score` and `score_all` agree"),
        (RelativeToBatch, "must not depend on the others"),
        (ReadsUnlisted, "not in `prepare_reads`"),
        (Undeclared, "List in `metrics`"),
        (SharedGenerator, "differently after other panels"),
        (KeepsData, "keeps state between runs in its 'X'"),
        (PreparesLock, "to be sent to a worker"),
        (FalseClaim, "allows_missing"),
        (Modelled("raw"), "gives no probabilities"),
        (Modelled("peeks"), "depends on the other samples"),
        (Modelled("reversed"), "mostly wrong"),
        (Modelled("random"), "global generator"),
    ],
)
def test_broken_fitnesses(broken, message):
    with pytest.raises(ContractError, match=message):
        check_fitness(broken)


class TwoClassesOnly(Gap):
    def prepare(self, data):
        if data.n_classes > 2:
            raise evoprot.InputError("It takes two classes.")


@pytest.mark.parametrize("sound", [gap, Modelled(), TwoClassesOnly, lambda X, y: -X.std()])
def test_sound_fitnesses_pass(sound):
    check_fitness(sound)


def test_a_model_must_survive_saving(monkeypatch):
    models = [*installed().entries("model"), Entry("nearest", Nearest, Provider("tests", "1"))]
    monkeypatch.setitem(installed()._entries, "model", models)
    with pytest.raises(ContractError, match="once saved and loaded"):
        check_fitness(Modelled())
