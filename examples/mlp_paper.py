"""The neural-wrapper paper's run and its Figures 6 and 7, with an honest estimate beside its cost.

The paper had 24 samples and 76 genes. Larger data are cut to that size at random, since choosing
genes by their labels would flatter the estimate.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import evoprot

SAMPLES_PER_CLASS, GENES = 12, 76


class Tally:
    """Counts how often each feature is selected, over all generations."""

    counts = 0

    @evoprot.hookimpl
    def evoprot_generation_end(self, context):
        self.counts += context.genomes.sum(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a GEO accession such as GDS4100, a GEO file or a table")
    parser.add_argument("--label", help="where the classes are")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figure")
    options = parser.parse_args()

    data = evoprot.read(options.data, label=options.label)
    rng, complete = np.random.default_rng(0), data.X.dropna(axis="columns")
    members = [rng.permutation(np.flatnonzero(data.y == label)) for label in sorted(set(data.y))]
    rows = np.concatenate([one[:SAMPLES_PER_CLASS] for one in members])
    X, y = complete.iloc[rows, rng.permutation(complete.shape[1])[:GENES]], data.y.iloc[rows]
    groups = None if data.groups is None else data.groups.iloc[rows]

    tally = Tally()
    search = evoprot.recipe("mlp").fit(X, y, groups, observers=[tally])
    honest = evoprot.assess(search, X, y, groups).summary.loc["balanced_accuracy"]
    print(f"{len(search.panel_)} of {X.shape[1]} genes, at a cost of {search.search_score_:.4f}")
    print(f"The search's own balanced accuracy: {search.metrics_['balanced_accuracy']:.2f}")
    print(f"Held out: {honest.estimate:.2f} (95% interval {honest.low:.2f} to {honest.high:.2f})")

    figure = Figure(figsize=(10, 4), layout="constrained")
    costs = figure.add_subplot(1, 2, 1, xlabel="generation", ylabel="best cost")
    costs.plot(*search.logbook_.select("gen", "best"), marker="o")
    genes = figure.add_subplot(1, 2, 2, xlabel="gene", ylabel="times selected")
    genes.bar(np.arange(1, X.shape[1] + 1), tally.counts)
    figure.savefig(options.out / "figures-6-and-7.png", dpi=150)


if __name__ == "__main__":
    main()
