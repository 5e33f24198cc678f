"""How many folds of a large cohort may run at once."""

from joblib import effective_n_jobs

from ...core.cohort import Cohort

MATRICES, SPARE = 4, 1e9  # a run may take so many times its matrix in float32, and so many bytes
# Bytes as measured: of the libraries, of a worker, and of what each keeps about a feature.
LIBRARIES, WORKER, FEATURE, FEATURE_IN_A_FOLD = 3.5e8, 4e7, 200, 350


def affordable(n_jobs: int | None, cohort: Cohort, has_steps: bool) -> int | None:
    """A number of cores stands. "All" is as many as have room for their folds."""
    if not isinstance(n_jobs, int) or n_jobs >= 0:
        return n_jobs
    given, single = cohort.values.nbytes, 4 * cohort.values.size
    held = LIBRARIES + given * (1 + 2 * has_steps) + FEATURE * cohort.features.count
    # A fold copies its rows, and the fitness makes scores of those that it learns from.
    # Taking out batches or covariates, or averaging replicates, makes another copy.
    has_design = any(one is not None for one in (cohort.groups, cohort.batches, cohort.covariates))
    each = (
        WORKER + given * (1 + has_design) + 1.2 * single + FEATURE_IN_A_FOLD * cohort.features.count
    )
    return max(
        min(int(effective_n_jobs(n_jobs)), int((MATRICES * single + SPARE - held) // each)), 1
    )
