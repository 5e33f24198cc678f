"""Tune a search's operators with Optuna, and check the result in fresh runs."""

import optuna

import evoprot


def tune(n_trials: int = 30, evaluations: int = 5_000) -> evoprot.Study:
    def search(params: dict) -> evoprot.PanelSearch:
        return evoprot.PanelSearch().set_params(**params)

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_int("population_size", 10, 400, log=True)
        trial.suggest_float("crossover_rate", 0, 1)
        trial.suggest_int("selection__scheme__size", 2, 32, log=True)
        # Every trial gets the same seeds, so that luck differs less between them.
        tried = {"tried": search(trial.params)}
        study = evoprot.compare(tried, evoprot.suite(), cv=2, evaluations=evaluations)
        return study.trials.search_score.mean()

    tuner = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    tuner.optimize(objective, n_trials)
    rivals = {"default": search({}), "tuned": search(tuner.best_params)}
    fresh = evoprot.suite(seed=1)
    return evoprot.compare(rivals, fresh, cv=5, evaluations=evaluations, random_state=1)


if __name__ == "__main__":
    print(tune())
