"""Finite metric spaces in exact arithmetic: covers, packings, and the robustness of a loss."""

from collections.abc import Callable, Sequence
from itertools import combinations

from theory.papers.regressors.witnesses.exact_regressor import Number

Point = tuple[Number, ...]


def distance(first: Point, second: Point) -> Number:
    """The sup product metric on pairs (x, y) of numbers, and the plain distance on single ones."""
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def least_cover(points: Sequence[Point], radius: Number) -> int:
    """The least number of closed balls about points of the set that cover it. Free centres need no more."""
    return next(
        size
        for size in range(1, len(points) + 1)
        for centres in combinations(points, size)
        if all(any(distance(point, centre) <= radius for centre in centres) for point in points)
    )


def largest_packing(points: Sequence[Point], radius: Number) -> int:
    """The most points that are pairwise over 2 radius apart. No cover, whatever its centres, is smaller."""
    return next(
        size
        for size in range(len(points), 0, -1)
        for chosen in combinations(points, size)
        if all(distance(*pair) > 2 * radius for pair in combinations(chosen, 2))
    )


def partition(points: Sequence[Point], centres: Sequence[Point], radius: Number) -> list[list[Point]]:
    """The cells of a cover: each point goes to its nearest centre, which must be within the radius."""
    cells: dict[Point, list[Point]] = {centre: [] for centre in centres}
    for point in points:
        gap, nearest = min((distance(point, centre), centre) for centre in centres)
        if gap > radius:
            raise ValueError(f"no centre is within {radius} of {point}")
        cells[nearest].append(point)
    return list(cells.values())


def robustness(
    cells: Sequence[Sequence[Point]], training: Sequence[Point], loss: Callable[[Point], Number]
) -> Number:
    """The least epsilon of Definition 1 for this partition."""
    losses = {point: loss(point) for cell in cells for point in cell}
    return max(
        abs(losses[seen] - losses[other])
        for cell in cells
        for seen in training
        if seen in cell
        for other in cell
    )
