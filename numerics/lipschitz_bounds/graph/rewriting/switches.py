"""A choice between two affine maps that agree where it switches is a hinge, as `where(a > b, a, b)` is.

Let a node be F-, F0 or F+ as s is negative, zero or positive. If F+ - F- = c s and F0 - F- is a multiple of s
too, then the node is F- + c relu(s). All of it is worked out exactly, on simple numbers.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from numerics.lipschitz_bounds.graph.nodes import Gate, Graph, GraphNode, between
from numerics.lipschitz_bounds.graph.products import UNDECIDED, Product, Select
from numerics.lipschitz_bounds.graph.rewriting.forms import (
    Dominators,
    Form,
    Inexact,
    exactly_through,
    form_of,
    is_simple,
    sparse_terms,
)
from numerics.lipschitz_bounds.graph.rewriting.hinges import relu
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, affine, spliced
from numerics.lipschitz_bounds.graph.steep_curves import Jump

# The nodes that one choice may take.
MAX_NODES = 64


def switches_as_hinges(graph: Graph) -> Graph:
    dominators = Dominators(graph)
    if not any(map(jumps, graph)):
        return graph
    switches: dict[int, int] = {}  # for each node that jumps with one argument, entry by entry, that argument
    substitutes: dict[int, list[GraphNode]] = {}
    for index, node in enumerate(graph):
        if (argument := argument_of(node, switches)) is not None:
            switches[index] = argument
            root = dominators.common(*node.sources)
            with suppress(Inexact):
                if len(node.sources) > 1 and (hinge := _as_hinge(graph, switches, root, index)):
                    substitutes[index] = hinge
                    del switches[index]
    return spliced(graph, substitutes)


def jumps(node: GraphNode) -> bool:
    return isinstance(node, Gate) and isinstance(node.activation, Jump)


def argument_of(node: GraphNode, switches: dict[int, int]) -> int | None:
    """The one argument with which the node jumps, entry by entry, given those of the earlier nodes."""
    found = {switches[source] for source in node.sources if source in switches}
    if jumps(node) and not found:
        return node.sources[0]
    return found.pop() if len(found) == 1 and _is_entrywise(node) else None


def _is_entrywise(node: GraphNode) -> bool:
    terms = sparse_terms(node)
    return isinstance(node, Product | Select) or (bool(terms) and all(term.is_diagonal for term in terms))


def _as_hinge(graph: Graph, switches: dict[int, int], root: int, target: int) -> list[GraphNode] | None:
    argument = switches[target]
    inside = [index for index in between(graph, root, target) if switches.get(index) == argument]
    if root in switches or len(inside) > MAX_NODES:
        return None

    def plain(index: int) -> Form:
        return form_of(
            graph, index, lambda other: other > root and other not in switches and is_simple(graph[other])
        )

    cases = []
    for case in range(3):
        forms: dict[int, Form] = {}
        for index in inside:
            sources = [forms.get(source) or plain(source) for source in graph[index].sources]
            if (form := in_case(graph[index], sources, case)) is None:
                return None
            forms[index] = form.checked()
        cases.append(forms[target])
    below, at, above = cases
    factors = _multiples(plain(argument), below, above)
    if factors is None or _multiples(plain(argument), below, at) is None:
        return None
    line = below + Form.of_node(PREVIOUS, len(factors)).scaled(factors)
    return [relu(graph[target], argument), affine(graph[target], line.maps(), line.offsets())]


def in_case(
    node: GraphNode,
    sources: list[Form],
    case: int,
    step: Callable[[GraphNode, list[Form]], Form] = exactly_through,
) -> Form | None:
    """The node where the argument is negative (case 0), zero (1) or positive (2), if it is affine."""
    if isinstance(node, Gate) and isinstance(node.activation, Jump):
        return Form({}, np.full(node.size, float(node.activation.levels[case])))
    if isinstance(node, Select):
        condition, first, second = sources
        holds = (condition.offset > UNDECIDED).astype(float)
        return first.scaled(holds) + second.scaled(1 - holds) if condition.is_constant else None
    if isinstance(node, Product):
        factor, other = sorted(sources, key=lambda form: not form.is_constant)
        return other.scaled(factor.offset) if factor.is_constant else None
    return step(node, sources)


def _multiples(argument: Form, first: Form, second: Form) -> np.ndarray | None:
    """c with second - first = c argument, row by row, if there is one."""
    difference = second + -first
    with np.errstate(all="ignore"):
        factors = np.nan_to_num(difference.dot(argument) / argument.dot(argument))
    Form({}, factors).checked()
    missed = difference + -argument.scaled(factors)
    return factors if missed.is_constant and not missed.offset.any() else None
