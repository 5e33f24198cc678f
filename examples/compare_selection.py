"""Do rank, roulette and elitist selection differ, in how they search or in how they predict?

python examples/compare_selection.py [DATA] [--quick] [--jobs N] [--store FOLDER]
"""

import argparse

import evoprot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", help="what evoprot.read takes; else simulated spectra")
    parser.add_argument("--label", help="the column that holds the classes")
    parser.add_argument("--quick", action="store_true", help="fewer splits and evaluations")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--store", help="a folder that keeps finished trials")
    options = parser.parse_args()

    data = evoprot.read(options.data, options.label) if options.data else evoprot.simulate()
    grid = evoprot.variants(evoprot.PanelSearch(), selection=["rank", "roulette", "elitism"])
    study = evoprot.compare(
        grid,
        data,
        repeats=2 if options.quick else 5,
        evaluations=2_000 if options.quick else 20_000,
        floor=True,
        store=options.store,
        n_jobs=options.jobs,
    )
    print(study, end="\n\n")
    columns = ["measure", "first", "second", "difference", "low", "high", "p_holm"]
    main_tests = study.tests[study.tests.measure.isin(["balanced_error", "search_score"])]
    print(main_tests[columns].to_string(index=False, float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
