"""The cut-off that a search locks for a wanted specificity or sensitivity."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import InputError
from .metrics import subject_weights

AIMS = ("specificity", "sensitivity")


@dataclass(frozen=True)
class Cutoff:
    """A sample is positive if its probability is above `value`."""

    aim: str
    wanted: float
    value: float
    n_subjects: int  # controls, or for a sensitivity cases, whose held-out scores set it

    @classmethod
    def of(cls, aim: str, wanted: float, probabilities: FloatArray, subjects: IntArray) -> Self:
        """Set the cut-off for a `wanted` `aim`, from held-out probabilities of these `subjects`.

        A new subject is equally likely to fall in each of the m + 1 gaps between m known ones.
        """
        sign = 1 if aim == "specificity" else -1
        order, count = np.argsort(sign * probabilities, kind="stable"), len(np.unique(subjects))
        below = subject_weights(subjects)[order].cumsum()
        place = min(int(np.searchsorted(below, wanted * (count + 1) - 1e-9)), len(order) - 1)
        value = probabilities[order[place]]
        return cls(aim, wanted, float(value if sign > 0 else np.nextafter(value, -1)), count)

    @property
    def caveat(self) -> str | None:
        """What to expect instead, if there were too few subjects for the aim."""
        if self.n_subjects >= (needed := math.ceil(self.wanted / (1 - self.wanted) - 1e-9)):
            return None
        who = "controls" if self.aim == "specificity" else "cases"
        return (
            f"There are too few {who} to lock a {self.aim} of {100 * self.wanted:g}%: that takes "
            f"{needed}. The cut-off lies at the most extreme of these {self.n_subjects}, so expect "
            f"{self.n_subjects / (self.n_subjects + 1):.0%}."
        )

    def out_of_reach(self, chances: FloatArray) -> str | None:
        """Say so if the final model's `chances` of its training samples never cross the cut-off."""
        if self.aim == "specificity" and chances.max() <= self.value:
            who, extreme = "nobody", f"at most {chances.max():.3g}"
        elif self.aim == "sensitivity" and chances.min() > self.value:
            who, extreme = "everybody", f"at least {chances.min():.3g}"
        else:
            return None
        return (
            f"A {self.aim} of {100 * self.wanted:g}% is out of this model's reach: it would call "
            f"{who} positive. On held-out subjects that takes a cut-off of {self.value:.3g}, but "
            f"the model gives its training samples probabilities of {extreme}. Its markers are too "
            "weak, or its probabilities too coarse. Lower the threshold, or use another fitness."
        )


def checked_aim(threshold: Any) -> tuple[str, float]:
    """The aim and the wanted share in a search's `threshold`, or an error that explains it."""
    if isinstance(threshold, Mapping) and len(threshold) == 1:
        ((aim, wanted),) = threshold.items()
        if aim in AIMS and isinstance(wanted, Real) and 0 < float(wanted) < 1:
            return aim, float(wanted)
    raise InputError(
        f'threshold is {{"specificity": share}} or {{"sensitivity": share}}, with a share between '
        f"0 and 1, not {threshold!r}."
    )
