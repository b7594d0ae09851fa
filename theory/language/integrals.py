"""Integrals over an interval, in Lebesgue's sense. One is defined only where its integrand is integrable."""

import sympy

from theory.language.formulas import Unsupported
from theory.language.logic import Condition, compare
from theory.language.meaning import Reader, reads
from theory.language.ranges import Beyond, Interval, Reals
from theory.language.terms import Binder, Bound, Term, evidently_positive, stand_in


class Integral(Binder):
    """It is 0 where the integrand is not integrable."""

    takes = (sympy.Expr, Reals, Bound)
    notation = sympy.Integral

    def evidently_positive(self, *, strictly: bool) -> bool:
        return not strictly and evidently_positive(self.body, strictly=False)


class Integrable(Binder):
    """1 where the integrand is integrable, and else 0."""

    takes = (sympy.Expr, Reals, Bound)

    @staticmethod
    def notation(body: sympy.Expr, limits: tuple[sympy.Expr, ...]) -> sympy.Expr:
        return sympy.Function("integrable")(sympy.Integral(body, limits))


def integrable(variable: sympy.Symbol, over: Reals, integrand: Term) -> Condition:
    return compare(Integrable.of(variable, over, integrand), ">")


@reads(sympy.Integral)
def _integral(reader: Reader, integral: sympy.Integral) -> Term:
    if len(integral.limits) != 1 or len(integral.limits[0]) != 3:
        raise Unsupported("an integral needs one variable, and both its limits")
    name, low, high = integral.limits[0]
    if low is -sympy.oo and high is not sympy.oo:
        raise Unsupported("an integral from -oo has to run to oo: mirror its variable")
    if high is sympy.oo:
        over = Reals() if low is -sympy.oo else Beyond(reader.term(low))
    else:
        over = Interval(reader.term(low), reader.term(high))
        reader.require(compare(over.args[1], ">=", over.args[0]))
    variable = stand_in(over.variable(name.name))
    inner = reader.inside({name: variable})
    integrand = inner.term(integral.function)
    if integrand.has(sympy.core.function.AppliedUndef):
        raise Unsupported("the checker does not integrate an unknown function")
    reader.throughout(variable, over, inner.domain)
    reader.require(integrable(variable, over, integrand))
    return Integral.of(variable, over, integrand)
