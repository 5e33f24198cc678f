"""The methods of a run as a paper would give them, written from what ran."""

from typing import Any

from .. import __version__
from ..data.features import as_list
from ..evaluation.analysis_result import Analysis
from ..evolve.component import Component, FunctionComponent
from ..evolve.from_deap import DeapStrategy
from ..evolve.stopping import AllOf, Combination
from ..model.plain import RIDGE, PlainModel
from ..model.step import Step
from ..search.estimators import CUTOFF_FOLDS
from ..search.fitted import tuned_values
from ..studies.variants import describe
from ..utils.errors import listing
from ..utils.wording import counted, series


def methods(analysis: Analysis) -> list[str]:
    """Write three paragraphs on an `analysis`: its preparation, its search, and its estimate."""
    return [_preparation(analysis), _search(analysis), _estimate(analysis)]


def _preparation(analysis: Analysis) -> str:
    steps = [step for step in analysis.predictor.steps if getattr(step, "is_applied_", True)]
    if not steps:
        return _design(analysis) or "The values went to the search as they were read."
    done = (step.describe() if isinstance(step, Step) else _named(step) for step in steps)
    left = counted(analysis.n_candidates, "candidate feature")
    return f"Preparation: {'; '.join(done)}. This left {left}. {_design(analysis)}".strip()


def _design(analysis: Analysis) -> str:
    """Say how covariates, batches and pairs entered the search and the model."""
    sentences, parts = [], []
    uses_design = analysis.search.settings()["fitness"].uses_design
    if (covariates := analysis.predictor.covariates) is not None:
        parts.append("the covariates")
        sentences.append(
            f"The model also has the covariates {listing(covariates.names, 30)}, whose gaps count "
            "as the training mean."
        )
        if covariates.slopes.any():
            sentences.append("It takes each marker less its regression on these.")
    if (batches := analysis.data.batches) is not None:
        parts.append(counted(batches.nunique(), "batch"))
    if uses_design and analysis.assessment.within_subjects is not None:
        parts.append("the pairing of samples")
    if parts and uses_design:
        sentences.append(f"The search allowed for {series(parts)}, as terms of its model.")
    elif parts:
        sentences.append(
            f"For the search, each feature that differed between the strata of {series(parts)} had "
            "its values dealt out again by rank, so that all strata had the same distribution."
        )
    return " ".join(sentences)


def _search(analysis: Analysis) -> str:
    search = analysis.search
    settings = search.settings()
    low, high = settings["min_features"], settings["max_features"]
    sizes = f"{low} or more" if high is None else f"{low} to {high}" if low < high else low
    strategy = settings["strategy"]
    units = "derived features" if settings["encoding"].counts_features else "markers"
    kinds = ("encoding", "proposal", *strategy.uses)
    parts = [f"the {kind} {_named(settings[kind])}" for kind in kinds]
    rates = [
        f"{kind} {settings[f'{kind}_rate']:g}" for kind in strategy.uses if kind != "selection"
    ]
    variation = (
        f" The rates were: {series(rates)} ({settings['variation']} variation)." if rates else ""
    )
    limits = "".join(
        f" {words} {listing(as_list(settings[key]), 10)}."
        for key, words in (("include", "Every panel held"), ("exclude", "No panel held"))
        if as_list(settings[key])
    )
    return (
        f"The strategy {_named(strategy)} of evoprot {__version__}, with the seed "
        f"{search.seed_}, searched panels of "
        f"{sizes} {units} with a population of {settings['population_size']:,}.{limits} "
        f"It {'maximised' if search.maximize_ else 'minimised'} the fitness "
        f"{_named(settings['fitness'])}, with {series(parts)}.{variation} The stopping rule "
        f"was {_named(settings['stop'])}. The reported panel of "
        f"{counted(len(search.panel_), 'marker')} was chosen from the best that one search "
        f"of all samples found, in {counted(search.n_evaluations_, 'evaluation')} over "
        f"{counted(search.n_generations_, 'generation')} (ended by: {search.stop_reason_}). "
        f"That search saw no held-out result.{_tuning(analysis)}{_model(analysis)}"
    )


def _tuning(analysis: Analysis) -> str:
    """Describe the parameters that evolved, if any did, with a space before the sentence."""
    if not (tuned := tuned_values(search := analysis.search)):
        return ""
    ranges = series([describe(values) for _, values in sorted(search.param_distributions.items())])
    return (
        f" Parameters of the fitness evolved with the panel, within {ranges}, and in the place of "
        f"those above the model has {tuned}."
    )


def _model(analysis: Analysis) -> str:
    """Describe the locked model if its fitness does not, with a space before the sentence."""
    if not isinstance(model := analysis.predictor.model, PlainModel):
        return f" {model.description}".rstrip()
    outcome = analysis.predictor.outcome
    alike = " Each class had the same total weight." if outcome.n_scores > 1 else ""
    return (
        f" The panel's model is a {outcome.plain_model} on the markers' logarithms, or on their "
        f"values where the formula shows none, with a ridge penalty of {RIDGE:g} on the "
        f"standardised slopes.{alike}"
    )


def _estimate(analysis: Analysis) -> str:
    result = analysis.assessment
    steps = "preparation, search and model" if analysis.predictor.steps else "search and model"
    sentences = [
        f"Performance was estimated on {result.folds}. In each fold the {steps} were fitted anew, "
        f"on {result.folds.training_size:,.0f} samples on average, and tested on the others. The "
        "estimate is thus of the procedure: the reported panel itself has not been tested on "
        f"independent samples. {result.metrics.method()}"
    ]
    if getattr(analysis.search, "threshold", None):
        sentences.append(
            f"The cut-off was set on the held-out predictions of {CUTOFF_FOLDS} inner folds, anew "
            "in each outer fold."
        )
    if len(result.baselines):
        sentences.append(f"Baselines on the same folds: {series(list(result.baselines.index))}.")
    if result.p_value is not None:
        within = "" if analysis.data.batches is None else " within each batch"
        sentences.append(
            f"The procedure was repeated on {counted(len(result.null_scores), 'permutation')} of "
            f"the outcomes{within} (p = {result.p_value:.3g})."
        )
    if analysis.control is not None:
        sentences.append(
            "As a negative control, the default search was assessed on the points left out "
            f"as matrix noise ({analysis.control.folds})."
        )
    return " ".join(sentences)


def _named(value: Any) -> str:
    """Name a component with each parameter that has a value, since defaults may change."""
    if isinstance(value, Combination):
        return (" and " if isinstance(value, AllOf) else " or ").join(map(_named, value.rules))
    if not isinstance(value, Component) or isinstance(value, FunctionComponent | DeapStrategy):
        return " ".join(str(value).split())
    given = value.get_params(deep=False).items()
    params = [f"{key} = {_named(param)}" for key, param in given if param is not None]
    return f"{value.name} ({', '.join(params)})" if params else value.name
