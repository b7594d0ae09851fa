"""What `to_latex` prints is read back as the same claim."""

import hypothesis
import pytest
import sympy
from hypothesis import strategies as st
from sympy import Eq, Q, Sum
from sympy.stats import Expectation, Probability, Variance
from sympy.stats.rv import RandomSymbol

from theory import Claim, Result, frobenius, inner, library, norm, nuclear, semidefinite, to_latex
from theory.kernel.problem import Problem

SYMBOLS = sympy.symbols("x f alpha c_0 thetahat size T")
POINT = {symbol: sympy.Rational(3 + 4 * place, 11) for place, symbol in enumerate(SYMBOLS)}
FUNCTIONS = [
    sympy.exp,
    sympy.log,
    sympy.sqrt,
    sympy.cbrt,
    sympy.Abs,
    sympy.sin,
    sympy.atan,
    sympy.tanh,
    sympy.erf,
]
FUNCTIONS += [lambda u: -u, lambda u: u**2, lambda u: 1 / u]
OPERATIONS = [sympy.Add, sympy.Mul, lambda u, v: u - v, lambda u, v: u / v, sympy.Pow]
OPERATIONS += [lambda u, v: sympy.Max(u, v, evaluate=False)]
terms = st.recursive(
    st.sampled_from([*SYMBOLS, *SYMBOLS, sympy.E, sympy.pi, *map(sympy.Rational, ("2", "3", "1/2", "-2/3"))]),
    lambda inner: st.one_of(
        st.builds(lambda function, u: function(u), st.sampled_from(FUNCTIONS), inner),
        st.builds(lambda operation, u, v: operation(u, v), st.sampled_from(OPERATIONS), inner, inner),
    ),
    max_leaves=8,
)


def again(claim):
    return Claim.from_latex(claim.id, to_latex(Result(claim, "undecided", "")))


@hypothesis.settings(max_examples=120, derandomize=True, deadline=None, database=None)
@hypothesis.given(terms, st.sampled_from([sympy.Le, sympy.Lt, sympy.Ge, sympy.Gt, sympy.Eq, sympy.Ne]))
def test_a_printed_term_is_read_back_with_its_value(term, relation):
    parts = [part for part in sympy.postorder_traversal(term) if isinstance(part, sympy.Expr)]
    hypothesis.assume(all(is_moderate(part) for part in parts))
    claim = Claim("lemma", relation(term, sympy.Symbol("y"), evaluate=False))
    first = again(claim)
    for statement in (first.statement, again(first).statement):  # the second prints an unevaluated formula
        assert statement.func is relation
        assert float(statement.lhs.evalf(subs=POINT)) == pytest.approx(float(term.evalf(subs=POINT)))


def is_moderate(term):
    try:
        return abs(float(term.xreplace({symbol: sympy.Float(value) for symbol, value in POINT.items()}))) < 20
    except (TypeError, ValueError):
        return False


m, n = sympy.symbols("m n", integer=True, positive=True)
i, j = sympy.symbols("i j", integer=True)
s, t = sympy.symbols("s t")
u, v = (sympy.MatrixSymbol(name, n, 1) for name in "uV")
A = sympy.MatrixSymbol("A", m, n)
B = sympy.MatrixSymbol("b", n, n)
w = sympy.IndexedBase("w")
Z = RandomSymbol(sympy.Symbol("z"))
long = sympy.sqrt(s**2 + t**2 + 17 * s * t + sympy.exp(s * t) + sympy.exp(-s) + sympy.sin(t) ** 2)


@pytest.mark.parametrize(
    "claim",
    [
        Claim("vectors", inner(u, v - t * u) <= norm(A * u) ** 2),
        Claim("matrices", frobenius(A.T * A - B**-1) <= nuclear(B) + sympy.Trace(B) ** 2, [Q.invertible(B)]),
        Claim("order", sympy.Determinant(B) >= 0, [semidefinite(B - sympy.Identity(n)), Q.symmetric(B)]),
        Claim(
            "sums", Sum(w[i] * w[j], (j, 1, i), (i, 1, n)) >= sympy.Product(t * w[i], (i, 0, n)), [w[i] >= 0]
        ),
        Claim("range", Sum(w[i], (i, 1, n)) >= 0, [library.for_every(w[j] >= 0, (j, 0, n))]),
        Claim("random", Probability(Z > t) <= Expectation(Z - s) ** 2 + Variance(Z)),
        Claim(
            "logic",
            sympy.Implies((s > 0) & (t > s), (t > 1) | Eq(s, t)),
            [sympy.Contains(s, sympy.Interval(0, 1))],
        ),
        Claim("cases", sympy.Piecewise((s, s > 0), (t, True)) <= sympy.binomial(n, m) * sympy.factorial(n)),
        Claim("integral", sympy.Integral(t + s, (t, 0, sympy.oo)) <= sympy.floor(s)),
        Claim("constant", sympy.log(n) <= t * n, exists=[t]),
        Claim("abbreviated", sympy.exp(long) + long**3 >= sympy.log(long) * sympy.cos(long)),
    ],
    ids=lambda claim: claim.id,
)
def test_a_claim_about_objects_comes_back_as_the_same_problem(claim):
    read = again(claim)
    assert Problem(read).goal == Problem(claim).goal
    assert Problem(read).hypotheses == Problem(claim).hypotheses
    assert read.exists == claim.exists


def test_a_declared_sign_comes_back_as_a_hypothesis():
    read = again(Claim("lemma", sympy.Symbol("t", positive=True) + n >= 2))
    assert list(read.given.values()) == [t > 0] and n in read.variables


def test_a_logarithm_keeps_its_base():
    statement = again(Claim("lemma", sympy.log(t, 2, evaluate=False) <= t)).statement
    assert statement.lhs.subs(t, 8).simplify() == 3


@pytest.mark.parametrize("term", [sympy.Function("f")(t + 1), sympy.Symbol("e") + sympy.E])
def test_what_cannot_be_read_back_is_refused(term):
    with pytest.raises(ValueError, match=r"function|Rename"):
        again(Claim("lemma", term >= t))
