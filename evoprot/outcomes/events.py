"""Whether each sample had the event, from the ways in which people write that."""

import re

import numpy as np
import pandas as pd

from ..utils.arrays import BoolArray
from ..utils.errors import InputError, listing
from .quantity import present

# These say so themselves, whatever their column is called.
HAD = {"dead", "deceased", "died", "death", "event", "relapse", "relapsed", "recurred"}
HAD |= {"recurrence", "progressed", "progression"}
HAD_NOT = {"alive", "living", "censored", "no event", "diseasefree", "disease free"}
HAD_NOT |= {f"no {word}" for word in HAD}
# These answer their column's title, which may ask the opposite.
YES, NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}
OPPOSITE = re.compile(r"cens|cnsr|alive|living|survived|survivor|free$", re.IGNORECASE)


def events_in(column: pd.Series, n_samples: int) -> BoolArray:
    values = present(column, "The event", n_samples)
    codes, found = pd.factorize(values)
    # cBioPortal writes "1:DECEASED".
    words = [re.sub(r"^\d:|\.0$", "", str(one)).casefold() for one in found]
    is_plain = not OPPOSITE.search(str(column.name))
    if not (set(words) <= HAD | HAD_NOT or (is_plain and set(words) <= YES | NO)):
        raise InputError(
            f"{column.name!r} holds {listing(sorted(words))}, which leaves open who had the "
            f"event. Say which value means it, as in event= (--event) '{column.name}={max(words)}' "
            "when reading, or give True for an event and False for a censored time."
        )
    return np.asarray(np.isin(words, list(HAD | YES))[codes])
