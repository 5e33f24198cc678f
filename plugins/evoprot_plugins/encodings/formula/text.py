"""Simplifying a term, and writing it down. Both work on a stack, and never recurse."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .trees import ADD, CODES, DIVIDE, INVERSE, LOG, MULTIPLY, SQRT, SUBTRACT

Tokens = tuple[int, ...]

UNDONE_BY = {ADD: SUBTRACT, MULTIPLY: DIVIDE}
CHAIN_OF = {ADD: ADD, SUBTRACT: ADD, MULTIPLY: MULTIPLY, DIVIDE: MULTIPLY, INVERSE: MULTIPLY}
SYMBOLS = {code: symbol for symbol, code in CODES.items()}
SUM, PRODUCT, ATOM = range(3)  # Each binds more tightly than the one before.


class _Chain(NamedTuple):
    """A sum or a product: how often it has each operand, where subtracting or dividing is -1."""

    tokens: Tokens
    operation: int | None = None
    counts: Counter[Tokens] | None = None

    def operands(self, operation: int) -> Counter[Tokens]:
        is_same = self.operation == operation and self.counts is not None
        return Counter(self.counts if is_same else [self.tokens])


def simplified(term: Sequence[int]) -> Tokens:
    """Cancel what sums and products undo, and sort the rest: `B / (C / A) * C` becomes `A * B`."""
    stack: list[_Chain] = []
    for token in reversed(term):
        if token >= 0:
            stack.append(_Chain((token,)))
        elif token in (LOG, SQRT):
            stack.append(_Chain((token, *stack.pop().tokens)))
        else:
            operation, given = CHAIN_OF[token], [stack.pop() for _ in range(2 - (token == INVERSE))]
            counts = Counter[Tokens]() if token == INVERSE else given[0].operands(operation)
            combine = counts.update if token == operation else counts.subtract
            combine(given[-1].operands(operation))
            as_given = token, *(part for operand in given for part in operand.tokens)
            stack.append(_Chain(_rebuilt(operation, counts) or as_given, operation, counts))
    return stack[0].tokens


def _rebuilt(operation: int, counts: Counter[Tokens]) -> Tokens:
    """The tokens of a chain, or none if they would need a constant."""

    def joined(first: list[Tokens], others: list[Tokens], by: int) -> Tokens:
        parts = [*first, *others]
        return (by,) * len(others) + tuple(token for part in parts for token in part)

    above, below = sorted((+counts).elements()), sorted((-counts).elements())
    top, bottom = (joined(side[:1], side[1:], operation) for side in (above, below))
    if not above:
        return (INVERSE, *bottom) if below and operation == MULTIPLY else ()
    return joined([top], [bottom] if below else [], UNDONE_BY[operation])


def negated(term: Tokens) -> Tokens | None:
    """Return `log(B / A)` for `log(A / B)`, and None for a term of another form."""
    is_log_ratio = term[0] == LOG and term[1] in (DIVIDE, INVERSE)
    return (LOG, *simplified((INVERSE, *term[1:]))) if is_log_ratio else None


def written(term: Sequence[int], names: Sequence[str]) -> str:
    """Write a term so that it can follow a weight. A name that is no plain word is in brackets."""
    stack: list[tuple[str, int]] = []

    def operand(binding: int) -> str:
        text, own = stack.pop()
        return text if own >= binding else f"({text})"

    for token in reversed(term):
        if token >= 0:
            name = names[token]
            is_plain = name.isidentifier() and name not in CODES
            stack.append((name if is_plain else f"[{name}]", ATOM))
        elif token in (LOG, SQRT):
            stack.append((f"{SYMBOLS[token]}({operand(SUM)})", ATOM))
        elif token == INVERSE:
            stack.append((f"1 / {operand(ATOM)}", PRODUCT))
        else:
            own = SUM if CHAIN_OF[token] == ADD else PRODUCT
            left, right = operand(own), operand(own + (token != CHAIN_OF[token]))
            stack.append((f"{left} {SYMBOLS[token]} {right}", own))
    return operand(PRODUCT)
