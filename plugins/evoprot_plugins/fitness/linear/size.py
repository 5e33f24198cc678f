"""How many markers have earned their place, whatever the kind of outcome."""

from collections.abc import Sequence

import numpy as np

from evoprot import FloatArray, IntArray, SearchSpace

PRICE = 1.12  # of the last marker of a full panel, over what it adds if all are equally strong
FULL_SIZES = (10, 50)  # the cap counts as a full panel within these limits
CHEAPER = 10  # markers, over which the price rises from nothing
FAINT = 0.3  # a signal well below this predicts nothing, so raising it is worth nothing


def worth_their_price(
    panels: Sequence[IntArray], signals: FloatArray, space: SearchSpace, price: float = 1.0
) -> IntArray:
    """The panel whose signal, a squared distance over the noise, best repays its markers.

    A marker's price is the share by which it must raise the signal, less for the first ones.
    `price` is against that for two classes.
    """
    sizes = np.array([len(panel) for panel in panels])
    first = sizes.clip(max=CHEAPER)
    full_prices = first**2 / (2 * CHEAPER) + sizes - first
    costs = price * PRICE * full_prices / np.clip(space.max_size, *FULL_SIZES)
    return panels[int(np.argmax(np.log(FAINT + signals) - costs))]
