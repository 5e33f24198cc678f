"""Tells evoprot what this package provides."""

import evoprot


@evoprot.hookimpl
def evoprot_register_encoding():
    from .encoding import Windows

    return [Windows]


@evoprot.hookimpl
def evoprot_register_fitness():
    from .fitness import Unexplained

    return [Unexplained]
