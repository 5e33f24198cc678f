"""Classes as the user wants them compared: in an order, or all others against the controls."""

import pandas as pd

from ..data.dataset import Dataset
from ..utils.errors import InputError, listing, unknown


def recoded(data: Dataset, order: list[str], control: list[str]) -> Dataset:
    """Apply the option `order` or `control` of `read` to the `data`, and note it in its origin."""
    key, given = ("order", order) if order else ("control", control)
    if (y := data.require_labels()).ndim > 1 or (order and control):
        raise InputError("Give either order= (--order) or control= (--control), and for classes.")
    known = {str(label): label for label in y.unique()}
    names = [part for name in given for part in ([name] if name in known else name.split(","))]
    for name in (names := [name.strip() for name in names]):
        if name not in known:
            raise unknown(f"class in {key}= (--{key}):", name, known)
    labels = [known[name] for name in names]
    if order:
        if sorted(names) != sorted(known):
            raise InputError(f"order= (--order) must name each once: {listing(sorted(known), 10)}.")
        data.y = y.astype(pd.CategoricalDtype(labels, ordered=True))
    else:
        is_control, title = y.isin(labels), str(y.name or "class")
        data.y = is_control.map({True: "control", False: "case"})
        data.y.name = f"{title} other than {', '.join(names)}"
        others = pd.DataFrame(index=y.index) if data.annotations is None else data.annotations
        data.annotations = others.assign(**{title: y.astype(str).mask(is_control, "")})
    data.origin = data.origin._replace(options={**data.origin.options, key: names})
    return data
