"""How often `compare` calls identical searches different, and how often it catches a crippled one.

python -m tests.benchmarks.false_alarms [STUDIES]
"""

import sys

import pandas as pd
from scipy.stats import binomtest

import evoprot


def claims(grid, number):
    """What one study on fresh data, with the default 25 splits, calls different."""
    data = evoprot.simulate(60, 400, random_state=number)
    tests = evoprot.compare(grid, data, random_state=number).tests.set_index("measure")
    alone = (tests.p_value < 0.05).add_suffix(", before Holm's correction")
    return {"any measure": tests.better.notna().any(), **tests.better.notna(), **alone}


def report(title, grid, studies):
    table = pd.DataFrame([claims(grid, number) for number in range(studies)])
    print(f"\n{title}\n\n| Called different in | Studies | 95% interval |\n|---|---|---|")
    for measure, count in table.sum().items():
        low, high = binomtest(count, studies).proportion_ci()
        print(f"| {measure} | {count} of {studies} | {low:.1%} to {high:.1%} |", flush=True)


def main():
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    search = evoprot.PanelSearch(population_size=30, max_features=5).set_params(stop__limit=5)
    report("Identical but for the seed", evoprot.variants(search, random_state=[1, 2]), studies)
    crippled = evoprot.variants(search, crossover_rate=[0], mutation_rate=[0])
    grid = {"search": search, **crippled}
    report("Against a search without crossover or mutation", grid, studies // 10)
    blind = evoprot.variants(search, exclude={"blind": list(range(5, 400))})
    report(
        "Against a search that sees 5 of 400 features", {"search": search, **blind}, studies // 10
    )


if __name__ == "__main__":
    main()
