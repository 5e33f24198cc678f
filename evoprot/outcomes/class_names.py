"""What the names of classes suggest: which is the control, and which is to be detected."""

import re
from itertools import pairwise
from typing import Any

from ..utils.errors import unknown


def spelling(label: Any) -> str:
    """A `label` as text, which is the same whether a file had it as 1, "1" or 1.0."""
    return str(label).casefold().removesuffix(".0")


# Words that name a control group, and in `MILD` those that name the lesser of two states.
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
    return int(sounds_like_control(names[0]) >= sounds_like_control(names[1]))


def reference_class(classes: Any, positive: int | None) -> int:
    """The number of the class that odds are against. It is never the `positive` one.

    >>> reference_class(["colon", "lung", "normal"], None), reference_class(["a", "b"], 0)
    (2, 1)
    """
    others = [number for number in range(len(classes)) if number != positive]
    return max(others, key=lambda number: sounds_like_control(str(classes[number])))


def is_evident(classes: Any) -> bool:
    """Whether the names of two classes leave no doubt which is the control.

    >>> is_evident(["cancer", "normal"]), is_evident([0, 1]), is_evident(["CRC", "HD"])
    (True, True, False)
    """
    names = set(map(spelling, classes))
    first, second = (sounds_like_control(str(label)) for label in classes)
    is_spelt_out = all(len(name) > 2 for name in names) or 2 in (first, second)
    return names in CODES or (first != second and is_spelt_out)


def sounds_like_control(name: str) -> int:
    """Rate a name: 2 for a control, 1 for a milder state, -1 for "not a control", and else 0."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    for before, word in pairwise(["", *words]):
        if word.removesuffix("s") in CONTROLS:
            return -1 if before in NEGATIONS else 2
    return int(NEGATIONS.isdisjoint(words) == (not MILD.isdisjoint(words) or name == "S"))
