"""Choosing and fitting the model of a panel that a search has found."""

from collections.abc import Sequence
from dataclasses import replace

from ..cohort.cohort import Cohort
from ..evolve.population import Finding
from ..model.covariates import Covariates
from ..model.plain import plain_predictor
from ..model.predictor import Predictor
from ..outcomes.ordered import Ordered
from .fitness import Fitness
from .problem import Problem


def fit_predictors(
    problem: Problem, cohort: Cohort, model: str | None, findings: Sequence[Finding]
) -> list[Predictor]:
    """Fit to each finding the plain `model`, or if that is None the fitness's own."""
    # The default fitness's own model knows no order of the classes, and the plain one does.
    # But that takes measured columns, and would undo an encoding's ratios or groups.
    is_default = problem.fitness == Fitness.resolve(cohort.outcome.default_fitness)
    is_default &= all(found.sources is None for found in findings)
    if model is None and not (is_default and isinstance(cohort.outcome, Ordered)):
        return _own_predictors(problem, cohort, findings)
    allows_missing = problem.fitness.allows_missing
    return [plain_predictor(cohort, found.panel, allows_missing) for found in findings]


def _own_predictors(
    problem: Problem, cohort: Cohort, findings: Sequence[Finding]
) -> list[Predictor]:
    """Fit the fitness's own model to each finding, and allow for the cohort's covariates.

    Pairs and batches are left out, since a new sample comes without them.
    """
    found = problem.predictors_for(findings)
    if cohort.covariates is None:
        return found
    for number, predictor in enumerate(found):
        if adjusts_markers(problem.fitness, cohort):
            covariates = Covariates.adjusting(cohort, predictor.panel)
        else:
            scores = predictor.apply(cohort.values[:, predictor.panel])
            covariates = Covariates.beside(cohort, predictor.panel, scores)
        outcome = cohort.outcome.take(slice(0))
        found[number] = replace(predictor, outcome=outcome, covariates=covariates)
    return found


def adjusts_markers(fitness: Fitness, cohort: Cohort) -> bool:
    """Whether there are covariates, and the fitness has a model that knows nothing of them."""
    is_unaware = fitness.overrides(Fitness, "model") and not fitness.uses_design
    return is_unaware and cohort.covariates is not None
