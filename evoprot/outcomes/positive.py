"""Which class counts as positive."""

import re
from itertools import pairwise
from typing import Any

from ..utils.errors import unknown

CONTROLS = {
    *("control", "ctrl", "ctr", "ctl", "cntrl", "con", "normal", "norm", "healthy", "well"),
    *("unaffected", "hc", "nc", "cn", "hv"),
}
MILD = {
    *("benign", "negative", "neg", "false", "absent", "wt", "wild", "wildtype", "untreated"),
    *("sham", "mock", "placebo", "vehicle", "baseline", "reference", "susceptible", "sensitive"),
    *("uninfected", "noncancer", "nontumor", "nontumour", "nonresponder", "none", "alive"),
    *("hd", "he", "nl", "nat", "pre", "before"),
}
CODES = ({"0", "1"}, {"-1", "1"}, {"no", "yes"}, {"n", "y"}, {"s", "r"})
NEGATIONS = {"non", "not", "no", "without"}


def positive_class(classes: Any, given: Any = None) -> int | None:
    """The number of the positive class. Among more than two there is none unless it is given.

    Of two, it is the one that sounds less like a control, or else the later one, as 1 and True are.

    >>> positive_class(["cancer", "normal"]), positive_class(["non-tumour", "tumour"])
    (0, 1)
    """
    labels = list(classes)
    names = [str(label) for label in labels]
    if given is not None:
        if given in labels:
            return labels.index(given)
        if str(given) in names:
            return names.index(str(given))
        raise unknown("positive class", given, names)
    if len(labels) > 2:
        return None
    return int(_sounds_like_control(names[0]) >= _sounds_like_control(names[1]))


def is_evident(classes: Any) -> bool:
    """Whether the names of two classes leave no doubt which is the control.

    >>> is_evident(["cancer", "normal"]), is_evident([0, 1]), is_evident(["CRC", "HD"])
    (True, True, False)
    """
    names = {str(label).casefold().removesuffix(".0") for label in classes}
    one, other = (_sounds_like_control(str(label)) for label in classes)
    is_spelt_out = all(len(name) > 2 for name in names) or 2 in (one, other)
    return names in CODES or (one != other and is_spelt_out)


def _sounds_like_control(name: str) -> int:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    for before, word in pairwise(["", *words]):
        if word.removesuffix("s") in CONTROLS:
            return -1 if before in NEGATIONS else 2
    return int(NEGATIONS.isdisjoint(words) == (not MILD.isdisjoint(words) or name == "S"))
