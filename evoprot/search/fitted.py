"""A fitted search: its attributes, its predictions, its summary, and how it is pickled."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from ..evolve import records
from ..evolve.population import Finding
from ..evolve.records import hall_of_fame
from ..evolve.state import RunState, scored_from_data, scored_to_data
from ..evolve.tuning import PREFIX, Tuning
from ..formats.codec import PickleCodec
from ..formats.documents import Content
from ..formats.predictor import predictor_data, predictor_from
from ..formats.versions import MODEL
from ..model.formula import formula_of
from ..model.plain import PlainModel
from ..model.predictor import Predictor
from ..plugin.stored import STATE_KEY, PicklesVersionedState
from ..utils.arrays import BoolArray, FloatArray
from ..utils.errors import InputError
from ..utils.wording import cell, counted, printable, short_names

# These keep the summary to one screen.
MOST_ROWS = 20
MOST_STAND_INS = 3
CAUTION = "A search's own score overstates its accuracy: evoprot.assess measures that."

# `_restore` makes these attributes from a model's document, so a pickle leaves them out.
RESTORED_ATTRIBUTES = {
    *("predictor_", "panel_", "model_", "search_score_", "metrics_", "stand_ins_", "evidence_"),
    *("n_features_in_", "feature_names_in_", "mz_", "classes_", "record_", "population_"),
    *("seed_", "stop_reason_", "maximize_", "n_generations_", "n_evaluations_", "n_failed_"),
    *("logbook_", "timings_", "hall_of_fame_", "by_size_", "alternatives_", "pareto_front_"),
    *("hypervolume_", "parameters_"),
}


class FittedSearch(PicklesVersionedState, SelectorMixin, BaseEstimator):
    """The attributes and methods that a search has once it is fitted."""

    predictor_: Predictor
    evidence_: Mapping[str, Any]
    stand_ins_: list[list[tuple[int, float]]]

    def _set_predictor(self, predictor: Predictor, finding: Finding) -> None:
        """Set the attributes that describe the chosen panel and its model."""
        self.predictor_, self.panel_, self.model_ = predictor, predictor.panel, predictor.model
        self.search_score_, self.metrics_ = finding.score, dict(finding.metrics)
        self.parameters_ = dict(finding.parameters)
        features = predictor.features
        self.n_features_in_, self.mz_ = features.count, features.mz
        self.__dict__.pop("feature_names_in_", None)
        if features.names is not None:
            self.feature_names_in_ = np.array(features.names, object)

    def _set_run(self, state: RunState, reason: str, maximize: bool) -> None:
        """Set the attributes that describe the run, which ended for `reason`."""
        self.record_ = replace(state, generator=None, population=None, states={})
        self.population_, self.alternatives_ = state.population, list(state.alternatives)
        self.seed_, self.stop_reason_, self.maximize_ = state.seed, reason, maximize
        self.n_generations_, self.n_evaluations_ = state.generation, state.evaluations
        self.n_failed_ = state.failed
        self.logbook_ = records.logbook(state.history)
        self.timings_ = np.array([row["seconds"] for row in state.history])
        # DEAP ranks a newcomer above its equals, so the best finding is inserted last.
        self.hall_of_fame_ = hall_of_fame(state.hall[::-1], maximize)
        self.by_size_ = dict(state.by_size)
        self.pareto_front_ = list(state.front) or records.pareto_front(state.by_size, maximize)
        self.hypervolume_ = state.history[-1].get("hypervolume")

    @property
    def strategy_(self) -> str:
        """The name of the algorithm that ran."""
        check_is_fitted(self)
        if name := self.record_.strategy:
            return name
        # A model of an earlier release has it only among its settings.
        given = self.get_params(deep=False)["strategy"] or "genetic"
        return str(given["name"] if isinstance(given, Mapping) else getattr(given, "name", given))

    @property
    def best_params_(self) -> dict[str, Any]:
        """The winner's values from `param_distributions`, and any that its genome gave."""
        parameters = readable_parameters(self)
        # A list of objects may not have been saved, or may have been set anew. Its labels remain.
        with suppress(InputError, KeyError):
            return Tuning(self.get_params(deep=False)["param_distributions"]).resolved(parameters)
        return parameters

    def _search_data(self) -> Content:
        """What a model's document says of the search, apart from its settings."""
        kept = ("search_score", "metrics", "parameters", "evidence", "stop_reason", "maximize")
        return {key: getattr(self, f"{key}_") for key in kept} | {
            "stand_ins": [list(offers) for offers in self.stand_ins_],
            "run": self.record_.to_data(),
        }

    def _restore(self, predictor: Predictor, data: Content) -> None:
        """Become fitted again, from a predictor and the result of `_search_data`."""
        finding = Finding(predictor.panel, data["search_score"], data["metrics"])
        finding = replace(finding, parameters=data.get("parameters", {}))
        run = RunState.from_data(data["run"], predictor.features.count)
        self._set_predictor(predictor, finding)
        self._set_run(run, data["stop_reason"], data["maximize"])
        self.stand_ins_, self.evidence_ = data["stand_ins"], data["evidence"]

    def __getstate__(self) -> dict[str, Any]:
        """The parameters as they are, and the fit as the versioned document of a model."""
        if "predictor_" not in vars(self):
            return dict(vars(self))
        document = {
            "version": MODEL.version,
            "predictor": predictor_data(self.predictor_),
            "pipeline": None,
            "search": self._search_data() | {"settings": {}},
        }
        population = scored_to_data(self.population_) if self.population_ else None
        state = {key: value for key, value in vars(self).items() if key not in RESTORED_ATTRIBUTES}
        return state | pickled_fit(document, population)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if stored := self.__dict__.pop(STATE_KEY, None):
            document = PickleCodec(stored["objects"]).decode(MODEL.upgraded(stored["document"]))
            self._restore(predictor_from(document["predictor"]), document["search"])
            if population := stored["population"]:
                self.population_ = scored_from_data(population, self.n_features_in_)

    @property
    def _predictor(self) -> Predictor:
        check_is_fitted(self)
        return self.predictor_

    def predict(self, X: Any) -> Any:
        """Predict the outcome of new samples.

        Parameters
        ----------
        X
            Samples x features. The columns of a DataFrame are found by name or m/z, and only the
            panel's and the covariates are needed.

        Returns
        -------
        ndarray
            For each sample, its class, its number or its risk.
        """
        return self._predictor.predict(X)

    def transform(self, X: Any) -> FloatArray:
        """Select the panel's columns.

        Parameters
        ----------
        X
            Samples x features, as for `predict`.

        Returns
        -------
        ndarray
            Samples x markers.
        """
        return self._predictor.measure(X)

    def _get_support_mask(self) -> BoolArray:
        return np.isin(np.arange(self._predictor.features.count), self.panel_)

    def names_of(self, columns: Any) -> list[str]:
        """Name some columns of the training data.

        Parameters
        ----------
        columns
            Their positions, such as a finding's `panel`.

        Returns
        -------
        list of str
            Their names, or x0, x1 and so on if the training data had none.
        """
        return self._predictor.features.labels(columns)

    @property
    def markers_(self) -> pd.DataFrame:
        """A row for each marker: its column, m/z, what the model says of it, and its stand-ins."""
        predictor = self._predictor
        table: dict[str, Any] = {"column": self.panel_}
        if self.mz_ is not None:
            table["mz"] = self.mz_[self.panel_]
        table |= self.evidence_
        table |= self.model_.describe_markers(predictor.outcome.stratum_names)
        if any(self.stand_ins_):
            table["stand_ins"] = [self.names_of(dict(offers)) for offers in self.stand_ins_]
        return pd.DataFrame(table, index=pd.Index(predictor.markers, name="marker"))

    @property
    def formula_(self) -> str | None:
        """The model as one line of text, or None if it has no such form."""
        return formula_of(self._predictor)

    @property
    def model_table_(self) -> pd.DataFrame:
        """The model's own parts, such as a leader model's clusters. Empty if it has none."""
        return pd.DataFrame(self._predictor.model.describe(self.predictor_.outcome.stratum_names))

    def __str__(self) -> str:
        return _as_text(self) if hasattr(self, "panel_") else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        html = _as_html(self) if hasattr(self, "panel_") else estimator_html_repr(self)
        return {"text/plain": str(self), "text/html": html}


def pickled_fit(document: Content, population: Content | None) -> dict[str, Any]:
    """The entry of a pickled search's state that holds its fit."""
    codec = PickleCodec()
    plain = codec.encode(document)
    return {STATE_KEY: {"document": plain, "objects": codec.objects, "population": population}}


def panel_table(search: FittedSearch) -> pd.DataFrame:
    """`markers_` for reading: the names come first, and positions are left out."""
    features = search.predictor_.features
    table = search.markers_.drop(columns=["column", "mz", "stand_ins"], errors="ignore")
    outcome = search.predictor_.outcome
    has_one_sum = outcome.n_scores == 1 or isinstance(search.model_, PlainModel)
    if outcome.directions and has_one_sum and {"weight", "direction"} <= set(table):
        lower, higher = outcome.directions
        table["direction"] = np.array(["", higher, lower])[np.sign(table["weight"]).astype(int)]
        table = table.rename(columns={"direction": "high value predicts"})
    if any(search.stand_ins_):
        best = (dict(offers[:MOST_STAND_INS]) for offers in search.stand_ins_)
        table["stand-ins"] = [features.readable(columns) for columns in best]
    table.insert(0, "marker" if features.mz is None else "m/z", features.readable(search.panel_))
    return table.reset_index(drop=True)


def unconfirmed(search: FittedSearch) -> str:
    """Return the warning that opens a summary if no marker is confirmed, or else no text."""
    if set(search.evidence_.get("evidence", ())) != {"possible"}:
        return ""
    return (
        "No marker is confirmed. A search of this many features could have found each by chance, "
        "so they are leads at most."
    )


def readable_parameters(search: FittedSearch) -> dict[str, Any]:
    """Return the winner's parameters as plain data, with a formula as text in place of its tree."""
    check_is_fitted(search)
    parameters = dict(search.parameters_)
    if isinstance(parameters.get("formula"), np.ndarray) and (text := search.formula_):
        parameters["formula"] = text
    return parameters


def tuned_values(search: FittedSearch) -> str:
    """Return the winner's values from `param_distributions` as text, which is empty without any."""
    return ", ".join(
        f"{name.removeprefix(PREFIX)} = {format(value, '.4g' if type(value) is float else '')}"
        for name, value in search.parameters_.items()
        if name.startswith(PREFIX)
    )


def _as_text(search: FittedSearch) -> str:
    table = _shown(search).apply(short_names, most=40).to_string(index=False)
    model = search.formula_ or search.model_.description
    lines = unconfirmed(search), _opening(search), table, model, _effort(search), CAUTION
    return "\n".join(filter(None, lines))


def _as_html(search: FittedSearch) -> str:
    table = _shown(search).to_html(index=False, border=0)
    opening = f"{unconfirmed(search)} {_opening(search)}".strip()
    table += f"<p><code>{escape(search.formula_)}</code></p>" if search.formula_ else ""
    table += f"<p>{escape(text)}</p>" if (text := search.model_.description) else ""
    return f"<p>{escape(opening)}</p>{table}<p>{escape(_effort(search))} {CAUTION}</p>"


def _shown(search: FittedSearch) -> pd.DataFrame:
    """The table of a summary. Where it would be cut, the markers of a feature share one row."""
    table = panel_table(search)
    if len(table) > MOST_ROWS and "feature" in table:
        markers = table.groupby("feature", sort=False)[table.columns[0]]
        others = markers.transform("size") - 1
        table[table.columns[0]] += others.map(lambda n: f" and {n:,} more" if n else "")
        table = table.drop_duplicates("feature")
    return table.head(MOST_ROWS).map(cell)


def _opening(search: FittedSearch) -> str:
    size, aim = len(search.panel_), printable(search.predictor_.outcome.describe())
    cut = " (shortened; markers_ has all)" if size > MOST_ROWS else ""
    return f"A panel of {size:,} among {counted(search.n_features_in_, 'feature')}, for {aim}{cut}:"


def _effort(search: FittedSearch) -> str:
    tuned = tuned_values(search)
    return (f"Evolved with it: {tuned}. " if tuned else "") + (
        f"Scored {counted(search.n_evaluations_, 'panel')} in "
        f"{counted(search.n_generations_, 'generation')} of {search.strategy_!r}; "
        f"stopped by {search.stop_reason_!r}."
    )
