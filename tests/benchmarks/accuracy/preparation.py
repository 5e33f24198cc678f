"""Which preparation of raw spectra predicts best, with the default search, and what it costs.

Each figure is the held-out balanced error in %, over stratified half splits that keep a subject's
replicates together. With 0 splits the preparation is only timed.

python -m tests.benchmarks.accuracy.preparation [SPLITS]
"""

import sys
import warnings

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.evaluation.folds import outer_folds
from evoprot.evaluation.preparing import Preparation

from ..common import data_folder, half_split, seconds, show

COHORTS = {
    "ovarian > 1500": "ovarian-8-7-02",
    "maldi-resistance": "files/maldi-resistance",
    "seldi-replicates": "files/seldi-replicates",
    "maldi-species": "suite/maldi-species.npz",
}
RAW = {"smooth": 0, "baseline": "none", "normalise": "none", "align": False, "peaks": False}
FULL = {"smooth": 10, "baseline": "tophat", "normalise": "mean"}
CHOICES = {
    "raw": {},
    "mean": {"normalise": "mean"},
    "smooth, tophat": FULL | {"normalise": "none"},
    "smooth, mean, peaks": FULL | {"baseline": "none", "peaks": True},
    "smooth, tophat, peaks": FULL | {"normalise": "none", "peaks": True},
    "smooth, tophat, align, peaks": FULL | {"normalise": "none", "align": True, "peaks": True},
    "smooth, tophat, mean, peaks": FULL | {"peaks": True},
}


def split_subjects(data, seed):
    subjects = (data.X.index if data.groups is None else data.groups).to_numpy()
    _, first, subject_of = np.unique(subjects, return_index=True, return_inverse=True)
    is_training = np.isin(subject_of, half_split(data.y.to_numpy()[first], seed)[0])
    return is_training, ~is_training


def error(data, options, n_splits):
    mz_min = 1500 if data.mz[0] < 500 else None
    steps = evoprot.preparation_steps(data.mz, mz_min=mz_min, **RAW | options)
    # These steps treat each spectrum alone, so one pass serves all splits.
    learned = [step for step in steps if step.name in ("align", "detect_peaks")]
    X = make_pipeline(*steps[: len(steps) - len(learned)]).fit_transform(data.X)
    errors = []
    for seed in range(n_splits):
        train, test = split_subjects(data, seed)
        model = make_pipeline(*learned, evoprot.PanelSearch(random_state=seed))
        groups = None if data.groups is None else data.groups[train]
        model.fit(X[train], data.y[train], panelsearch__groups=groups)
        errors.append(1 - balanced_accuracy_score(data.y[test], model.predict(X[test])))
    return 100 * np.mean(errors)


def speed(name, data):
    """A fold's default preparation in `assess`, beside the same steps as a plain Pipeline."""
    cohort, steps = evoprot.Cohort.of(data), evoprot.preparation_steps(data.mz, mz_min="noise")
    preparation = Preparation.of(make_pipeline(*steps, evoprot.PanelSearch()), cohort)
    fold, plain = outer_folds(cohort, 5, 0)[0], make_pipeline(*steps)

    def anew():
        plain.fit_transform(cohort.take(fold.train).X)
        plain.transform(cohort.take(fold.test).X)

    ours = seconds(lambda: preparation.for_fold(cohort, fold), 15)
    show(f"Preparing a fold, {name}", ours, "Every step anew", seconds(anew, 5))


def main():
    n_splits = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    cohorts = [evoprot.read(data_folder() / path) for path in COHORTS.values()]
    for name, data in zip(COHORTS, cohorts, strict=True):
        speed(name, data)
    if not n_splits:
        return
    print(f"| Preparation | {' | '.join(COHORTS)} | Mean |\n|{'---|' * (len(COHORTS) + 2)}")
    for name, options in CHOICES.items():
        errors = [error(data, options, n_splits) for data in cohorts]
        figures = " | ".join(f"{one:.1f}" for one in [*errors, np.mean(errors)])
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
