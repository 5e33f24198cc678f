"""The outer folds. No subject is ever on both sides of one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.folds import Split, checked_splits, reusable_cv, samples_by_stratum, stratified_folds
from ..cohort.routing import BySubject
from ..utils.arrays import IntArray
from ..utils.errors import InputError
from ..utils.seeding import seeded
from ..utils.wording import counted

FOLDS = REPEATS = 5
# Folds are repeated until the rarest stratum has had this many tests, since more repeats would
# then hardly steady the estimate.
ENOUGH_TESTS = 1000
FEWEST_SUBJECTS = 3  # Each class needs one subject to test on, and two to learn from.


class Fold(NamedTuple):
    """Rows to learn from and rows to test on. Within a repeat, no row is tested twice."""

    repeat: int
    number: int  # counts on through the repeats
    train: IntArray
    test: IntArray
    seed: int  # for whatever in this fold has no seed of its own


@dataclass(frozen=True, eq=False)
class Folds:
    """The outer folds. Its `str` describes them."""

    folds: list[Fold]
    description: str

    def __iter__(self) -> Iterator[Fold]:
        return iter(self.folds)

    def __len__(self) -> int:
        return len(self.folds)

    def __getitem__(self, number: int) -> Fold:
        return self.folds[number]

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return f"<Folds: {self}>"

    @property
    def training_size(self) -> float:
        """The mean number of samples that a fold learns from."""
        return float(np.mean([len(fold.train) for fold in self]))


def outer_folds(
    cohort: Cohort,
    cv: Any = None,
    seed: int = 0,
    repeats: int | None = None,
    by_batch: bool = False,
) -> Folds:
    """Make folds from `cv`: None, a number, a scikit-learn splitter, or (train, test) pairs.

    With `by_batch`, each batch is held out in turn.
    """
    if by_batch and (cv is not None or repeats is not None):
        raise InputError("batches= holds out one batch at a time, so it takes no cv or repeats.")
    if by_batch:
        splits, text = _by_batch(cohort)
    elif cv is None or isinstance(cv, Integral):
        splits, text = _stratified(cohort, cv, repeats, seed)
    elif repeats is not None:
        raise InputError("repeats goes with a number of folds. A splitter sets its own repeats.")
    else:
        splits, text = _given(cohort, cv, seed)
    if cohort.n_subjects < len(cohort):
        text += f", keeping each of {cohort.n_subjects:,} subjects whole{_grouping(cohort)}"
    folds = Folds(list(_numbered(splits, seed)), text)
    for fold in folds:
        if lost := cohort.outcome.lacking(fold.train):
            raise InputError(f"Fold {fold.number} leaves {lost} to learn from.")
    return folds


def usual_repeats(cohort: Cohort) -> int:
    """Return the default number of repeats, which is smaller among many subjects."""
    rarest = np.count_nonzero(samples_by_stratum(cohort.outcome.strata, cohort.subjects), 0).min()
    return min(math.ceil(ENOUGH_TESTS / max(rarest, 1)), REPEATS)


def _stratified(cohort: Cohort, cv: Any, repeats: int | None, seed: int) -> tuple[list[Split], str]:
    repeats = (usual_repeats(cohort) if cv is None else 1) if repeats is None else repeats
    if (cv is not None and cv < 2) or not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"Give at least 2 folds and 1 repeat, not cv={cv}, repeats={repeats}.")
    sizes = np.count_nonzero(samples_by_stratum(cohort.outcome.strata, cohort.subjects), axis=0)
    if sizes.min() < FEWEST_SUBJECTS:
        raise InputError(
            f"An honest estimate needs at least {FEWEST_SUBJECTS} subjects in each "
            f"{cohort.outcome.stratum_noun}, but "
            f"{cohort.outcome.stratum_names[sizes.argmin()]!r} has {sizes.min()}"
            f"{_grouping(cohort)}."
        )
    n_folds = min(FOLDS, sizes.min()) if cv is None else min(cv, cohort.n_subjects)
    rng = np.random.default_rng([seed, 2])
    splits = [
        split
        for _ in range(repeats)
        for split in stratified_folds(cohort.outcome.strata, cohort.subjects, n_folds, rng)
    ]
    times = f", repeated {repeats} times" if repeats > 1 else ""
    return splits, f"{n_folds} stratified folds{times}"


def _by_batch(cohort: Cohort) -> tuple[list[Split], str]:
    numbers, names = cohort.batches, cohort.batch_names
    if len(names) < 2:
        raise InputError("Leaving one batch out needs two batches or more.")
    splits: list[Split] = []
    for number, name in enumerate(names):
        test = np.flatnonzero(numbers == number)
        train = np.flatnonzero(~np.isin(cohort.subjects, cohort.subjects[test]))
        if lost := cohort.outcome.lacking(train):
            raise InputError(
                f"Without the batch {name!r} and its subjects, {lost} is left to "
                "learn from, so that batch cannot be held out."
            )
        splits.append((train, test))
    return splits, f"{len(names)} folds that each hold out one batch"


def _given(cohort: Cohort, cv: Any, seed: int) -> tuple[list[Split], str]:
    if isinstance(cv, str):
        raise InputError(
            f"cv is a number of folds, a splitter or (train, test) pairs, not {cv!r}. "
            "To leave one batch out, give batches=."
        )
    cv, source = reusable_cv(cv), "as given"
    if hasattr(cv, "split"):
        cv, source = BySubject(seeded(cv, seed)), f"by {type(cv).__name__}"
    splits = checked_splits(
        cv, cohort.values, cohort.outcome.strata, cohort.subjects, _grouping(cohort)
    )
    return splits, f"{counted(len(splits), 'fold')} {source}"


def _numbered(splits: list[Split], seed: int) -> Iterator[Fold]:
    """Number the splits. A new repeat starts whenever a row is tested again."""
    seeds = np.random.SeedSequence([seed, 3]).generate_state(len(splits)) >> 1
    repeat, tested = 0, set[int]()
    for number, (train, test) in enumerate(splits):
        if not tested.isdisjoint(test.tolist()):
            repeat, tested = repeat + 1, set()
        tested.update(test.tolist())
        yield Fold(repeat, number, train, test, int(seeds[number]))


def _grouping(cohort: Cohort) -> str:
    return f" (by {' and '.join(cohort.grouped_by)})" if cohort.grouped_by else ""
