"""The default's size, evidence and probabilities where the truth is known."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.pipeline import make_pipeline

import evoprot

from ..common import half_split, real_cohort
from .panel_error import balanced

BACKGROUNDS = ["mtbls404", "singh", "ovarian-hires", "tox-171"]
RELATED = 0.4  # a feature this correlated with a planted one can cancel its noise, so is not false


def fitted(X, y, seed, groups=None):
    return evoprot.PanelSearch(random_state=seed).fit(X, y, groups)


def background(name):
    X = real_cohort(name)[0]
    return ndtri(rankdata(X, axis=0) / (len(X) + 1))


def planted(seeds, count, shift):
    """Random labels on real data, in which `count` features are shifted with the label."""
    for scores in map(background, BACKGROUNDS):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            y = rng.permutation(np.arange(len(scores)) % 2)
            true, X = rng.choice(scores.shape[1], count, replace=False), scores.copy()
            X[:, true] += shift * y[:, None] * rng.choice([-1, 1], count)
            unit = (scores - scores.mean(0)) / scores.std(0)
            related = (abs(unit.T @ unit[:, true]) / len(y) > RELATED).any(1)
            train, test = half_split(y, seed)
            search = fitted(X[train], y[train], seed)
            panel, evidence = search.panel_, search.markers_["evidence"].to_numpy()
            confirmed = panel[evidence == "confirmed"]
            predicted = search.model_.predict_proba(X[test][:, panel]).argmax(1)
            yield {
                "error %": 100 * balanced(predicted != y[test], y[test]),
                "markers": len(panel),
                "planted": np.isin(panel, true).sum(),
                "false": (~related[panel]).sum(),
                "confirmed": len(confirmed),
                "confirmed and planted": np.isin(confirmed, true).sum(),
                "confirmed and false": (~related[confirmed]).sum(),
                "any confirmed": len(confirmed) > 0,
            }


def demo(seeds):
    """The spectra, preparation and search of `evoprot demo`."""
    for seed in seeds:
        data = evoprot.simulate(random_state=seed)
        steps = evoprot.preparation_steps(data.mz)
        pipeline = make_pipeline(*steps, evoprot.PanelSearch(random_state=seed))
        search = pipeline.fit(data.X, data.y)[-1]
        found, size = len(data.found(search.markers_["mz"])), len(search.panel_)
        yield {
            "markers": size,
            "planted": found,
            "all 4, and at most 1 more": found == 4 >= size - 1,
        }


def clean(seeds, controls, cases, n_factors):
    """One of 200 features sets the classes 20 standard deviations apart."""
    for seed in seeds:
        rng, y = np.random.default_rng(seed), np.repeat([0, 1], [controls, cases])
        X = rng.normal(size=(6, len(y), 200))
        X += rng.normal(size=(6, len(y), n_factors)) @ rng.normal(size=(n_factors, 200))
        X[..., 0] += 20 * X[..., 0].std() * y
        search, truth = fitted(X[0], y, seed), np.tile(y, 5)
        accuracy = balanced(search.predict(np.concatenate(X[1:])) == truth, truth)
        size = len(search.panel_)
        yield {"accuracy": accuracy, "markers": size, "over 2 markers": size > 2}


def noise(seeds, n_subjects, replicates, n_features):
    """Replicates differ by 0.3 of the spread between subjects."""
    for seed in seeds:
        rng, groups = np.random.default_rng(seed), np.repeat(np.arange(n_subjects), replicates)
        X = rng.normal(size=(n_subjects, n_features))[groups]
        new = rng.normal(size=(200, n_features))
        X, new = (rows + rng.normal(0, 0.3, rows.shape) for rows in (X, new))
        search = fitted(X, groups % 2, seed, groups)
        yield {
            "% with p > 0.9": 100 * (search.predict_proba(new).max(1) > 0.9).mean(),
            "markers": len(search.panel_),
            "any confirmed": "confirmed" in list(search.markers_["evidence"]),
        }


CASES = {
    "planted": [(0, 0.0), (2, 1.5), (4, 1.2), (8, 0.9)],
    "demo": [()],
    "clean": [(30, 30, 0), (200, 20, 0), (30, 30, 3)],
    "noise": [(n, copies, p) for n in (10, 20, 60) for copies in (1, 3) for p in (20, 1000)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for kind in options.kinds:
        for case in CASES[kind]:
            means = pd.DataFrame(globals()[kind](seeds, *case)).mean()
            cells = (f"{key} {mean:.3f}" for key, mean in means.items())
            print(kind, case, "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
