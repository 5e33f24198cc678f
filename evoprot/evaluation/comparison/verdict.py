"""What the tests of a study show, in plain words."""

from collections.abc import Iterator

import pandas as pd

from ...core.errors import listing
from ...core.wording import printable
from .questions import SCORE, SPEED, Questions

# For each measure but the held-out error: the heading, and what the better variant does.
WORDS = {
    "size": ("Panel size", "chooses smaller panels than"),
    SCORE: ("Search", "finds better scores than"),
    SPEED: ("Speed", "reaches the target in fewer evaluations than"),
}
FAILED, DESIGN = "Failed", "Design"
MOST_NAMED = 12
MOST_SENTENCES = 3


def winner(tests: pd.DataFrame) -> str | None:
    """The variant that is shown to be better than each other one in these tests, if any."""
    rivals = len({*tests["first"], *tests["second"]}) - 1
    return next(
        (str(name) for name, wins in tests.better.value_counts().items() if wins == rivals), None
    )


def findings(
    tests: pd.DataFrame, questions: Questions, best_predictor: str | None
) -> Iterator[tuple[str, str]]:
    """(heading, text) for each measure and fitness."""
    if tests.empty:
        yield "", "There is no pair of variants to compare."
    for (measure, fitness), rows in tests.groupby(["measure", "fitness"], sort=False, dropna=False):
        heading, verb = WORDS.get(measure, ("Prediction", "predicts better than"))
        is_main, floor = measure in questions.main, questions.floors.get(fitness)
        part, sentences = rows[rows["second"] != floor], []
        if best := best_predictor if measure == questions.error else winner(part):
            others = "every other variant" if len(part) > 1 else _names(_beaten(part, best))
            sentences += [f"{best!r} {verb} {others}."]
        elif len(part):
            sentences += ["The evidence names no winner."] if is_main else []
            sentences += _lesser_wins(part, verb)
        if is_main:
            sentences += _equals(part, questions.margin_in_words(measure))
        if measure == questions.error and not best and part.better.isna().all():
            sentences += _widest_gap(part, measure)
        if measure == SCORE:
            sentences += _against_floor(rows[rows["second"] == floor])
        if sentences:
            yield heading + ("" if pd.isna(fitness) else f" ({fitness})"), " ".join(sentences)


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
    for beaten, names in list(victors.items())[:MOST_SENTENCES]:
        each = "Each of " if len(names) > 1 else ""
        yield f"{each}{_names(names)} {verb} {_names(list(beaten))}."
    if len(victors) > MOST_SENTENCES:
        yield "The table of tests has more."


def _equals(tests: pd.DataFrame, margin: str) -> Iterator[str]:
    groups = list(tests[tests.equal].groupby("first", sort=False)["second"])
    for name, others in groups[:MOST_SENTENCES]:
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


def _against_floor(tests: pd.DataFrame) -> Iterator[str]:
    has_won = tests.better == tests["first"]
    if len(winners := sorted(tests["first"][has_won])) > MOST_NAMED:
        yield f"{'All' if has_won.all() else 'In all,'} {len(winners)} searches beat random search."
    elif winners:
        yield f"{'Each of ' if len(winners) > 1 else ''}{_names(winners)} beats random search."
    if others := sorted(tests["first"][~has_won]):
        yield f"Not shown to beat random search: {_names(others)}."
