"""What a search runs on: the data, the limits on a panel, and any derived features."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..cohort.cohort import Cohort
from ..data.features import Features
from ..evolve.component import blaming
from ..evolve.encoding import Encoding
from ..evolve.fitness import PanelContext
from ..evolve.population import Finding
from ..evolve.space import Panels, SearchSpace, join_genomes
from ..evolve.state import RunState
from ..evolve.tuning import Tuning
from ..model.model import DerivedModel, Model, by_marker, derive_features
from ..model.predictor import Predictor
from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import EvoprotError, InputError, listing
from ..utils.process_state import seeded_globals
from .evidence import q_values
from .fitness import Fitness, TrainingData
from .interactions import evidence_columns
from .spaces import counted_space, derived_space, derived_start


@dataclass(frozen=True, eq=False)
class Problem:
    """The data and the limits of one search.

    If the encoding derives features, such as ratios, `with_derived_features` gives a problem whose
    `data`, `space` and `starts` are in terms of those, and whose `measured` is the problem that it
    was made from. `cohort` always has the columns of X.
    """

    cohort: Cohort
    encoding: Encoding
    fitness: Fitness
    data: TrainingData
    space: SearchSpace
    starts: list[IntArray]
    tuning: Tuning
    measured: "Problem | None" = None

    def tuned(self, parameters: Mapping[str, Any]) -> Self:
        """The problem whose fitness has a finding's values from `param_distributions`."""
        if not self.tuning:
            return self
        tuned = replace(self, fitness=self.tuning.applied(self.fitness, parameters))
        if "prepared" in vars(self) and not any(self.tuning.read_by_prepare(self.fitness)):
            vars(tuned)["prepared"] = self.prepared
        return tuned

    def _sources(self, space: SearchSpace, names: dict[Any, str] | None = None) -> IntArray | None:
        """Ask the encoding which features it derives from the columns that a space allows.

        Rows are padded with -1. Any names that it gives go into `names`, under their columns.
        """
        with blaming(self.encoding):
            if (offered := self.encoding.sources(space, self.data)) is None:
                return None
            sources = source_table(offered)
            if names is not None and isinstance(offered, Mapping):
                names |= {tuple(row): str(name) for name, row in reversed(list(offered.items()))}
            sources = sources[(space.allowed[sources] | (sources < 0)).all(axis=1)]
        if not sources.size:
            raise InputError(f"The {self.encoding.label} can make nothing of the allowed columns.")
        return np.asarray(sources)

    def with_derived_features(self, extra: Sequence[IntArray] = ()) -> Self:
        """Replace the columns by the encoding's features, followed by those in `extra`."""
        given: dict[Any, str] = {}
        if (sources := self._sources(self.space, given)) is None:
            return self
        space_of = counted_space if self.encoding.counts_features else derived_space
        features, space = self.cohort.features, space_of(self.space, sources, self.encoding)
        assert space.sources is not None
        sources = join_genomes([space.sources, *extra])
        labels, name = features.readable(range(features.count)), self.encoding.feature_name
        rows = (tuple(column for column in row if column >= 0) for row in sources.tolist())
        names = [given.get(row) or name([labels[column] for column in row]) for row in rows]
        X = read_only(derive_features(self.encoding, self.data.X, sources))
        if np.isinf(X).any() or (not self.fitness.allows_missing and np.isnan(X).any()):
            faulty = [names[column] for column in np.flatnonzero(~np.isfinite(X).all(axis=0))]
            raise InputError(
                f"The {self.encoding.label} derives values that the {self.fitness.label} cannot "
                f"take, in {listing(faulty)}."
            )
        starts = [derived_start(panel, space, self.encoding) for panel in self.starts]
        mz = Features(len(names), tuple(names)).mz
        return replace(
            self,
            data=replace(self.data, X=X, names=names, include=space.include),
            space=replace(space, n_features=len(sources), names=names, mz=mz, sources=sources),
            starts=starts,
            measured=self,
        )

    @cached_property
    def prepared(self) -> Any:
        """The result of the fitness's `prepare`."""
        with blaming(self.fitness):
            return self.fitness.prepare(self.data)

    def adjusted_for_design(self) -> Self:
        """Remove batch and covariate effects from the data, unless the fitness models them."""
        data = self.data if self.fitness.uses_design else self.data.without_design()
        return self if data is self.data else replace(self, data=data)

    def describe_panel(self, panel: IntArray, space: SearchSpace) -> tuple[Any, dict[str, Any]]:
        """Return the fitness's stand-ins for the markers, and its columns for their table."""
        with blaming(self.fitness):
            columns = dict(self.fitness.evidence(panel, self.prepared, space))
            if space.sources is None:
                return self.fitness.stand_ins(panel, self.prepared, space), columns
        return [[] for _ in space.columns_of(panel)], columns

    @property  # Were it cached, a problem would hold itself, and its memory would outlive the fit.
    def tested(self) -> "Problem":
        """The problem whose features are tested for evidence.

        Features that an encoding picked for going with the outcome would be confirmed even in pure
        noise. So the measured columns are tested in their place.
        """
        return self.measured if self.measured and self.measured._derives_by_outcome else self

    @cached_property
    def _derives_by_outcome(self) -> bool:
        """Whether the encoding offers other features once the values are dealt to other samples."""
        X = read_only(self.data.X[self.data.rng().permutation(len(self.data.X))])
        try:
            offered: Any = replace(self, data=replace(self.data, X=X))._sources(self.space)
        except EvoprotError:  # A filter may pass nothing at all.
            return True
        return not np.array_equal(offered, self._sources(self.space))  # type: ignore[arg-type]

    @cached_property
    def q_values(self) -> FloatArray:
        """The q-value of each feature, among all that the search could choose."""
        found = np.ones(self.space.n_features)
        found[self.space.candidates] = q_values(self.data, self.space.candidates)
        return found

    def _evidence_columns(self, panel: IntArray) -> dict[str, Any]:
        return evidence_columns(self.data, panel, self.q_values[panel], len(self.space.candidates))

    def evidence(self, panel: IntArray, from_fitness: Mapping[str, Any]) -> dict[str, Any]:
        """Return the columns of the table of markers that do not come from the model."""
        if (space := self.space).sources is None:
            return self._evidence_columns(panel) | dict(from_fitness)
        for_markers = partial(by_marker, sources=space.sources[panel])
        if self.tested is self:
            tests = for_markers(self._evidence_columns(panel))
        else:
            tests = self.tested._evidence_columns(space.columns_of(panel))
        names = for_markers({"feature": np.array(space.names, object)[panel]})
        columns = names | tests | for_markers(from_fitness)
        columns.pop("fold_change", None)  # That of a log ratio, say, would mean nothing.
        return columns

    def unscored_finding(self, columns: IntArray, best: Mapping[str, Any]) -> Finding:
        """Make a finding of any columns, with all that the encoding derives from them.

        It takes the values for `param_distributions` from the parameters `best`.
        """
        others = tuple(np.setdiff1d(np.arange(self.space.n_features), columns).tolist())
        alone = replace(self.space, min_size=1, max_size=len(columns), include=(), exclude=others)
        sources = self._sources(alone)
        parameters = {name: best[name] for name in self.tuning.choices}
        if self.encoding.has_parameters:
            with blaming(self.encoding):
                panel = columns if sources is None else np.arange(len(sources))
                parameters |= self.encoding.parameters(
                    np.asarray(self.encoding.encode(panel, self.space))
                )
        return Finding(columns, np.nan, sources=sources, parameters=parameters)

    def finding_in_columns(self, finding: Finding) -> Finding:
        """Translate a finding from derived features to the columns of X."""
        if (sources := self.space.sources) is None:
            return finding
        columns = self.space.columns_of(finding.panel)
        return replace(finding, panel=columns, sources=sources[finding.panel])

    def state_in_columns(self, state: RunState) -> RunState:
        """Translate every panel of a run from derived features to the columns of X."""
        if self.space.sources is None or (population := state.population) is None:
            return state
        sign = 1 if self.fitness.maximize else -1
        worst_first = sorted(state.by_size.values(), key=lambda found: sign * found.score)
        by_size = {len(found.panel): found for found in map(self.finding_in_columns, worst_first)}
        panels = Panels.of([self.space.columns_of(panel) for panel in population.panels])
        panels = replace(panels, parameters=population.panels.parameters)
        return replace(
            state,
            hall=tuple(map(self.finding_in_columns, state.hall)),
            alternatives=tuple(map(self.finding_in_columns, state.alternatives)),
            front=tuple(map(self.finding_in_columns, state.front)),
            by_size=dict(sorted(by_size.items())),
            population=replace(population, panels=panels, sizes=panels.sizes),
        )

    def _predictors(
        self, panels: Iterable[IntArray], findings: Sequence[Finding]
    ) -> list[Predictor]:
        fitness, data, cohort = self.fitness, self.data, self.cohort
        outcome, predictors = cohort.outcome.take(np.empty(0, np.intp)), []
        with blaming(fitness):
            for panel, finding in zip(panels, findings, strict=True):
                tuned = self.tuned(finding.parameters)
                parameters = self.tuning.resolved(finding.parameters)
                prepared = tuned.prepared if fitness.model_needs_prepared else None
                model = tuned._model(PanelContext(panel, data, prepared, parameters))
                columns = self.space.columns_of(panel).astype(np.intp)
                predictors.append(
                    Predictor(cohort.features, columns, model, outcome, fitness.allows_missing)
                )
        return predictors

    def predictors_for(self, findings: Sequence[Finding]) -> list[Predictor]:
        """Fit a model to each finding. The findings and this problem are in the columns of X."""
        if not (tables := [found.sources for found in findings if found.sources is not None]):
            return self._predictors([np.sort(found.panel) for found in findings], findings)
        problem, sizes = self.with_derived_features(extra=tables), np.cumsum(list(map(len, tables)))
        added = np.arange(-sizes[-1], 0, dtype=np.int32) + problem.space.n_features
        return problem._predictors(np.split(added, sizes[:-1]), findings)

    def _model(self, context: PanelContext) -> Model:
        data, panel, space = self.data, context.panel, self.space
        with seeded_globals(context.seed):
            model = self.fitness.model(data.X[:, panel], data.y, context)
        if not isinstance(model, Model):
            raise TypeError(f"`model` must return an evoprot.Model, not a {type(model).__name__}")
        if space.sources is None or space.names is None:
            return model
        sources = space.sources[panel]
        positions = np.where(sources < 0, -1, np.searchsorted(space.columns_of(panel), sources))
        positions = positions[:, (sources >= 0).any(axis=0)]
        return DerivedModel(
            self.encoding, positions, [space.names[feature] for feature in panel], model
        )


def source_table(offered: Any) -> IntArray:
    """Turn what an encoding's `sources` returned into a row for each feature, padded with -1."""
    rows = list(offered.values()) if isinstance(offered, Mapping) else offered
    if not isinstance(rows, np.ndarray) or rows.dtype == object:
        table = (panels := Panels.of(rows)).columns
        is_sound = panels.sizes.all() and np.count_nonzero(table >= 0) == panels.sizes.sum()
    else:
        table, is_sound = rows, rows.ndim == 2 and rows.dtype.kind in "iu" and (rows >= 0).all()
    if not is_sound:
        raise ValueError("`sources` must give a list of one or more columns for each feature")
    return table.astype(np.int32)
