"""What the tests of a study show, in plain words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ...core.errors import listing
from ...core.wording import counted, printable
from .evidence import ALL
from .statistics import ALPHA

# For each measure: the heading, and what the better variant does.
WORDS = {
    "balanced_error": ("Prediction", "predicts better than"),
    "size": ("Panel size", "chooses smaller panels than"),
    "search_score": ("Search", "finds better scores than"),
    "evaluations_to_target": ("Speed", "reaches the target in fewer evaluations than"),
}
FAILED = "Failed"
MOST_NAMED = 3


def winner(tests: pd.DataFrame) -> str | None:
    """The variant that is shown to be better than each other one in these tests, if any."""
    rivals = len({*tests["first"], *tests["second"]}) - 1
    return next(
        (str(name) for name, wins in tests.better.value_counts().items() if wins == rivals), None
    )


def findings(tests: pd.DataFrame, floors: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """(heading, text) for each measure and fitness. `floors` names the random searches."""
    if tests.empty:
        yield "", "There is no pair of variants to compare."
    for (measure, fitness), part in tests.groupby(["measure", "fitness"], sort=False, dropna=False):
        heading, verb = WORDS[measure]
        is_main = measure in ("balanced_error", "search_score")
        if not is_main and part.better.isna().all():
            continue
        if best := winner(part):
            others = "every other variant" if len(part) > 1 else _names(_beaten(part, best))
            sentences = [f"{best!r} {verb} {others}."]
        else:
            sentences = ["The evidence names no winner."] if is_main else []
            sentences += _lesser_wins(part, verb)
        if is_main and part.better.isna().all():
            sentences.append(_why_none(part, n_tests=tests.p_value.count()))
        if measure == "search_score" and (floor := floors.get(fitness)):
            sentences += _against_floor(part, floor)
        under = "" if pd.isna(fitness) else f" ({fitness})"
        yield heading + under, " ".join(filter(None, sentences))


def failures(trials: pd.DataFrame) -> Iterator[tuple[str, str]]:
    for name, part in trials.groupby("variant", sort=False):
        if len(messages := part.failure.dropna()):
            first = printable(" ".join(messages.iloc[0].split()))
            yield FAILED, f"{len(messages)} of {len(part)} trials of {name!r}, with {first:.300}"


def _names(names: list[str]) -> str:
    return listing(names, MOST_NAMED)


def _beaten(tests: pd.DataFrame, name: str) -> list[str]:
    won = tests[tests.better == name]
    return list(won["first"].where(won["first"] != name, won["second"]))


def _lesser_wins(tests: pd.DataFrame, verb: str) -> Iterator[str]:
    victors: dict[tuple[str, ...], list[str]] = {}
    for name in tests.better.value_counts().index:
        victors.setdefault(tuple(_beaten(tests, name)), []).append(name)
    for beaten, names in list(victors.items())[:MOST_NAMED]:
        each = "Each of " if len(names) > 1 else ""
        yield f"{each}{_names(names)} {verb} {_names(list(beaten))}."
    if len(victors) > MOST_NAMED:
        yield "The table of tests has more."


def _why_none(tests: pd.DataFrame, n_tests: int) -> str:
    pairs = tests.pairs.max()
    is_rank_test = (tests.test == "signed rank").all()
    if pairs < 2 or (is_rank_test and n_tests * 2.0 ** (1 - pairs) >= ALPHA):
        more = "data sets" if (tests.dataset == ALL).all() else "repeats"
        return f"With {counted(pairs, 'paired result')}, no test could have shown one: add {more}."
    if not (tests.measure == "balanced_error").all():
        return ""
    row = tests.loc[tests.difference.abs().where(tests.pairs > 1).idxmax()]
    if not row.difference:
        return "The mean errors are equal."
    sign, names = (1, ["second", "first"]) if row.difference > 0 else (-1, ["first", "second"])
    low, high = sorted([100 * sign * row.low + 0, 100 * sign * row.high + 0])
    caveat = ", before Holm's correction" if low > 0 else ""
    return (
        f"The widest gap in balanced error is {100 * abs(row.difference):.1f} points, for "
        f"{row[names[0]]!r} over {row[names[1]]!r} (95% interval {low:.1f} to {high:.1f}{caveat})."
    )


def _against_floor(tests: pd.DataFrame, floor: str) -> list[str]:
    rows = tests[tests["second"] == floor]
    doubtful = list(rows["first"][rows.better != rows["first"]])
    if doubtful:
        return [f"Not shown to beat random search: {_names(doubtful)}."]
    return []
