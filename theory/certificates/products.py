"""The columns for a linear program: products of literals, times what makes their monomials meet others."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement

from theory.certificates.systems import (
    Column,
    Literal,
    Monomial,
    System,
    monomials_of,
    quotient,
)

_MOST_COLUMNS = 6000
_MOST_MONOMIALS = 500
_MOST_PAIRED_MONOMIALS = 80
_MOST_TERMS_IN_A_PRODUCT = 400


class Columns:
    """A growing set of columns. It starts with the literals themselves."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.found: dict[tuple[object, ...], Column] = {}
        self.monomials: dict[Monomial, None] = {system.one: None}
        self._products: list[tuple[Literal, ...]] = [(literal,) for literal in system.literals]
        for product in self._products:
            self._add(system.one, product)

    def all(self) -> list[Column]:
        """With each monomial whose sign is known."""
        alone = (self.system.column(monomial, ()) for monomial in self.monomials)
        return [*self.found.values(), *filter(None, alone)]

    def multiply(self, count: int) -> None:
        """Add the products of `count` inequalities."""
        inequalities = [literal for literal in self.system.literals if not literal.is_equation]
        for product in combinations_with_replacement(inequalities, count):
            if _size(product) <= _MOST_TERMS_IN_A_PRODUCT and len(self.found) < _MOST_COLUMNS // 4:
                self._products.append(product)
                self._add(self.system.one, product)

    def scale(self) -> None:
        """Add each literal times each unknown whose sign is known."""
        for place in self.system.signs:
            unit = tuple(int(at == place) for at in range(len(self.system.one)))
            for literal in self.system.literals:
                self._add(unit, (literal,))

    def match(self, targets: Iterable[Monomial] | None = None) -> None:
        """Multiply each product by whatever makes one of its monomials equal to one of `targets`."""
        wanted = list(self.monomials if targets is None else targets)[:_MOST_MONOMIALS]
        for product in self._products:
            for multiplier in dict.fromkeys(_multipliers(_monomials(product), wanted)):
                self._add(multiplier, product)

    def square(self) -> None:
        """Add g (u ± v)² for each two monomials g u² and g v²."""
        system = self.system
        for first, second in combinations(list(self.monomials)[:_MOST_PAIRED_MONOMIALS], 2):
            if any((a - b) % 2 for a, b in zip(first, second, strict=True)):
                continue
            common = tuple(map(min, first, second))
            u, v = (system.power_product(_half(monomial, common)) for monomial in (first, second))
            for root in (u - v, u + v):
                self._add(common, (), root)

    def _add(self, monomial: Monomial, product: Sequence[Literal], root: object = None) -> None:
        key = monomial, tuple(literal.comparison for literal in product), str(root)
        if key in self.found or len(self.found) >= _MOST_COLUMNS:
            return
        column = self.system.column(monomial, product, root)
        if column is not None:
            self.found[key] = column
            self.monomials.update(dict.fromkeys(monomials_of(column.polynomial)))


def _size(product: Sequence[Literal]) -> int:
    size = 1
    for literal in product:
        size *= len(literal.polynomial)
    return size


def _monomials(product: Sequence[Literal]) -> list[Monomial]:
    polynomial = product[0].polynomial
    for literal in product[1:]:
        polynomial = polynomial * literal.polynomial
    return monomials_of(polynomial)


def _multipliers(own: Sequence[Monomial], targets: Sequence[Monomial]) -> Iterator[Monomial]:
    for monomial in own:
        for target in targets:
            multiplier = quotient(target, monomial)
            if multiplier is not None:
                yield multiplier


def _half(monomial: Monomial, common: Monomial) -> Monomial:
    return tuple((exponent - shared) // 2 for exponent, shared in zip(monomial, common, strict=True))
