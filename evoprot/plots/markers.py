"""The data behind a panel. `X` is a DataFrame, and a marker is a column's name or an m/z."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from ..core.arrays import FloatArray, IntArray
from ..core.errors import InputError
from ..core.features import Features
from .style import GREY, INK, axes, colour, legend_above, line_style, name_rows, plain, wrapped

CLOSE_UP = 0.015  # either side of a marker, as a share of its m/z
FEWEST_POINTS = 12  # either side
MOST_DOTS = 150  # of a class
MOST_LABELS = 40
CLASS_WIDTH = 12  # letters on a line


def spectra(X: pd.DataFrame, y: Any, markers: Iterable[Any] = (), ax: Axes | None = None) -> Axes:
    """Each class's mean spectrum, with the markers' positions."""
    (mz, order), ax = _points(X), axes(ax, "m/z", "Mean intensity")
    for number, (label, rows) in enumerate(_by_class(X.to_numpy(float), y)):
        mean = pd.DataFrame(rows, copy=False).mean().to_numpy()[order]
        name = f"{plain(label)} ({len(rows):,})"
        ax.plot(mz, mean, label=name, linewidth=0.9, alpha=0.9, **line_style(number))
    ax.set_xlim(mz.min(), mz.max())
    ax.xaxis.set_major_formatter("{x:.10g}")
    ax.yaxis.set_major_formatter(_compact)
    if len(places := np.sort([float(marker) for marker in markers])):
        _flag(ax, places, (places - mz.min()) / np.ptp(mz))
    legend_above(ax)
    return ax


def _flag(ax: Axes, places: FloatArray, shares: FloatArray) -> None:
    """Lines at the markers, and above the spectra their labels, pushed apart."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / 0.76)
    ax.vlines(places, 0, 0.76, GREY, ":", linewidth=0.7, transform=ax.get_xaxis_transform())
    if len(places) > MOST_LABELS:
        return
    from scipy.optimize import isotonic_regression

    gaps = np.arange(len(places)) * 0.022
    spread = isotonic_regression(shares - gaps).x.clip(0.012, 0.988 - gaps[-1]) + gaps
    for place, share, moved in zip(places, shares, spread, strict=True):
        ax.plot([share, moved], [0.76, 0.82], color=GREY, linewidth=0.7, transform=ax.transAxes)
        style: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor", "va": "center"}
        ax.text(moved, 0.835, f"{place:.5g}", size="small", transform=ax.transAxes, **style)


def close_up(X: pd.DataFrame, y: Any, marker: Any, ax: Axes | None = None) -> Axes:
    """The spectra around one marker: each class's mean, and the middle half of its samples."""
    (mz, columns), place, ax = _points(X), float(marker), axes(ax, "m/z", "Intensity")
    distance = np.abs(mz - place)
    enough = min(2 * FEWEST_POINTS, len(mz) - 1)
    near = np.flatnonzero(distance <= max(CLOSE_UP * place, np.partition(distance, enough)[enough]))
    for number, (label, rows) in enumerate(_by_class(X.iloc[:, columns[near]].to_numpy(float), y)):
        table = pd.DataFrame(rows)
        quartiles = table.quantile([0.25, 0.75]).to_numpy()
        ax.fill_between(mz[near], *quartiles, color=colour(number), alpha=0.14, linewidth=0)
        ax.plot(mz[near], table.mean(), label=plain(label), linewidth=1.3, **line_style(number))
    ax.axvline(place, color=INK, linestyle=":", linewidth=0.9)
    ax.margins(x=0)
    ax.locator_params(nbins=3, steps=[1, 2, 4, 5])
    ax.xaxis.set_major_formatter("{x:.10g}")
    ax.yaxis.set_major_formatter(_compact)
    return ax


def marker_values(X: pd.DataFrame, y: Any, marker: Any, ax: Axes | None = None) -> Axes:
    """One marker by class: a dot for each sample, and the median and quartiles.

    Of a class of more than 150 samples, 150 evenly ranked ones are drawn.
    """
    if isinstance(marker, float):
        mz, columns = _points(X)
        column = columns[[np.abs(mz - marker).argmin()]]
    else:
        column = _features(X).locate(Features.named([marker]))
    values = X.iloc[:, column[0]].to_numpy(float)
    seen = values[~np.isnan(values)]
    is_skewed = len(seen) > 0 and 0 < 100 * seen.min() < seen.max() > 5 * np.median(seen)
    ax = axes(ax, "Value (log scale)" if is_skewed else "Value", "Class")
    classes, rng = _by_class(values, y), np.random.default_rng(0)
    for row, (_, own) in enumerate(classes):
        known = np.sort(own[~np.isnan(own)])
        if lost := len(own) - len(known):
            note: dict[str, Any] = {"ha": "right", "va": "center", "size": "x-small", "c": GREY}
            ax.text(1, row - 0.42, f"{lost:,} missing", transform=ax.get_yaxis_transform(), **note)
        if len(known):
            dots = known[np.linspace(0, len(known) - 1, min(len(known), MOST_DOTS)).astype(int)]
            heights = row + rng.uniform(-0.26, 0.26, len(dots))
            ax.plot(dots, heights, "o", color=colour(row), markersize=3, alpha=0.55, mew=0)
            low, middle, high = np.percentile(known, [25, 50, 75])
            across, up = [low, high, np.nan, middle, middle], np.array([0, 0, 0, -0.3, 0.3])
            ax.plot(across, row + up, color=INK, linewidth=1.2)
    name_rows(ax, [wrapped(label, CLASS_WIDTH) for label, _ in classes])
    if is_skewed:
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(numticks=4), minor_locator=NullLocator())
    else:
        ax.locator_params(axis="x", nbins=3)
    ax.xaxis.set_major_formatter(_compact)
    return ax


def _features(X: pd.DataFrame) -> Features:
    if not isinstance(X, pd.DataFrame):
        raise InputError("This plot finds markers by name or m/z, so X must be a DataFrame.")
    return Features.of(X)


def _points(X: pd.DataFrame) -> tuple[FloatArray, IntArray]:
    """The m/z values in ascending order, and their columns."""
    if (features := _features(X)).mz is None:
        raise InputError("This plot is for spectra, but the columns of X are no m/z values.")
    return features.numbers[features.points], features.points


def _by_class(values: FloatArray, y: Any) -> list[tuple[Any, FloatArray]]:
    if len(y) != len(values):
        raise InputError(f"X has {len(values)} samples, but y has {len(y)}.")
    codes, labels = pd.factorize(np.asarray(y), sort=True)
    return [(label, values[codes == number]) for number, label in enumerate(labels)]


def _compact(value: float, _position: float) -> str:
    return EngFormatter(sep="")(value) if abs(value) >= 1e4 else f"{value:.6g}"
