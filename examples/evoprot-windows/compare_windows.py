"""Windows against single m/z values, in two processes. Install this package first."""

import evoprot

if __name__ == "__main__":
    data = evoprot.simulate(n_samples=80, n_points=1000)
    search = evoprot.PanelSearch(
        fitness="unexplained",
        stop=evoprot.component("stop", "generations", limit=10),
        population_size=50,
        max_features=9,
    )
    variants = evoprot.variants(search, encoding=["windows", "mz_list"])
    study = evoprot.compare(variants, data.X, data.y, cv=3, n_jobs=2)
    print(study)
