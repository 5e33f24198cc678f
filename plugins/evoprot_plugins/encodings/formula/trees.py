"""Formulas as arrays: their repair, and their values.

A tree is a row of tokens in prefix order, as in `deap.gp`: a column's index, or the negative code
of a function. The sums and differences at its top join its terms, each of which gets a fitted
weight. Nothing here recurses, so a tree may be of any depth.
"""

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray

PADDING = -1
ADD, SUBTRACT, MULTIPLY, DIVIDE, LOG, SQRT, INVERSE = range(-2, -9, -1)
CODES = {
    "+": ADD,
    "-": SUBTRACT,
    "*": MULTIPLY,
    "/": DIVIDE,
    "log": LOG,
    "sqrt": SQRT,
    "inverse": INVERSE,
}
LARGEST = 1e150  # A larger value counts as infinite, since its square would overflow.


@kernel(inline="always")
def arity(token: int) -> int:
    return 0 if token >= 0 else 2 if token >= DIVIDE else 1


@kernel()
def find_terms(tree: IntArray, spans: IntArray) -> int:
    """Write the start, the end and the depth of each term into `spans`, and return their number.

    Any row of numbers can be read: a term that is cut off or broken is passed over.
    """
    depths = np.empty(len(tree) + 2, np.intp)  # These are of the operands that are still to come.
    count = waiting = start = deepest = 0
    for place in range(len(tree)):
        token = tree[place]
        if token == PADDING or token < INVERSE or (not waiting and SUBTRACT <= token <= ADD):
            waiting = 0
            continue
        if not waiting:
            start, deepest, depths[0], waiting = place, 0, 0, 1
        waiting -= 1
        depth = depths[waiting]
        deepest = max(deepest, depth)
        for _ in range(arity(token)):
            depths[waiting] = depth + 1
            waiting += 1
        if not waiting:
            spans[count, 0], spans[count, 1], spans[count, 2] = start, place + 1, deepest
            count += 1
    return count


def terms_of(tree: IntArray) -> list[IntArray]:
    """Split a tree into its terms."""
    tree, spans = np.array(tree, np.int32), np.empty((len(tree), 3), np.intp)
    return [tree[start:end] for start, end, _ in spans[: find_terms(tree, spans)]]


def sum_of(terms: list[IntArray]) -> IntArray:
    """Join terms into a tree."""
    return np.concatenate([np.full(len(terms) - 1, ADD), *terms]).astype(np.int32)


@kernel()
def whole_trees(rows: IntArray) -> IntArray:
    """Make a tree of the terms in each row, which an operator for lists may have cut anywhere."""
    trees, spans = np.full(rows.shape, PADDING, np.int32), np.empty((rows.shape[1], 3), np.intp)
    for row in range(len(rows)):
        count, length = find_terms(rows[row], spans), -1
        for term in range(count):
            length += spans[term, 1] - spans[term, 0] + 1
            count -= length > rows.shape[1]
        trees[row, 0], at = 0, max(count - 1, 0)  # Without any term, it is the first column.
        for place in range(at):
            trees[row, place] = ADD
        for term in range(count):
            for place in range(spans[term, 0], spans[term, 1]):
                trees[row, at] = rows[row, place]
                at += 1
    return trees


@kernel()
def fit_to_panels(trees: IntArray, panels: IntArray, max_depth: int, out: IntArray) -> None:
    """Write into `out` trees that use just the columns of their panels, which are padded with -1.

    A term goes if it is too deep, has another column, is a repeat or finds no room. A column that
    is then left over becomes a term. Terms are sorted, so that equal sums are equal rows.
    """
    width, most = out.shape[1], trees.shape[1] + panels.shape[1]
    tokens, spans = np.empty(most, np.int32), np.empty((most, 3), np.intp)
    kept, hashes = np.empty(most, np.intp), np.empty(most, np.uint64)
    owners = np.empty(panels.shape[1], np.intp)  # Each column's first term, or -1.
    for row in range(len(trees)):
        n_terms, size = find_terms(trees[row], spans), 0
        for place in range(trees.shape[1]):
            tokens[place] = trees[row, place]
        while size < panels.shape[1] and panels[row, size] >= 0:
            place, owners[size] = trees.shape[1] + size, -1
            tokens[place] = panels[row, size]
            spans[n_terms + size, 0], spans[n_terms + size, 1] = place, place + 1
            spans[n_terms + size, 2] = 0
            size += 1
        n_kept, room = 0, width + 1 - 2 * size  # Each column has room for a term of its own.
        for term in range(n_terms + size):
            start, end = spans[term, 0], spans[term, 1]
            is_valid, n_new, digest = spans[term, 2] <= max_depth, 0, np.uint64(0)
            for place in range(start, end):
                token = tokens[place]
                digest = (digest + np.uint64(token - INVERSE + 1)) * np.uint64(0x9E3779B97F4A7C15)
                digest ^= digest >> np.uint64(29)
                slot = 0
                while slot < size and panels[row, slot] != token:
                    slot += 1
                if slot == size:
                    is_valid &= token < 0
                elif owners[slot] < 0:
                    owners[slot], n_new = term, n_new + 1
            for other in range(n_kept):
                is_valid &= hashes[other] != digest
            growth = end - start + 1 - 2 * n_new
            if not is_valid or growth > room or (term >= n_terms and not n_new):
                for slot in range(size):
                    owners[slot] = -1 if owners[slot] == term else owners[slot]
                continue
            room, at, n_kept = room - growth, n_kept, n_kept + 1
            while at and hashes[at - 1] > digest:
                hashes[at], kept[at] = hashes[at - 1], kept[at - 1]
                at -= 1
            hashes[at], kept[at] = digest, term
        for place in range(width):
            out[row, place] = ADD if place < n_kept - 1 else PADDING
        at = n_kept - 1
        for rank in range(n_kept):
            for place in range(spans[kept[rank], 0], spans[kept[rank], 1]):
                out[row, at] = tokens[place]
                at += 1


@kernel()
def evaluate(term: IntArray, features: FloatArray, stack: FloatArray, out: FloatArray) -> None:
    """Write a term's value for each sample into `out`. It may be infinite, or NaN.

    `features` is columns x samples, and `stack` has a row more than the term is deep.
    """
    top, count = -1, features.shape[1]
    for place in range(len(term) - 1, -1, -1):
        token = term[place]
        if token >= 0:
            top += 1
            left, right = features[token], stack[top]
            for i in range(count):
                right[i] = left[i]
            continue
        left = stack[top]
        top -= arity(token) - 1
        right = stack[top]  # The result takes its place.
        if token == ADD:
            for i in range(count):
                right[i] = left[i] + right[i]
        elif token == SUBTRACT:
            for i in range(count):
                right[i] = left[i] - right[i]
        elif token == MULTIPLY:
            for i in range(count):
                right[i] = left[i] * right[i]
        elif token == DIVIDE:
            for i in range(count):
                right[i] = left[i] / right[i]
        elif token == LOG:
            for i in range(count):
                right[i] = np.log(right[i])
        elif token == SQRT:
            for i in range(count):
                right[i] = np.sqrt(right[i])
        else:
            for i in range(count):
                right[i] = 1 / right[i]
    result = stack[0]
    for i in range(count):
        out[i] = result[i] if abs(result[i]) <= LARGEST else result[i] * np.inf


@kernel()
def cap_infinities(values: FloatArray) -> None:
    """Replace each infinity by the nearest finite one of the values, or by NaN if there is none."""
    n_infinite = 0
    for i in range(len(values)):
        n_infinite += abs(values[i]) == np.inf
    if not n_infinite:
        return
    lowest, highest = np.inf, -np.inf
    for value in values:
        if abs(value) < np.inf:
            lowest, highest = min(lowest, value), max(highest, value)
    for i in range(len(values)):
        if abs(values[i]) == np.inf:
            values[i] = np.nan if lowest > highest else highest if values[i] > 0 else lowest


def term_values(tree: IntArray, X: FloatArray) -> FloatArray:
    """Return samples x terms, for a tree whose indices are columns of `X`."""
    features, terms = np.array(X.T, np.float64, order="C"), terms_of(tree)
    values = np.empty((len(terms), len(X)))
    for term, out in zip(terms, values, strict=True):
        evaluate(term, features, np.empty((np.count_nonzero(term >= 0), len(X))), out)
    return values.T
