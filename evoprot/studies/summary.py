"""Sums up a study: a table with a row for each variant, and the verdict in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..evaluation.stability import nogueira
from ..utils.errors import listing
from ..utils.wording import printable
from .convergence import LOGGED_RATES
from .fronts import FRONT_MEASURES, HYPERVOLUME, IGD
from .hypotheses import BOUNDED_ERRORS, SCORE, SPEED, FoldSizes, Hypotheses
from .problems import RECOVERY_COLUMNS
from .statistics import corrected_t

# For each measure but the held-out error, this has the heading and what the better variant does.
WORDS = {
    "size": ("Panel size", "chooses smaller panels than"),
    SCORE: ("Search", "finds better scores than"),
    SPEED: ("Speed", "reaches the target in fewer evaluations than"),
    HYPERVOLUME: ("Hypervolume", "finds fronts of a larger hypervolume than"),
    IGD: ("IGD", "finds fronts nearer to the best known one than"),
}
FAILED, DESIGN = "Failed", "Design"
# These limits keep the verdict of a large grid to a few lines. The table of tests has the rest.
MAX_NAMES, MAX_SENTENCES = 12, 3


def summary_table(trials: pd.DataFrame, error: str, sizes: FoldSizes) -> pd.DataFrame:
    """Return a row for each variant, or with several data sets for each data set and variant."""
    rows, max_error = {}, 1 if error in BOUNDED_ERRORS else np.inf
    for (dataset, variant), part in trials.groupby(["dataset", "variant"], sort=False):
        done, (n_train, n_test) = part[part.failure.isna()], sizes[dataset]
        by_split = done.groupby("split")[error].mean().dropna().to_numpy()
        held_out = corrected_t(by_split, n_test / n_train, 1 / n_test)
        panels, to_target = done.panel.dropna().tolist(), done.evaluations_to_target.dropna()
        rows[dataset, variant] = {
            error: held_out.difference,
            "low": np.clip(held_out.low, 0, max_error),
            "high": np.clip(held_out.high, 0, max_error),
            "size": done["size"].mean(),
            **done.filter(RECOVERY_COLUMNS).mean(),
            "stability": nogueira(panels, done.n_features.max()) if panels else np.nan,
            "fitness": part.fitness.iloc[0],
            "search_score": done.search_score.mean(),
            "evaluations": done.evaluations.mean(),
            "evaluations_to_target": to_target.median(),
            "reached_target": np.isfinite(to_target).mean(),
            "expected_evaluations": _expected_running_time(to_target, done.evaluations),
            **done.filter([*FRONT_MEASURES, *LOGGED_RATES]).mean(),
            # The first trial of a process may also start the libraries that a variant uses.
            "seconds": done.seconds.median(),
            "trials": len(done),
            "failed": len(part) - len(done),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["dataset", "variant"])
    return table.droplevel("dataset") if len(sizes) == 1 else table


def _expected_running_time(to_target: pd.Series, spent: pd.Series) -> float:
    """Divide the evaluations of all runs, up to the target, by the runs that reached it."""
    if not (successes := np.isfinite(to_target).sum()):
        return np.inf if len(to_target) else np.nan
    return float(np.minimum(to_target, spent[to_target.index]).sum() / successes)


def winner(tests: pd.DataFrame) -> str | None:
    """Return the variant that is significantly better than every other one, if there is one."""
    rivals = len({*tests["first"], *tests["second"]}) - 1
    return next(
        (str(name) for name, wins in tests.better.value_counts().items() if wins == rivals), None
    )


def findings(
    tests: pd.DataFrame, hypotheses: Hypotheses, best_predictor: str | None
) -> Iterator[tuple[str, str]]:
    """Yield a heading and a text for each measure and fitness."""
    if tests.empty:
        yield "", "There is no pair of variants to compare."
    for (measure, fitness), rows in tests.groupby(["measure", "fitness"], sort=False, dropna=False):
        heading, verb = WORDS.get(measure, ("Prediction", "predicts better than"))
        is_main = measure in hypotheses.main
        is_floor = rows["second"].isin(hypotheses.random_searches.values()) & pd.notna(fitness)
        part, sentences = rows[~is_floor], []
        if best := best_predictor if measure == hypotheses.error else winner(part):
            others = "every other variant" if len(part) > 1 else _names(_beaten(part, best))
            sentences += [f"{best!r} {verb} {others}."]
        elif len(part):
            sentences += ["The evidence names no winner."] if is_main else []
            sentences += _partial_wins(part, verb)
        if is_main:
            sentences += _equivalences(part, hypotheses.margin_in_words(measure))
        if measure == hypotheses.error and not best and part.better.isna().all():
            sentences += _widest_gap(part, measure)
        if measure == SCORE or (is_main and measure == HYPERVOLUME):
            sentences += _against_random_search(rows[is_floor])
        if sentences:
            yield heading + ("" if pd.isna(fitness) else f" ({fitness})"), " ".join(sentences)


def failure_findings(trials: pd.DataFrame) -> Iterator[tuple[str, str]]:
    for name, part in trials.groupby("variant", sort=False):
        if len(messages := part.failure.dropna()):
            first = printable(" ".join(messages.iloc[0].split()))
            yield FAILED, f"{len(messages)} of {len(part)} trials of {name!r}, with {first:.300}"


def _names(names: list[str]) -> str:
    return listing(names, MAX_NAMES)


def _beaten(tests: pd.DataFrame, name: str) -> list[str]:
    won = tests[tests.better == name]
    return list(won["first"].where(won["first"] != name, won["second"]))


def _partial_wins(tests: pd.DataFrame, verb: str) -> Iterator[str]:
    """Say which variants beat which, where none beats all the others."""
    winners_over: dict[tuple[str, ...], list[str]] = {}
    for name in tests.better.value_counts().index:
        winners_over.setdefault(tuple(_beaten(tests, name)), []).append(name)
    for beaten, names in list(winners_over.items())[:MAX_SENTENCES]:
        each = "Each of " if len(names) > 1 else ""
        yield f"{each}{_names(names)} {verb} {_names(list(beaten))}."
    if len(winners_over) > MAX_SENTENCES:
        yield "The table of tests has more."


def _equivalences(tests: pd.DataFrame, margin: str) -> Iterator[str]:
    groups = list(tests[tests.equal].groupby("first", sort=False)["second"])
    for name, others in groups[:MAX_SENTENCES]:
        yield f"{name!r} is practically equal to {_names(list(others))} (within {margin})."


def _widest_gap(tests: pd.DataFrame, error: str) -> Iterator[str]:
    if (tests := tests[tests.pairs > 1]).empty:
        return
    row = tests.loc[tests.difference.abs().idxmax()]
    if not row.difference:
        yield "The mean errors are equal."
        return
    sign, names = (1, ["second", "first"]) if row.difference > 0 else (-1, ["first", "second"])
    low, gap, high = sorted(100 * sign * row[end] + 0 for end in ("low", "difference", "high"))
    caveat = ", before correction" if low > 0 else ""
    yield (
        f"The widest gap in {error.replace('_', ' ')} is {gap:.1f} points, for {row[names[0]]!r} "
        f"over {row[names[1]]!r} (95% interval {low:.1f} to {high:.1f}{caveat})."
    )


def _against_random_search(tests: pd.DataFrame) -> Iterator[str]:
    has_won = tests.better == tests["first"]
    if len(winners := sorted(tests["first"][has_won])) > MAX_NAMES:
        yield f"{'All' if has_won.all() else 'In all,'} {len(winners)} searches beat random search."
    elif winners:
        yield f"{'Each of ' if len(winners) > 1 else ''}{_names(winners)} beats random search."
    if others := sorted(tests["first"][~has_won]):
        yield f"Not shown to beat random search: {_names(others)}."
