"""The fitness as plugins write it: on a cohort's training data, and with a model to predict."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, update_wrapper
from typing import Any, ClassVar, Self

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.design import (
    Units,
    curved_terms,
    equalised,
    indicators,
    propensity_strata,
    replicate_units,
)
from ..cohort.folds import Split, inner_folds, subject_strata
from ..data.annotations import parse_column
from ..evolve.component import FunctionComponent
from ..evolve.fitness import BaseFitness, PanelContext
from ..evolve.space import SearchSpace
from ..model.covariates import covariate_matrix
from ..model.model import Model
from ..outcomes.base import Outcome
from ..outcomes.classes import Classes
from ..outcomes.kinds import OUTCOMES
from ..plugin.registry import installed
from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only
from ..utils.errors import InputError, listing, unknown

FEWEST_OF_A_STRATUM = 3  # At a low fidelity, a fold still has two to learn from and one to test.


class UnsuitedError(InputError):
    """A fitness is not for this kind of outcome."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training rows as a fitness gets them. All arrays are read-only.

    Attributes
    ----------
    X
        Samples x features, as float32 or float64, in either memory order.
    y
        Each sample's class, numbered from 0 in the order of `classes`; or its number; or a record
        with the fields `event` and `time`.
    groups
        The number of each sample's subject, if known. Keep each on one side of any fold.
    seed
        The seed of the run.
    classes, names
        The labels of the classes, and those of the columns if X had any.
    include
        The columns that every panel holds.
    coded_as
        The outcome that `y` belongs to, unless it is classes.
    batches, covariates
        The number of each sample's batch, and samples x centred terms. They are None if the study
        has none, or if the fitness does not set `uses_design`.
    is_complete
        Which samples have a value for every covariate. A gap in `covariates` is the mean.
    fidelity
        The share of the full effort that a strategy asks for. See `Fitness.uses_fidelity`.
    """

    X: FloatArray
    y: IntArray
    groups: IntArray | None = None
    seed: int = 0
    classes: tuple[Any, ...] = ()
    names: Sequence[str] | None = None
    include: tuple[int, ...] = ()
    coded_as: Outcome | None = None
    batches: IntArray | None = None
    covariates: FloatArray | None = None
    is_complete: BoolArray | None = None
    fidelity: float = 1.0

    @classmethod
    def of(cls, cohort: Cohort, seed: int = 0) -> Self:
        """Return the training data of a whole `cohort`, for a run with this `seed`."""
        outcome, names = cohort.outcome, cohort.features.names
        labels = tuple(getattr(outcome, "labels", ()))
        coded_as = None if labels else outcome
        data = cls(cohort.values, outcome.y, cohort.groups, seed, labels, names, (), coded_as)
        if cohort.covariates is not None:
            is_known = np.array(
                [parse_column(column).notna() for _, column in cohort.covariates.items()]
            )
            is_complete = np.asarray(is_known[is_known.any(axis=1)].all(axis=0))
            data = replace(data, covariates=covariate_matrix(cohort), is_complete=is_complete)
        return replace(data, batches=cohort.batches)

    @cached_property
    def outcome(self) -> Outcome:
        if self.coded_as is not None:
            return replace(self.coded_as, y=self.y)
        return Classes(self.y, np.array(self.classes or range(self.n_classes)))

    @cached_property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @cached_property
    def units(self) -> Units:
        """The sets of rows that are replicates of one measurement, and so count once."""
        return replicate_units(self.X, self.y, self.groups)

    def design_terms(self, units: Units) -> FloatArray:
        """Return units x terms: the covariates, and each unit's share in each batch."""
        terms: list[FloatArray] = [np.empty((len(units), 0))]
        if self.covariates is not None:
            terms.append(units.means(self.covariates.T).T)
        if self.batches is not None:
            terms.append(units.means(indicators(self.batches).T).T)
        return np.hstack(terms)

    def without_design(self) -> Self:
        """Return the data with nothing left in X that goes with the batches or the covariates."""
        if self.batches is None and self.covariates is None:
            return self
        outcome = self.outcome
        strata = np.zeros(len(self.y), np.intp) if self.batches is None else self.batches
        if self.covariates is not None:
            strata = propensity_strata(strata, curved_terms(self.covariates), outcome.targets())
            outcome = outcome.residualize(self.covariates, self.units.weights)
        X = read_only(equalised(self.X, strata, self.rng()))
        coded_as = self.coded_as and outcome
        return replace(self, X=X, y=outcome.y, coded_as=coded_as, batches=None, covariates=None)

    def redrawn(self, repeat: int, fidelity: float = 1.0, keeps_rows: bool = False) -> Self:
        """Return the data with another seed, and so other folds, and with fewer subjects if asked.

        Parameters
        ----------
        repeat
            The number of the new seed. With 0 it stays as it is.
        fidelity
            The share of each stratum's subjects to keep, which is rounded up.
        keeps_rows
            Whether to keep them all, for a fitness that saves effort in its own way.
        """
        seed = int(np.random.default_rng([self.seed, 6, repeat]).integers(2**32))
        data = replace(self, seed=seed if repeat else self.seed, fidelity=fidelity)
        if fidelity == 1 or keeps_rows:
            return data
        subjects = np.arange(len(self.y)) if self.groups is None else _numbered(self.groups)
        kinds, rng = subject_strata(self.outcome.strata, subjects), data.rng()
        members = [rng.permutation(np.flatnonzero(kinds == kind)) for kind in np.unique(kinds)]
        kept = [own[: max(math.ceil(fidelity * len(own)), FEWEST_OF_A_STRATUM)] for own in members]
        rows = np.flatnonzero(np.isin(subjects, np.concatenate(kept)))
        parts: dict[str, Any] = {}
        for name in ("X", "y", "groups", "batches", "covariates", "is_complete"):
            if (values := getattr(self, name)) is not None:
                is_numbering = name in ("groups", "batches")
                parts[name] = read_only(_numbered(values[rows]) if is_numbering else values[rows])
        return replace(data, **parts, coded_as=self.coded_as and self.coded_as.take(rows))

    def rng(self) -> np.random.Generator:
        """A generator for what is drawn once a run, such as folds. Each call starts it anew."""
        return np.random.default_rng([self.seed, 1])

    def folds(self, most: int) -> list[Split]:
        """Return up to `most` stratified (train, test) pairs that keep each subject whole."""
        return inner_folds(self.outcome, self.groups, most, self.rng())


def _numbered(values: IntArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]


class Fitness(BaseFitness):
    """Scores a panel of features. Implement `score`, or `score_all` for speed.

    A NaN or infinite score counts as failed, and ranks last. A subclass describes itself by these
    class attributes.

    Attributes
    ----------
    maximize
        Whether a higher score is better.
    metrics
        The names that are reported beside the score. A metric is a number, or an array of a fixed
        length, such as `errors` with one for each sample.
    default_proposal
        The name of the proposal that a search uses with it, unless it sets one.
    outcomes
        The outcomes that it suits, of "classes", "number" and "survival".
    allows_missing
        Whether X may hold NaN.
    uses_design
        Whether it allows for `data.batches` and `data.covariates` itself. Otherwise it gets values
        in which nothing goes with them.
    prepare_reads
        The parameters that its `prepare` depends on, or None for all. When only others evolve by
        `param_distributions`, `prepare` need not run again for each value.
    uses_fidelity
        Whether it saves effort by itself where `data.fidelity` is below 1, as by training for fewer
        epochs. Otherwise it then gets that share of the subjects.
    model_needs_prepared
        Whether `model` reads `context.prepared`.
    needs_raw
        Whether spectra must not be preprocessed by default.
    poor_score
        Whether its model cannot do well on scikit-learn's tiny test problems.
    """

    outcomes: ClassVar[tuple[str, ...]] = ("classes",)
    allows_missing: ClassVar[bool] = False
    model_needs_prepared: ClassVar[bool] = False
    needs_raw: ClassVar[bool] = False
    poor_score: ClassVar[bool] = False
    uses_design: ClassVar[bool] = False

    def suited_to(self, outcome: type[Outcome]) -> "Fitness":
        """Itself, or a copy with the defaults for this kind of outcome, or an error."""
        if outcome.kind not in self.outcomes:
            entries = installed().entries(self.kind)
            others = [entry.name for entry in entries if outcome.kind in entry.cls.outcomes]
            raise UnsuitedError(
                f"The {self.label} is not for {outcome.noun}. These are: {listing(others, 20)}."
            )
        return self

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> Model:
        """Fit the model that predicts from a panel. By default it is that of the default fitness.

        Parameters
        ----------
        X, y
            The training samples' values of the panel's markers, and their outcomes.
        context
            The panel and its data. Models are also built outside a run, so it has `prepared` only
            if the fitness sets `model_needs_prepared`.

        Returns
        -------
        An `evoprot.Model`.
        """
        return Fitness.resolve(context.data.outcome.default_fitness).model(X, y, context)

    def evidence(self, panel: IntArray, prepared: Any, space: SearchSpace) -> Mapping[str, Any]:
        """Add columns to the table of markers, beside the q-values that every search has.

        Parameters
        ----------
        panel, prepared, space
            The reported panel's columns, the result of `prepare`, and the limits on a panel.

        Returns
        -------
        By each column's name, a value for each marker. By default there are none.
        """
        return {}

    def stand_ins(
        self, panel: IntArray, prepared: Any, space: SearchSpace
    ) -> list[list[tuple[int, float]]]:
        """Name the features that could replace each marker.

        Parameters
        ----------
        panel, prepared, space
            The reported panel's columns, the result of `prepare`, and the limits on a panel.

        Returns
        -------
        For each marker, a list of `(column, loss of score)`. By default the lists are empty.
        """
        return [[] for _ in panel]

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Fitness":
        return FunctionFitness(function)


class FunctionFitness(FunctionComponent, Fitness):
    """`f(X, y)`, or `f(X, y, context)`: a third argument that is required, or has that name."""

    outcomes = tuple(OUTCOMES)

    def __post_init__(self) -> None:
        third: list[inspect.Parameter] = []
        with suppress(ValueError):  # a compiled function may have no signature
            third = list(inspect.signature(self.function).parameters.values())[2:3]
        asks = any(
            argument.name == "context"
            or (
                argument.kind is argument.POSITIONAL_OR_KEYWORD
                and argument.default is argument.empty
            )
            for argument in third
        )
        self.called_with = ("X", "y", "context") if asks else ("X", "y")  # type: ignore[misc]
        super().__post_init__()

    def replace(self, **params: Any) -> Self:
        """Make a copy. The function's own arguments that have defaults count as parameters."""
        function = params.pop("function", self.function)
        if params:
            arguments = inspect.signature(function).parameters.values()
            optional = [own.name for own in arguments if own.default is not own.empty]
            for key in params.keys() - set(optional):
                raise unknown(f"argument with a default in the {self.label}:", key, optional)
            function = update_wrapper(partial(function, **params), function)
        return super().replace(function=function)

    def score(self, X: FloatArray, y: IntArray, context: PanelContext) -> Any:
        return self.function(*(X, y, context)[: len(self.called_with)])
