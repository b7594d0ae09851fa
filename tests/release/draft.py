"""The draft on which release 0.1.0 wrote reports/verify beside this file."""

import sympy

import numerics
from theory import Claim, Fault, Finding

x, y, size = sympy.symbols("x y size")
true = Claim("true", 2 * x * y <= x**2 + y**2, rests_on=["false"])
finding = Finding(
    Fault.TYPO, "A 2 is missing.", reading="As printed.", repair="true", conclusion="It survives."
)
false = Claim("false", (x + y) ** 2 <= x**2 + y**2, witness={x: 1, y: 1}, expect="refuted", finding=finding)
measured = Claim("Measured <ε>", size <= x**2, quantities={size: "1 + ... + x"})


@numerics.study(measured)
def sums(run):
    for count in range(1, 9):
        yield numerics.Case({x: count, size: sum(range(count + 1))})
