"""A small product of two matrices, as the products of their entries, which the sweeps can cross."""

import torch

from numerics.lipschitz_bounds.graph.linear_maps import DenseMap
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.graph.products import MatrixProduct, Product
from numerics.lipschitz_bounds.graph.rewriting.splicing import PREVIOUS, affine, gathering, picking, spliced

MAX_PRODUCTS = 512


def as_entrywise_products(graph: Graph) -> Graph:
    substitutes = {}
    for index, node in enumerate(graph):
        if not isinstance(node, MatrixProduct) or node.size * node.inner > MAX_PRODUCTS:
            continue
        count, rows, columns = node.shape
        left = torch.arange(count * rows * node.inner).view(count, rows, 1, node.inner)
        right = torch.arange(count * node.inner * columns).view(count, 1, node.inner, columns).mT
        factors = [
            gathering(node, [(picking(places.flatten(), graph[source].size), source)])
            for places, source in zip(torch.broadcast_tensors(left, right), node.sources, strict=True)
        ]
        products = Product(node.name, node.operation, factors[0].shape, (PREVIOUS - 1, PREVIOUS))
        sums = DenseMap(torch.ones(1, node.inner, dtype=torch.float64), node.size).as_sparse()
        substitutes[index] = [*factors, products, affine(node, [(sums, PREVIOUS)])]
    return spliced(graph, substitutes)
