"""What a search is run on: the columns of X, or the features that its encoding derives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..cohort.cohort import Cohort
from ..evolve.component import blaming
from ..evolve.encoding import Encoding
from ..evolve.fitness import PanelContext
from ..evolve.population import Finding
from ..evolve.space import Panels, SearchSpace
from ..evolve.state import RunState
from ..model.model import DerivedModel, Model, by_marker, derive_features
from ..model.predictor import Predictor
from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError, listing
from ..utils.process_state import seeded_globals
from .evidence import evidence_columns, q_values
from .fitness import Fitness, TrainingData
from .limits import derived_space


@dataclass(frozen=True, eq=False)
class Problem:
    """`data`, `space` and `starts` are in terms of the derived features, if there are any."""

    cohort: Cohort
    encoding: Encoding
    fitness: Fitness
    data: TrainingData
    space: SearchSpace
    starts: list[IntArray]

    def sources_in(self, space: SearchSpace) -> IntArray | None:
        """The features that the encoding derives from the columns that a space allows."""
        with blaming(self.encoding):
            if (offered := self.encoding.sources(space, self.data)) is None:
                return None
            sources = np.asarray(offered)
            if sources.ndim != 2 or sources.dtype.kind not in "iu" or (sources < 0).any():
                raise ValueError("`sources` must give a row of as many columns for each feature")
            sources = sources[space.allowed[sources].all(axis=1)].astype(np.int32)
        if not sources.size:
            raise InputError(f"The {self.encoding.label} can make nothing of the allowed columns.")
        return np.asarray(sources)

    def posed(self, also: Sequence[IntArray] = ()) -> Self:
        """With the encoding's features in place of the columns, and after them those in `also`."""
        if (sources := self.sources_in(self.space)) is None:
            return self
        features, space = self.cohort.features, derived_space(self.space, sources, self.encoding)
        assert space.sources is not None
        sources = np.concatenate([space.sources, *also])
        labels = np.array(features.readable(range(features.count)), object)
        names = list(map(self.encoding.feature_name, labels[sources].tolist()))
        X = read_only(derive_features(self.encoding, self.data.X, sources))
        if np.isinf(X).any() or (not self.fitness.allows_missing and np.isnan(X).any()):
            faulty = [names[one] for one in np.flatnonzero(~np.isfinite(X).all(axis=0))]
            raise InputError(
                f"The {self.encoding.label} derives values that the {self.fitness.label} cannot "
                f"take, in {listing(faulty)}."
            )
        starts: Any = [np.flatnonzero(np.isin(sources, one).all(axis=1)) for one in self.starts]
        if not all(map(len, starts)):
            raise InputError(
                f"The {self.encoding.label} derives nothing from one of initial_panels."
            )
        return replace(
            self,
            data=replace(self.data, X=X, names=names, include=space.include),
            space=replace(space, n_features=len(sources), names=names, sources=sources),
            starts=starts,
        )

    @cached_property
    def prepared(self) -> Any:
        with blaming(self.fitness):
            return self.fitness.prepare(self.data)

    def guided(self) -> SearchSpace:
        """The space with the fitness's proposal."""
        with blaming(self.fitness):
            return replace(self.space, proposal=self.fitness.proposal(self.prepared))

    def as_searched(self) -> Self:
        """With the data that the fitness scores panels on."""
        data = self.data if self.fitness.uses_design else self.data.without_design()
        return self if data is self.data else replace(self, data=data)

    def remarks(self, panel: IntArray, space: SearchSpace) -> tuple[Any, dict[str, Any]]:
        """The fitness's stand-ins, and its columns for the table of markers."""
        with blaming(self.fitness):
            columns = dict(self.fitness.evidence(panel, self.prepared, space))
            if space.sources is None:
                return self.fitness.stand_ins(panel, self.prepared, space), columns
        return [[] for _ in space.columns_of(panel)], columns

    @cached_property
    def q_values(self) -> FloatArray:
        """For each feature, its evidence among all that the search could choose."""
        found = np.ones(self.space.n_features)
        found[self.space.candidates] = q_values(self.data, self.space.candidates)
        return found

    def evidence(self, panel: IntArray, remarks: Mapping[str, Any]) -> dict[str, Any]:
        """The columns of the table of markers that do not come from the model."""
        columns, space = evidence_columns(self.q_values[panel]) | dict(remarks), self.space
        if space.sources is None:
            return columns
        columns.pop("fold_change", None)  # Of a log ratio, say, it would mean nothing.
        names = np.array(space.names, object)[panel]
        return by_marker({"feature": names, **columns}, space.sources[panel])

    def unscored(self, columns: IntArray) -> Finding:
        """Any columns as a finding, with all that the encoding derives from them."""
        count = self.space.n_features
        others = tuple(np.setdiff1d(np.arange(count), columns).tolist())
        alone = SearchSpace(
            count, 1, len(columns), exclude=others, names=self.space.names, mz=self.space.mz
        )
        return Finding(columns, np.nan, sources=self.sources_in(alone))

    def measured(self, finding: Finding) -> Finding:
        """A finding in terms of the columns of X."""
        if (sources := self.space.sources) is None:
            return finding
        columns = self.space.columns_of(finding.panel)
        return replace(finding, panel=columns, sources=sources[finding.panel])

    def measured_state(self, state: RunState) -> RunState:
        if self.space.sources is None or (population := state.population) is None:
            return state
        sign = 1 if self.fitness.maximize else -1
        worst_first = sorted(state.by_size.values(), key=lambda one: sign * one.score)
        by_size = {len(one.panel): one for one in map(self.measured, worst_first)}
        panels = Panels.of([self.space.columns_of(panel) for panel in population.panels])
        return replace(
            state,
            hall=tuple(map(self.measured, state.hall)),
            alternatives=tuple(map(self.measured, state.alternatives)),
            front=tuple(map(self.measured, state.front)),
            by_size=dict(sorted(by_size.items())),
            population=replace(population, panels=panels, sizes=panels.sizes),
        )

    def predictors(self, panels: Iterable[IntArray]) -> list[Predictor]:
        fitness, data, cohort = self.fitness, self.data, self.cohort
        outcome, predictors = cohort.outcome.take(np.empty(0, np.intp)), []
        prepared = self.prepared if fitness.model_needs_prepared else None
        with blaming(fitness):
            for panel in panels:
                model = self._model(PanelContext(panel, data, prepared))
                columns = self.space.columns_of(panel).astype(np.intp)
                predictors.append(
                    Predictor(cohort.features, columns, model, outcome, fitness.allows_missing)
                )
        return predictors

    def predictors_for(self, findings: Sequence[Finding]) -> list[Predictor]:
        """From findings in terms of the columns of X, for a problem that is not yet `posed`."""
        if not (tables := [one.sources for one in findings if one.sources is not None]):
            return self.predictors(np.sort(one.panel) for one in findings)
        posed, sizes = self.posed(also=tables), np.cumsum(list(map(len, tables)))
        added = np.arange(-sizes[-1], 0, dtype=np.int32) + posed.space.n_features
        return posed.predictors(np.split(added, sizes[:-1]))

    def _model(self, context: PanelContext) -> Model:
        data, panel, space = self.data, context.panel, self.space
        with seeded_globals(context.seed):
            model = self.fitness.model(data.X[:, panel], data.y, context)
        if not isinstance(model, Model):
            raise TypeError(f"`model` must return an evoprot.Model, not a {type(model).__name__}")
        if space.sources is None or space.names is None:
            return model
        positions = np.searchsorted(space.columns_of(panel), space.sources[panel])
        return DerivedModel(self.encoding, positions, [space.names[one] for one in panel], model)
