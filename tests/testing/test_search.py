"""Each kind of broken selection, stopping rule and recipe is caught, with advice."""

import random

import numpy as np
import pytest
from deap import tools

import evoprot
from evoprot.testing import ContractError, check_recipe, check_selection, check_stop


def by_raw_score(merit, count, context):
    return np.resize(np.argsort(-context.population.scores)[:5], count)


def sorts_in_place(merit, count, context):
    merit.sort()


class KeepsTheWorst(evoprot.Selection):
    def select(self, merit, count, context):
        return context.rng.integers(len(merit), size=count)

    def survive(self, candidates, count, context):
        return np.argsort(candidates.merit)[:count]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (lambda merit, n, _: np.resize(np.argsort(merit)[:9], n), "worse parents.*maximised"),
        (by_raw_score, "worse parents when the fitness is minimised.*higher `merit`"),
        (KeepsTheWorst, "worse survivors"),
        (sorts_in_place, "read-only: change a copy"),
        (lambda merit, n, _: np.argsort(-merit)[:n], "may be more than there are"),
        (lambda merit, n, _: np.random.randint(len(merit), size=n), "global generator"),
        (lambda merit, n, c: c.rng.choice(len(merit), n, p=np.abs(merit)), "safe probabilities"),
    ],
)
def test_broken_selections(selection, message):
    with pytest.raises(ContractError, match=message):
        check_selection(selection)


class Patient(evoprot.StopRule):
    def check(self, context):
        self.best = context.best.score
        return False


class NeverFires(evoprot.StopRule):
    def check(self, context):
        return False

    def evaluations_left(self, context):
        return 1000 - context.evaluations


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Patient, "keeps state"),
        (NeverFires, "does not fire"),
        (lambda context: context.best.score, "Return True or the reason"),
        (lambda context: context.history[-2]["best"] > 1, "at generation 0.*has one row"),
        (lambda context: context.best.metrics["auc"] > 0.9, "KeyError.*`needs`"),
        (lambda context: random.random() < 0.3, "global generator"),
    ],
)
def test_broken_stopping_rules(rule, message):
    with pytest.raises(ContractError, match=message):
        check_stop(rule)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"populaton_size": 5}, "Did you mean"), ({"mutation": "bit_flip"}, "does not suit")],
)
def test_broken_recipes(settings, message):
    class Broken(evoprot.Recipe):
        def settings(self):
            return settings

    with pytest.raises(ContractError, match=message):
        check_recipe(Broken)


class OneSampleEach(evoprot.Selection):
    metric: str = "errors"

    def needs(self):
        return {self.metric}

    def select(self, merit, count, context):
        errors = context.population.metrics[self.metric]
        return errors[:, context.rng.integers(errors.shape[1], size=count)].argmin(axis=0)


class ByMetric(evoprot.Selection):
    sign: int = 1
    merit_weight: int = 0

    def needs(self):
        return {"auc"}

    def select(self, merit, count, context):
        ranks = np.argsort(np.argsort(merit))
        values = self.sign * context.population.metrics["auc"] + self.merit_weight * ranks
        return np.resize(np.argsort(-values)[:3], count)


@pytest.mark.parametrize(
    "selection",
    [
        OneSampleEach(),
        OneSampleEach("residuals"),
        ByMetric(1),
        ByMetric(-1),
        evoprot.from_deap(tools.selLexicase),
    ],
    ids=repr,
)
def test_a_selection_gets_the_metrics_that_it_needs(selection):
    check_selection(selection)


def test_a_selection_that_reads_a_metric_must_still_prefer_merit():
    with pytest.raises(ContractError, match="worse parents"):
        check_selection(ByMetric(merit_weight=-1))


class FirstSampleRight(evoprot.StopRule):
    metric: str = "errors"
    position: int = 0

    def needs(self):
        return {self.metric, "auc"}

    def check(self, context):
        metrics = context.best.metrics
        return (metrics[self.metric][self.position] == 0) & (float(metrics["auc"]) > 0.9)


@pytest.mark.parametrize("metric", ["errors", "residuals"])
def test_a_stopping_rule_gets_each_metric_in_the_shape_that_it_reads(metric):
    check_stop(FirstSampleRight(metric))


def test_a_stopping_rule_that_can_read_no_shape_fails():
    with pytest.raises(ContractError, match="IndexError"):
        check_stop(FirstSampleRight(position=1000))
