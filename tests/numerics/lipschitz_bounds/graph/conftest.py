import pytest

from numerics.lipschitz_bounds.graph.rewriting.traces import Traces


@pytest.fixture(scope="session")
def expression_of(graph_of):
    """The expression of a function of one value, which must be defined for those near 1.5."""

    def build(function):
        graph = graph_of(function, (1,))
        traces = Traces(graph)
        (kind,) = traces.kinds(0, traces.whole_region(len(graph) - 1)).tolist()
        return traces.table.all[kind]

    return build
