"""Performance within subgroups, such as by stage, sex or site."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..data.annotations import notation_of, parse_column
from ..data.dataset import Dataset
from ..data.features import as_list
from ..data.inputs import in_order_of
from ..outcomes.base import Outcome
from ..outcomes.metrics import Estimate, HeldOut
from ..utils.arrays import BoolArray
from ..utils.errors import InputError, unknown
from ..utils.wording import counted

# With fewer subjects, the interval of a share of 50% spans more than half of all that is possible.
FEWEST_SUBJECTS = 12
MOST_VALUES = 10  # A number with more values is cut into thirds.
MOST_GROUPS = 50  # An annotation with more is free text, or an id.
MOST_UNASKED = 10  # Unless they are named, so many annotations are shown, of so many groups each.
NOT_GIVEN = "not given"
NOTHING = {"none", "not applicable", "-", "normal", "healthy", "control"}
METRIC_NAMES = {"auc": "AUC", "c_index": "concordance", "r2": "R²", "rmse": "RMSE"}


def metric_name(metric: str) -> str:
    """Return the key of a `metric`, such as "c_index", in words."""
    return METRIC_NAMES.get(metric, metric.replace("_", " "))


def not_applicable(values: pd.Series, outcome: Outcome) -> BoolArray:
    """Mark the samples of each stratum that an annotation is not for, as controls have no stage.

    Such a stratum has no value at all, or only a word for that, such as "none", which no other has.
    """
    strata, is_lacking = outcome.strata, np.zeros(len(values), bool)
    for stratum in np.unique(strata):
        own = values[is_own := strata == stratum].dropna().unique()
        if len(own) == 1 and not values[~is_own].eq(own[0]).any():
            word, name = str(own[0]).casefold().removesuffix(".0"), outcome.stratum_names[stratum]
            # A 0 may as well be a plate, on which all controls were measured.
            is_stage_0 = word == "0" and bool(re.search("(?i)stage|grade", str(values.name)))
            is_lacking |= is_own & (word in NOTHING or word == name.casefold() or is_stage_0)
        is_lacking |= is_own & (not len(own))
    return is_lacking


def subgroups_of(subgroups: Any, cohort: Cohort, X: Any = None) -> pd.DataFrame:
    """Check the argument `subgroups` of `assess`, and return each sample's groups as categories.

    Names are looked up among what is known of the `cohort`, and in the user's data `X`.
    """
    parts = [cohort.covariates, cohort.annotations]
    if isinstance(X, Dataset):
        parts += [None if X.batches is None else X.batches.rename(X.batches.name or "batch")]
    known = {
        str(name): column
        for part in parts
        if part is not None
        for name, column in pd.DataFrame(part).items()
    }
    if isinstance(subgroups, bool | np.bool_ | None):
        found = {name: _groups(column, cohort) for name, column in known.items() if subgroups}
        usual = [name for name in found if _is_usual(name, known[name], found[name], cohort)]
        return pd.DataFrame({name: found[name] for name in usual[:MOST_UNASKED]}, cohort.ids)
    if isinstance(subgroups, list) and len(subgroups) == len(cohort) > len(set(subgroups)):
        subgroups = pd.Series(subgroups)  # These are the samples' groups, since names would differ.
    if isinstance(subgroups, pd.Series | np.ndarray | pd.Categorical) and subgroups.ndim == 1:
        subgroups = pd.Series(subgroups).rename(getattr(subgroups, "name", None) or "subgroup")
    if isinstance(subgroups, pd.DataFrame | pd.Series | dict):
        columns = dict(_in_order(pd.DataFrame(subgroups), cohort.ids).rename(columns=str).items())
    else:
        table = X.X if isinstance(X, Dataset) else X
        for name in (names := as_list(subgroups)):
            if name not in known and name not in getattr(table, "columns", ()):
                raise unknown("annotation in subgroups= (--subgroup):", str(name), known)
        columns = {name: known[name] if name in known else table[name] for name in names}
    found = {name: _groups(column, cohort) for name, column in columns.items()}
    for name, groups in found.items():
        if (count := len(groups.categories)) > MOST_GROUPS:
            raise InputError(f"{name!r} has {count:,} different values: too many for subgroups.")
    return pd.DataFrame(found, cohort.ids)


def _in_order(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Take the samples' rows by id if the table has ids, and otherwise as they stand."""
    if table.index.equals(ids):
        return table
    if any(map(pd.api.types.is_numeric_dtype, (ids, table.index))):
        return in_order_of(table, ids, "subgroups")
    if len(lost := ids.difference(table.index)) or not table.index.is_unique:
        which = f", but none for {lost[0]!r}" if len(lost) else ""
        raise InputError(f"subgroups must have one row for each sample's id{which}.")
    return table.loc[ids]


def _groups(column: pd.Series, cohort: Cohort) -> pd.Categorical:
    """Name each sample's group. It is missing where the annotation does not apply."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values, order = column.astype(object), list(column.cat.categories)
    elif (values := parse_column(column)).dtype.kind == "f" and values.nunique() > MOST_VALUES:
        values, order = _thirds(values, column)
    else:
        # Numbers keep the spelling that they had, which matters for dates and for True.
        texts = column.astype(str).str.removesuffix(".0").groupby(values.to_numpy()).first()
        texts = texts.str.strip()
        values, order = values.map(texts), sorted(texts, key=_naturally)
    values = values.astype(object).reset_index(drop=True).rename(column.name)
    values = values.fillna(NOT_GIVEN).mask(not_applicable(values, cohort.outcome))
    groups = pd.Categorical(values, list(dict.fromkeys([*order, NOT_GIVEN])))
    return groups.remove_unused_categories()


def _thirds(values: pd.Series, column: pd.Series) -> tuple[pd.Series, list[str]]:
    """Cut the `values` of a `column` into thirds, as far as ties allow, and name their ranges."""
    edges = np.unique(values.quantile([1 / 3, 2 / 3], "lower"))
    thirds = pd.Series(np.searchsorted(edges, values)).mask(values.isna().to_numpy())
    are_dates = notation_of(column).dates is not None

    def shown(row: int) -> str:
        return str(column.iloc[row]) if are_dates else f"{values.iloc[row]:z.5g}"

    ends = values.reset_index(drop=True).groupby(thirds).agg(["idxmin", "idxmax"])
    names = {
        third: " to ".join(dict.fromkeys(map(shown, rows))) for third, *rows in ends.itertuples()
    }
    return thirds.map(names), list(names.values())


def _naturally(name: str) -> list[Any]:
    """A key by which "site 2" comes before "site 10"."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _is_usual(name: str, column: pd.Series, groups: pd.Categorical, cohort: Cohort) -> bool:
    """Whether an annotation is shown unasked: a few groups, or an age, that are not the outcome."""
    count, is_age = len(groups.categories), re.search(r"(?i)(?<![a-z])age(?![a-z])", name)
    if not is_age and parse_column(column).nunique() > min(MOST_UNASKED, cohort.n_subjects / 3):
        return False
    table = pd.crosstab(groups.codes, cohort.outcome.strata) > 0
    return 1 < count <= MOST_UNASKED and not (table.sum(axis=0) == 1).all()


def subgroup_table(groups: pd.DataFrame, outcome: Outcome, held: HeldOut) -> pd.DataFrame:
    """Make the table `by_subgroup` of `held` predictions, for the `groups` of `subgroups_of`."""
    # What was measured on all training rows says nothing of one group's.
    rows, held = {}, replace(held, on_training={})
    for name, column in groups.items():
        codes = column.cat.codes.to_numpy()[held.rows]
        for code in np.unique(codes[codes >= 0]):
            metrics = outcome.metrics(held.take(codes == code))
            for metric, (found, count) in metrics.in_subgroup().items():
                is_small = count < FEWEST_SUBJECTS or bool(np.isnan(found.estimate))
                rows[name, str(column.cat.categories[code]), metric] = count, *found, is_small
    index = pd.MultiIndex.from_tuples(rows, names=["annotation", "group", "metric"])
    return pd.DataFrame(list(rows.values()), index, ["subjects", *Estimate._fields, "too_small"])


def leading_rows(table: pd.DataFrame, wanted: str) -> dict[str, tuple[str, pd.DataFrame]]:
    """For each annotation in `by_subgroup`, choose a metric, and return it with its rows by group.

    It is the `wanted` one, unless more of the groups have another, as when they hold only cases.
    """
    found = {}
    for name, part in table.groupby("annotation", sort=False):
        counts = part.groupby("metric", sort=False).size()
        metric = wanted if counts.get(wanted) == counts.max() else counts.idxmax()
        rows = part.xs(metric, level="metric").droplevel("annotation")
        # A group that lacks an outcome which the metric needs is still shown.
        rows = rows.reindex(part.index.unique("group"))
        subjects, too_small = rows["subjects"].fillna(0).astype(int), rows["too_small"].ne(False)
        found[name] = metric, rows.assign(subjects=subjects, too_small=too_small)
    return found


def subgroup_lines(table: pd.DataFrame, wanted: str) -> list[tuple[str, str]]:
    """Describe `by_subgroup` as (heading, text) lines, with the metric of `leading_rows`."""
    return [
        (
            "Subgroup",
            f"{name} {group}: {metric_name(metric)} "
            + ("unknown" if np.isnan(found[0]) else str(Estimate(*found)))
            + (f"; too small to tell, with {counted(count, 'subject')}" if is_small else ""),
        )
        for name, (metric, rows) in leading_rows(table, wanted).items()
        for group, count, *found, is_small in rows.itertuples()
    ]
