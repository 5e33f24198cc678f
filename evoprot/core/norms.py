"""What an ordinary sample looks like on some columns, and why another one is not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .arrays import BoolArray, FloatArray, medians, quantiles, slices

WIDE = 20  # columns, from which on their pattern tells, and blanks are no coincidence
GROSS = np.log(10)  # beyond the limits of the level: no outlier, but another scale
THOUSANDFOLD = np.log(400)  # give or take a sample's own level
CLEARLY = 0.8
LEAST_CONTRAST, FLAT = 0.3, 0.55  # of the typical values' logarithms, and a share of that
LOGARITHMS = {"log2": np.log(2), "log10": np.log(10), "natural logarithms": 1.0}


class Doubts(NamedTuple):
    """For each sample: why it should get no answer, or "", and whether it is plainly unusable."""

    reasons: NDArray[Any]
    unusable: BoolArray


@dataclass(frozen=True, eq=False)
class Norms:
    """A sample is measured against each column's `typical` size, by the logarithm of the ratio.

    Its *level* is the median of these, and its *scatter* their median distance from the level.
    Zeros and missing values are *blank*. The limits lie well beyond what training samples show.
    """

    typical: FloatArray
    is_signed: BoolArray
    levels: tuple[float, float]
    most_scatter: float
    most_blank: float  # as a share of the columns

    @classmethod
    def of(cls, values: FloatArray) -> Self:
        typical = medians(np.where(values == 0, np.nan, np.abs(values)))
        norms = cls(typical, np.asarray((values < 0).any(axis=0)), (-np.inf, np.inf), np.inf, 1.0)
        ratios, blank = norms._log_ratios(values), _blank_share(values)
        if np.isnan(level := medians(ratios, axis=1)).all():
            return norms
        caution = 1 + 15 / len(values)  # few show less of the range
        low, high = quantiles(level, [0.01, 0.99])
        usual = float(medians(medians(np.abs(ratios))))  # how much one column varies
        margin = min(caution * max(0.5 * (high - low), 1.5 * usual, 1e-3), GROSS)
        levels = (low - margin, high + margin)
        if values.shape[1] < WIDE:
            return replace(norms, levels=levels, most_blank=max(float(1 + blank.max()) / 2, 0.99))
        middle, top = quantiles(_scatter(ratios, level), [0.5, 0.98])
        most_scatter = top + caution * max(top - middle, 0.35 * middle, 1e-3)
        most_blank = max(float(1 + quantiles(blank, [0.9])[0]) / 2, 0.7)
        return replace(norms, levels=levels, most_scatter=most_scatter, most_blank=most_blank)

    @classmethod
    def of_quantiles(cls, knots: FloatArray | None, count: int) -> Self:
        """Where only each column's own distribution is known, or nothing."""
        if knots is None:
            return cls(np.ones(count), np.ones(count, bool), (-np.inf, np.inf), np.inf, 0.99)
        return replace(cls.of(knots), most_scatter=np.inf)

    def take(self, columns: BoolArray) -> Self:
        return replace(self, typical=self.typical[columns], is_signed=self.is_signed[columns])

    def doubts(self, values: FloatArray) -> Doubts:
        level = medians(ratios := self._log_ratios(values), axis=1)
        scatter, blank = _scatter(ratios, level), _blank_share(values)
        beyond = np.fmax(self.levels[0] - level, level - self.levels[1])
        reasons = np.full(len(values), "", object)
        is_flat = self._are_flat(ratios)
        reasons[is_flat] = "the values span a far narrower range than in training: logarithms?"
        reasons[scatter > self.most_scatter] = (
            "the pattern of the values is unlike any in training: another platform or calibration?"
        )
        for row in np.flatnonzero(beyond > 0):
            size, side = abs(level[row]), "higher" if level[row] > 0 else "lower"
            times = f"{np.exp(size):,.{0 if size > GROSS else 1}f}"
            reasons[row] = (
                f"the values are {times} times {side} than in training: another unit or gain?"
            )
        negative = ((values < 0) & ~self.is_signed).sum(axis=1)
        reasons[(reasons != "") & (4 * negative > (~np.isnan(values)).sum(axis=1))] = (
            "many values are negative, and none was in training: centred, or logarithms?"
        )
        # Values near 1 to 10 hardly change their level in a logarithm, but their pattern does.
        is_suspect = (scatter > self.most_scatter / 2) & (self.is_signed.mean() < 0.5)
        rows = np.flatnonzero((reasons != "") | is_suspect)
        as_they_are = np.maximum(
            scatter[rows], 0 if values.shape[1] >= WIDE else np.ptp(self.levels) / 2
        )
        # A lone weak injection gets no call, but must not cost the others their predictions.
        is_gross = (beyond > GROSS) & ((abs(level) > THOUSANDFOLD) | (np.mean(beyond > 0) > 0.5))
        unusable = is_gross | ((blank == 1) & (self.most_blank < 1))
        # A dim sample may fit a logarithm by chance.
        is_plain = (values.shape[1] >= WIDE) & (beyond > np.where(is_flat, 0, GROSS / 2))
        for part in slices(len(rows), 2 * len(LOGARITHMS) * values.shape[1]):
            for suspect, cause in self._logarithms(values[rows[part]], as_they_are[part]):
                row = rows[part][suspect]
                reasons[row], unusable[row] = cause, unusable[row] | is_plain[row]
        for row in np.flatnonzero(blank > self.most_blank):
            reasons[row] = f"{blank[row]:.0%} of the values are missing or zero"
        reasons[np.isnan(values).all(axis=1)] = "all values are missing"
        return Doubts(reasons, unusable)

    def _are_flat(self, ratios: FloatArray) -> BoolArray:
        """Noise only widens a sample's range beyond that of the typical values."""
        sizes, gaps = np.log(self.typical), np.isnan(ratios)
        usual, gappy = np.repeat(_scatter(sizes[None]), len(ratios)), gaps.any(axis=1)
        usual[gappy] = _scatter(np.where(gaps[gappy], np.nan, sizes))
        is_flat = (usual > LEAST_CONTRAST) & (len(sizes) - gaps.sum(axis=1) >= WIDE)
        is_flat[is_flat] = _scatter(ratios[is_flat] + sizes) < FLAT * usual[is_flat]
        return np.asarray(is_flat)

    def _logarithms(self, values: FloatArray, misfits: FloatArray) -> Iterator[tuple[int, str]]:
        """The samples that a logarithm, done or undone, brings clearly closer to training."""
        tries = {}
        with np.errstate(all="ignore"):
            logged = np.log(np.where(values > 0, values, np.nan))
            for name, unit in LOGARITHMS.items():
                tries[f"the values look like {name} of the training data's"] = np.exp(unit * values)
                tries[f"the training data look like {name} of these values"] = logged / unit
            # Single precision sorts twice as fast.
            ratios = self._log_ratios(np.array([*tries.values()])).astype(np.float32)
        if values.shape[1] >= WIDE:
            # With a logarithm undone, any level of training will do, such as a dilute sample's.
            # Taking one would then always seem to help, since it flattens the noise.
            ratios[::2] -= medians(ratios[::2], axis=2).clip(*self.levels)[..., None]
        changed = medians(np.abs(ratios), axis=2)
        changed, causes = np.nan_to_num(changed, nan=np.inf), list(tries)
        for row in np.flatnonzero(changed.min(axis=0) < CLEARLY * misfits):
            yield int(row), causes[changed[:, row].argmin()]

    def _log_ratios(self, values: FloatArray) -> FloatArray:
        """NaN where a value is blank. One that has the wrong sign counts as very low."""
        with np.errstate(all="ignore"):
            ratios = values / self.typical
        if self.is_signed.any():
            ratios = np.where(self.is_signed, np.abs(ratios), ratios)
        # Around zero, a small size says nothing.
        np.maximum(ratios, np.where(self.is_signed, 0.02, 1e-30), out=ratios)
        np.log(np.minimum(ratios, 1e30, out=ratios), out=ratios)
        ratios[values == 0] = np.nan
        return ratios


def _scatter(ratios: FloatArray, level: FloatArray | None = None) -> FloatArray:
    level = medians(ratios, axis=1) if level is None else level
    return medians(np.abs(ratios - level[:, None]), axis=1)


def _blank_share(values: FloatArray) -> FloatArray:
    return np.asarray((np.isnan(values) | (values == 0)).mean(axis=1))
