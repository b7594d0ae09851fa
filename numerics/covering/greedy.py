"""Greedy covers and packings, given a function that says which rows are within a radius of which."""

from collections.abc import Callable

import numpy as np

Near = Callable[[np.ndarray, np.ndarray, float], np.ndarray]
"""(row numbers, row numbers, radius) -> truth table."""

# A cover draws its candidates from a slab this many radii thick: two balls side by side.
_SLAB_RADII = 4


def by_table(near: Near, count: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """A packing and a cover of few rows, chosen with all their neighbourhoods in view."""
    rows = np.arange(count)
    return _select(near(rows, rows, 2 * radius), cover=False), _select(near(rows, rows, radius), cover=True)


def _select(table: np.ndarray, *, cover: bool) -> np.ndarray:
    """Serve the loneliest open row first: a packing takes it, and a cover takes its most useful neighbour."""
    is_open = np.ones(len(table), dtype=bool)
    degree = table.sum(axis=1)
    chosen = []
    while len(candidates := np.flatnonzero(is_open)):
        row = candidates[degree[candidates].argmin()]
        if cover:
            row = np.where(table[row], degree, 0).argmax()
        chosen.append(row)
        closed = table[row] & is_open
        is_open &= ~closed
        degree -= table[closed].sum(axis=0)
    return np.sort(np.array(chosen, dtype=int))


class SortedTiles:
    """A packing and a cover of many rows, in tiles, taken in the order of one coordinate, `key`.

    Rows whose keys differ by more than the radius are never compared.
    """

    def __init__(self, near: Near, key: np.ndarray, tile: int) -> None:
        self.near = near
        self.key = key
        self.tile = tile

    def __call__(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.key, kind="stable")
        packing = self._choose(order, 2 * radius, cover=False)
        # A packing of most rows starts the cover, so that they are not compared with each other again.
        given = packing if 2 * len(packing) > len(order) else packing[:0]
        rest = order[~np.isin(order, given)]
        for start in range(0, len(given), self.tile):
            rest = self._beyond(given[start : start + self.tile], rest, radius)
        return np.sort(packing), np.sort(np.concatenate([given, self._choose(rest, radius, cover=True)]))

    def _choose(self, rows: np.ndarray, radius: float, *, cover: bool) -> np.ndarray:
        """Rows that have each of `rows` within `radius`. Unless `cover`, they are over `radius` apart."""
        chosen = [rows[:0]]
        while len(rows):
            # A packing grows from one end. A cover does better with candidates from a thick slab.
            slab = np.searchsorted(self.key[rows], self.key[rows[0]] + _SLAB_RADII * radius) if cover else 0
            step = max(1, int(slab) // self.tile)
            taken = slice(0, step * self.tile, step)
            head = rows[taken]
            rows = np.delete(rows, taken)
            chosen.append(head[_select(self.near(head, head, radius), cover=cover)])
            rows = self._beyond(chosen[-1], rows, radius)
        return np.concatenate(chosen)

    def _beyond(self, centres: np.ndarray, rows: np.ndarray, radius: float) -> np.ndarray:
        """Those of `rows` farther than `radius` from every centre. Both come in the order of the key."""
        reach = np.nextafter(self.key[centres[[0, -1]]] + [-radius, radius], [-np.inf, np.inf])
        first, last = np.searchsorted(self.key[rows], reach)
        kept = [rows[:first]]
        for start in range(first, last, self.tile):
            tile = rows[start : min(start + self.tile, last)]
            kept.append(tile[~self.near(centres, tile, radius).any(axis=0)])
        return np.concatenate([*kept, rows[last:]])
