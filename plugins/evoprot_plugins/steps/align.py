"""Undoing the drift of an instrument: of its mass calibration, and of its gain."""

from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evoprot import FloatArray, InputError, kernel

from .windows import WindowStep

PARTS = 4  # of a spectrum, each of which votes for a shift
MOST_LAGS = 60  # either way
MOST_SPECTRA = 64  # that the reference is made from
GAIN_POINTS = 400
USUAL = 0.25
STIFFNESS = 0.005  # holds the line level where the peaks all lie at one end
MOST_GAIN = 5.0  # more than this is another unit or a failed spot, and is left to be noticed


class Align(WindowStep):
    """Match each spectrum, on its own, to a reference that is learned from the training spectra.

    Its m/z axis is stretched by up to `max_shift`, a share that may differ between its two ends.
    With `gain`, it is then divided by the median ratio of its peaks to the reference's, as far as
    that lies beyond the usual ratios in training.
    """

    def __init__(
        self, max_shift: float = 0.007, gain: bool = True, only_wide: bool = False
    ) -> None:
        self.max_shift = max_shift
        self.gain = gain
        self.only_wide = only_wide

    def check(self) -> None:
        if not isinstance(self.max_shift, Real) or not 0 < self.max_shift <= 0.05:
            raise InputError(f"max_shift is a share of m/z up to 0.05, not {self.max_shift!r}.")
        if np.shape(getattr(self, "reference_", self.mz_)) != self.mz_.shape:
            raise InputError("The reference of Align is not on its axis.")

    def learn(self, values: FloatArray) -> None:
        some = values[:: len(values) // MOST_SPECTRA + 1]
        self._refer_to(np.nanmean(some, axis=0))
        super().learn(some)
        if self.is_applied_:
            self._refer_to(self._shifted(some).mean(axis=0))  # which has sharper peaks
            self.usual_gains_ = np.quantile(self._gains(some), [USUAL, 1 - USUAL])

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        self.require_complete(values, ids)
        values = self._shifted(values)
        if self.gain and self.usual_gains_[0] > 0:
            gains = self._gains(values)
            excess = gains / gains.clip(*self.usual_gains_)
            values /= np.where((excess > 1 / MOST_GAIN) & (excess < MOST_GAIN), excess, 1)[:, None]
        return values

    def describe(self) -> str:
        gain = ", and an unusual gain was undone" if self.gain else ""
        return f"each spectrum was aligned to the mean one by up to {self.max_shift:.1%}{gain}"

    def _refer_to(self, reference: FloatArray) -> None:
        self.reference_ = reference
        self.__dict__.pop("_matcher", None)

    @cached_property
    def _matcher(self) -> "Matcher":
        return Matcher(self.mz_, self.reference_, self.max_shift)

    def __getstate__(self) -> dict[str, Any]:
        return {key: one for key, one in super().__getstate__().items() if key != "_matcher"}

    def _shifted(self, values: FloatArray) -> FloatArray:
        values = np.ascontiguousarray(values)
        return _stretched(values, self.mz_, self._matcher.place, self._matcher.shifts(values))

    def _gains(self, values: FloatArray) -> FloatArray:
        tallest = np.sort(np.argsort(self._matcher.peaks)[-len(self.mz_) // 10 :])
        points = tallest[:: len(tallest) // GAIN_POINTS + 1]
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.median(values[:, points] / self.reference_[points], axis=1))


class Matcher:
    """The reference at every shift, so that matching all spectra is a product of matrices."""

    def __init__(self, mz: FloatArray, reference: FloatArray, max_shift: float) -> None:
        from scipy.ndimage import minimum_filter1d, uniform_filter1d

        self.place = np.linspace(0, 1, len(mz))
        step = np.median(np.diff(mz) / np.maximum(mz[1:], 1e-9))
        count = int(np.clip(max_shift / step, 4, MOST_LAGS))
        self.lags = np.linspace(-max_shift, max_shift, 2 * count + 1)
        # The root keeps the tallest peak from deciding alone. Without a local mean, the pattern is
        # blind to a spectrum's baseline.
        window = max(int(4 * max_shift / step), 9)
        self.peaks = reference - minimum_filter1d(reference, window)
        pattern = np.sqrt(self.peaks) - uniform_filter1d(np.sqrt(self.peaks), window)
        pattern *= np.minimum(np.minimum(self.place, 1 - self.place) * len(mz) / window, 1)
        self.patterns = np.array([np.interp(mz / (1 + lag), mz, pattern) for lag in self.lags])
        self.parts = [
            slice(*ends) for ends in pairwise(np.linspace(0, len(mz), PARTS + 1, dtype=int))
        ]
        # The reference's own match at each lag tells how well a part can vote, and where it lies.
        own = [pattern[part] * self.peaks[part] for part in self.parts]
        self.centres = np.array(
            [
                np.average(self.place[part], weights=np.abs(one) + 1e-300)
                for part, one in zip(self.parts, own, strict=True)
            ]
        )
        self.own = self._matches(reference[None])[0]

    def _matches(self, values: FloatArray) -> FloatArray:
        """Spectra x parts x lags."""
        return np.stack([values[:, part] @ self.patterns[:, part].T for part in self.parts], axis=1)

    def shifts(self, values: FloatArray) -> FloatArray:
        """For each spectrum, its shift at the first and at the last point."""
        return _lines(self._matches(values), self) - _lines(self.own[None], self)


def _lines(matches: FloatArray, matcher: Matcher) -> FloatArray:
    """The straight line through the parts' best lags, near the best lag of the whole spectrum."""
    lags, count = matcher.lags, len(matcher.lags)
    strengths = np.sqrt(np.maximum(matcher.own[:, count // 2], 1e-300))
    matches = matches / strengths[:, None]
    whole = matches.sum(axis=1).argmax(axis=1)
    is_near = np.abs(np.arange(count) - whole[:, None]) <= count // 6
    best = np.where(is_near[:, None], matches, -np.inf).argmax(axis=2).clip(1, count - 2)
    before, at, after = (
        np.take_along_axis(matches, best[..., None] + one, 2)[..., 0] for one in (-1, 0, 1)
    )
    bend = np.maximum(2 * at - before - after, 1e-300)
    votes = lags[best] + np.clip((after - before) / (2 * bend), -0.5, 0.5) * (lags[1] - lags[0])
    weights = strengths / strengths.sum()
    middle = weights @ matcher.centres
    offsets = matcher.centres - middle
    slopes = votes @ (weights * offsets) / (weights @ offsets**2 + STIFFNESS)
    return np.asarray((votes @ weights)[:, None] + slopes[:, None] * (np.array([0, 1]) - middle))


@kernel()
def _stretched(
    values: FloatArray, mz: FloatArray, place: FloatArray, ends: FloatArray
) -> FloatArray:
    out = np.empty(values.shape)
    for row in range(len(values)):
        left = 0
        for point in range(len(mz)):
            at = mz[point] * (1 + ends[row, 0] + (ends[row, 1] - ends[row, 0]) * place[point])
            while left + 2 < len(mz) and mz[left + 1] <= at:
                left += 1
            share = min(max((at - mz[left]) / (mz[left + 1] - mz[left]), 0.0), 1.0)
            out[row, point] = values[row, left] * (1 - share) + values[row, left + 1] * share
    return out
