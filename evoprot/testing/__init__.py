"""Contract checks for plugins. Each raises a `ContractError` that says what to mend.

Each takes whatever `PanelSearch` takes for its kind: a name, a class, an object or a function.
The first check in a process starts a worker process, which takes a few seconds.
"""

from .encoding import check_encoding
from .estimators import check_baseline, check_step
from .failures import ContractError
from .fitness import check_fitness
from .reader import check_reader
from .recipe import check_recipe
from .selection import check_selection
from .stopping import check_stop
from .strategy import check_strategy
from .variation import check_crossover, check_mutation

__all__ = [
    "ContractError",
    "check_baseline",
    "check_crossover",
    "check_encoding",
    "check_fitness",
    "check_mutation",
    "check_reader",
    "check_recipe",
    "check_selection",
    "check_step",
    "check_stop",
    "check_strategy",
]
