"""Contract checks for plugins. Each raises a `ContractError` that says what to fix.

Each takes whatever `PanelSearch` takes for its kind: a name, a class, an object or a function.
The first check in a process starts a worker process, which takes a few seconds.
"""

from .data import check_baseline, check_reader, check_step
from .fitness import check_fitness
from .genomes import check_crossover, check_encoding, check_mutation
from .harness import ContractError
from .scoring import check_proposal
from .search import check_recipe, check_selection, check_stop, check_strategy

__all__ = [
    "ContractError",
    "check_baseline",
    "check_crossover",
    "check_encoding",
    "check_fitness",
    "check_mutation",
    "check_proposal",
    "check_reader",
    "check_recipe",
    "check_selection",
    "check_step",
    "check_stop",
    "check_strategy",
]
