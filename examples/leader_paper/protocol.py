"""What the reproductions of the leader-clustering paper share."""

import argparse

import numpy as np

import evoprot


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="a folder of spectra, or any file that evoprot reads")
    parser.add_argument("--mz-min", type=float, help="use only the m/z values above this")
    parser.add_argument("--splits", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="tiny searches, to try the script")
    return parser


def load(options):
    data = evoprot.read(options.data)
    X = data.X if options.mz_min is None else data.X.loc[:, data.mz > options.mz_min]
    return X, data.y.to_numpy()


def leader(options, p1=0.005, p2=0.001, **changes):
    if options.quick:
        changes |= {"population_size": 30, "stop__generations__limit": 2}
    return evoprot.recipe(
        "leader", fitness__cluster_penalty=p1, fitness__marker_penalty=p2, **changes
    )


def half_split(y, rng):
    """Half of each class for training, rounded up: 81 + 46 of the ovarian set's 162 + 91."""
    members = [rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    train = np.concatenate([rows[: (len(rows) + 1) // 2] for rows in members])
    return train, np.setdiff1d(np.arange(len(y)), train)
