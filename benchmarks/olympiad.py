"""Forty classical competition inequalities, in positive variables. Their transcription is model-labelled."""

import sympy
from sympy import Eq, Rational, cbrt, sqrt

from theory import Claim

a, b, c, d = sympy.symbols("a b c d", positive=True)
half = Rational(1, 2)
UNIT_PRODUCT = Eq(a * b * c, 1)
TRIANGLE = (a + b > c, b + c > a, c + a > b)


def cyclic(term):
    return term + term.xreplace({a: b, b: c, c: a}) + term.xreplace({a: c, b: a, c: b})


def cyclic_product(term):
    return term * term.xreplace({a: b, b: c, c: a}) * term.xreplace({a: c, b: a, c: b})


def problem(name, statement, *given):
    return Claim(name, statement, given)


PROBLEMS = [
    problem("IMO 1964", cyclic(a**2 * (b + c - a)) <= 3 * a * b * c, *TRIANGLE),
    problem("IMO 1983", cyclic(a**2 * b * (a - b)) >= 0, *TRIANGLE),
    problem("IMO 1984", cyclic(a * b) - 2 * a * b * c <= Rational(7, 27), Eq(cyclic(a), 1)),
    problem("IMO 1995", cyclic(1 / (a**3 * (b + c))) >= 3 * half, UNIT_PRODUCT),
    problem("IMO 2000", cyclic_product(a - 1 + 1 / b) <= 1, UNIT_PRODUCT),
    problem("IMO 2001", cyclic(a / sqrt(a**2 + 8 * b * c)) >= 1),
    problem("IMO 2005", cyclic((a**5 - a**2) / (a**5 + b**2 + c**2)) >= 0, a * b * c >= 1),
    problem("shortlist 1996", cyclic(a * b / (a**5 + b**5 + a * b)) <= 1, UNIT_PRODUCT),
    problem("shortlist 1998", cyclic(a**3 / ((1 + b) * (1 + c))) >= Rational(3, 4), UNIT_PRODUCT),
    problem(
        "shortlist 2009", cyclic(1 / (2 * a + b + c) ** 2) <= Rational(3, 16), Eq(cyclic(1 / a), cyclic(a))
    ),
    problem("USAMO 1997", cyclic(1 / (a**3 + b**3 + a * b * c)) <= 1 / (a * b * c)),
    problem("USAMO 2001", cyclic(a * b) - a * b * c <= 2, Eq(cyclic(a**2) + a * b * c, 4)),
    problem("USAMO 2003", cyclic((2 * a + b + c) ** 2 / (2 * a**2 + (b + c) ** 2)) <= 8),
    problem("USAMO 2004", cyclic_product(a**5 - a**2 + 3) >= cyclic(a) ** 3),
    problem("USAMO 2011", cyclic((a * b + 1) / (a + b) ** 2) >= 3, cyclic(a**2) + cyclic(a) ** 2 <= 4),
    problem("USAJMO 2012", cyclic((a**3 + 3 * b**3) / (5 * a + b)) >= Rational(2, 3) * cyclic(a**2)),
    problem("APMO 1998", cyclic_product(1 + a / b) >= 2 * (1 + cyclic(a) / cbrt(a * b * c))),
    problem("APMO 2004", cyclic_product(a**2 + 2) >= 9 * cyclic(a * b)),
    problem("APMO 1996", cyclic(sqrt(a + b - c)) <= cyclic(sqrt(a)), *TRIANGLE),
    problem("Iran 1996", cyclic(a * b) * cyclic(1 / (a + b) ** 2) >= Rational(9, 4)),
    problem("Japan 1997", cyclic((b + c - a) ** 2 / ((b + c) ** 2 + a**2)) >= Rational(3, 5)),
    problem("Canada 2002", cyclic(a**3 / (b * c)) >= cyclic(a)),
    problem("Canada 1999", cyclic(a**2 * b) <= Rational(4, 27), Eq(cyclic(a), 1)),
    problem("Russia 2002", cyclic(sqrt(a)) >= cyclic(a * b), Eq(cyclic(a), 3)),
    problem("Poland 1996", cyclic(a / (a**2 + 1)) <= Rational(9, 10), Eq(cyclic(a), 1)),
    problem("Czech 1999", cyclic(a / (b + 2 * c)) >= 1),
    problem("Serbia 2009", cyclic(1 / (a**2 + b + 1)) <= 1, Eq(cyclic(a), cyclic(a * b))),
    problem("Vasile's quartic", cyclic(a**2) ** 2 >= 3 * cyclic(a**3 * b)),
    problem("Vasile's unit product", cyclic(1 / (a**2 + a + 1)) >= 1, UNIT_PRODUCT),
    problem("Schur 4", cyclic(a**2 * (a - b) * (a - c)) >= 0),
    problem("Shapiro 4", a / (b + c) + b / (c + d) + c / (d + a) + d / (a + b) >= 2),
    problem(
        "Turkevici",
        a**4 + b**4 + c**4 + d**4 + 2 * a * b * c * d >= cyclic(a**2 * b**2) + d**2 * cyclic(a**2),
    ),
    problem("reverse Cauchy", cyclic(a / (1 + b**2)) >= 3 * half, Eq(cyclic(a), 3)),
    problem("cyclic quotients", cyclic(a / b) >= cyclic(a), UNIT_PRODUCT),
    problem("cubes over trinomials", cyclic(a**3 / (a**2 + a * b + b**2)) >= cyclic(a) / 3),
    problem("roots of trinomials", cyclic(sqrt(a**2 + a * b + b**2)) >= sqrt(3) * cyclic(a)),
    problem("roots of ratios", cyclic(sqrt(a / (b + c))) > 2),
    problem("roots of shifts", cyclic(sqrt(4 * a + 1)) <= sqrt(21), Eq(cyclic(a), 1)),
    problem("Ravi's roots", cyclic(sqrt(2 * a)) <= cyclic(sqrt(a + b))),
    problem("inverse product", cyclic_product(1 + 1 / a) >= 64, Eq(cyclic(a), 1)),
]
