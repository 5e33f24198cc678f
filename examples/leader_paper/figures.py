"""Figures 1 and 2 and Table 1: the published seven markers, and ten searches of one split."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from protocol import arguments, half_split, leader, load

PUBLISHED = [435.46, 465.57, 2760.67, 3497.55, 6631.70, 14051.98, 19643.41]


def scaled_markers(search, X):
    values = search.transform(X)
    return (values - values.min(axis=1, keepdims=True)) / np.ptp(values, axis=1, keepdims=True)


def draw(search, X, y, path):
    """Each test sample as a line through its scaled markers."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="m/z", ylabel="scaled intensity")
    for label, colour in zip(search.classes_, ["#0072B2", "#D55E00"], strict=True):
        lines = axes.plot(scaled_markers(search, X[y == label]).T, color=colour, alpha=0.4, lw=0.7)
        lines[0].set_label(label)
    axes.set_xticks(range(len(search.panel_)), search.markers_.mz.round(1), rotation=45)
    axes.legend()
    figure.savefig(path, dpi=150)


def fit_and_describe(search, X, y, train, test):
    search.fit(X.iloc[train], y[train])
    markers = pd.DataFrame(scaled_markers(search, X.iloc[test]))
    # The largest share of variance between the classes is also the largest t statistic.
    primary = (markers.groupby(y[test]).transform("mean").var() / markers.var()).idxmax()
    return {
        "generations": search.n_generations_,
        "test errors": (search.predict(X.iloc[test]) != y[test]).sum(),
        "clusters": search.metrics_["clusters"],
        "markers": search.metrics_["markers"],
        "primary m/z": search.markers_.mz.iloc[primary].round(1),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figures")
    options = parser.parse_args()
    X, y = load(options)
    splits = [half_split(y, np.random.default_rng(seed)) for seed in range(options.splits)]
    train, test = splits[0]

    fixed = leader(
        options, include=PUBLISHED, max_features=7, population_size=2, stop__generations__limit=0
    )
    trials = pd.DataFrame(fit_and_describe(fixed, X, y, *split) for split in reversed(splits))
    draw(fixed, X.iloc[test], y[test], options.out / "figure-1.png")
    print(
        f"The seven markers: 2 clusters in {(trials.clusters == 2).sum()} of {len(trials)} splits,"
    )
    print(f"{trials['test errors'].mean():.2f} test errors on average\n")

    # One order of the samples for all ten searches, as in the paper.
    train = np.random.default_rng(0).permutation(train)
    runs = [leader(options, 0, 0, fitness__shuffle=False, random_state=seed) for seed in range(10)]
    print(
        pd.DataFrame(fit_and_describe(run, X, y, train, test) for run in runs).to_string(
            index=False
        )
    )
    draw(runs[0], X.iloc[test], y[test], options.out / "figure-2.png")


if __name__ == "__main__":
    main()
