"""Each way in which sympy, a premise or a substitution could lead to a verdict that is not earned."""

from concurrent.futures import ThreadPoolExecutor

import flint
import pytest
import sympy
from sympy import Abs, Eq, Ge, Gt, Le, Ne, Rational, Sum, cosh, exp, log, oo, tanh
from sympy.stats import Expectation, Probability
from sympy.stats.rv import RandomMatrixSymbol, RandomSymbol

from theory import Claim, Induction, check, latex, spectral, to_latex

x, y, u, v = sympy.symbols("x y u v")
k = sympy.Symbol("k", integer=True)
j, n = sympy.symbols("j n", integer=True, positive=True)
L = sympy.Symbol("L", integer=True, nonnegative=True)
p = sympy.Symbol("p", positive=True)
h, g = sympy.Function("h"), sympy.Function("g")
A = sympy.MatrixSymbol("A", n, n)
TAIL = Sum(sympy.binomial(200, k) * Rational(1, 10) ** k * Rational(9, 10) ** (200 - k), (k, 0, 20))  # 0.559
SIZES = {u: "a spectral norm", v: "a Frobenius norm"}
ORDER = Claim("order", u <= v, quantities=SIZES, facts={"in order": u <= v})


def ids(claim):
    return getattr(claim, "id", None)


@pytest.mark.parametrize(
    "claim",
    [
        Claim("statement", Sum(j, (j, 0, n - 1)) > 0),
        Claim("false statement", exp(p) <= 0),
        Claim("numeric sum", TAIL <= Rational(1, 20)),
        Claim("hypothesis", x <= x**2, [Sum(j, (j, 0, n - 1)) > 0]),
        Claim("fact", u <= u**2, quantities=SIZES, facts={"f": exp(p) <= 0}),
        Claim("step", h(L) <= 1, [h(0) <= 1], induction=Induction(L, step={"s": exp(p) <= 0})),
        Claim("within or", (x > 0) | (p > 0)),
    ],
    ids=ids,
)
def test_what_sympy_has_decided_gets_no_verdict_and_a_remedy(claim):
    result = check(claim)
    assert result.verdict == "undecided"
    assert "evaluate=False" in result.reason


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (Claim("first sum is 0", Gt(Sum(j, (j, 0, n - 1)), 0, evaluate=False)), "refuted"),
        (Claim("tail", Le(TAIL, 0.05, evaluate=False)), "refuted"),
        (Claim("tail, true", Le(TAIL, 0.56, evaluate=False)), "proved"),
        (Claim("hyperbolic domain", x > 0, [cosh(log(x)) <= 2]), "proved"),
        (Claim("hyperbolic", tanh(log(x)) < 1, [Ne(x, 0)]), "ill-posed"),
        (Claim("0/0 in a sum", Ge(Sum(k / Abs(k), (k, 0, n)) ** 2 + x**2, 0, evaluate=False)), "ill-posed"),
        (Claim("0/0 of norms", spectral(A.T) / spectral(A) <= 1), "ill-posed"),
        (Claim("x/x", Le(sympy.Mul(x, 1 / x, evaluate=False), 1, evaluate=False)), "ill-posed"),
        (Claim("0 log", Le(sympy.Mul(0, log(x), evaluate=False), 1, evaluate=False)), "ill-posed"),
        (Claim("zero series", Sum(x * p**k, (k, 0, oo)) <= 2 * x, [x >= 0, x * p <= x / 2]), "proved"),
        (Claim("divergent", Sum(p**k, (k, 0, oo)) >= x, [x <= 0]), "ill-posed"),
        (Claim("Basel", Le(Sum(1 / k**2, (k, 1, oo)), x, evaluate=False), [x >= 2]), "proved"),
        (Claim("nan", x <= 0, [(x <= 0) | (x <= Sum(1 / (j * (2 * j + 1)), (j, 1, oo)))]), "undecided"),
        (Claim("real part", Abs(x * exp(-x)) <= 1, [x >= 0]), "proved"),
        (Claim("base", log(p, sympy.E, evaluate=False) <= p), "proved"),
        (Claim("interval", x**2 <= x, [sympy.Contains(x, sympy.Interval(0, 1))]), "proved"),
        (Claim("open interval", x**2 < x, [sympy.Contains(x, sympy.Interval.Lopen(0, 1))]), "refuted"),
        (Claim("bound index", Sum(spectral(k * A), (k, 1, 3)) <= 3 * spectral(A), [Eq(k, 1)]), "refuted"),
        (Claim("bound index, true", Sum(spectral(k * A), (k, 1, 3)) >= 6 * spectral(A)), "proved"),
        (Claim("gamma below 0", x > 0, [sympy.gamma(x) > 2]), "refuted"),
        (Claim("a constant's domain", log(n) <= sympy.sqrt(n) / log(p), exists=[p]), "proved"),
        (Claim("index below 0", Sum(Abs(j), (j, -3, 3)) <= x, [x >= 0]), "undecided"),
    ],
    ids=ids,
)
def test_a_formula_is_checked_as_it_arrives(claim, verdict):
    assert check(claim).verdict == verdict


def test_a_random_matrix_is_not_taken_for_a_fixed_one():
    V = RandomMatrixSymbol("V", n, 1)
    result = check(Claim("c", Expectation(spectral(V) ** 2) <= Expectation(spectral(V)) ** 2))
    assert "does not know RandomMatrixSymbol" in result.reason


@pytest.mark.parametrize(("relation", "chance"), [(sympy.Lt, 0), (Ge, 1)])
def test_an_event_that_is_evident_still_has_to_be_defined(relation, chance):
    X = RandomSymbol(sympy.Symbol("X"))
    claim = Claim("c", Eq(Probability(relation(sympy.sqrt(X), 0, evaluate=False)), chance, evaluate=False))
    assert check(claim).verdict in ("undecided", "ill-posed")
    assert check(claim.replace(given=[X >= 0])).verdict == "proved"


def test_an_index_that_starts_outside_its_declaration_gets_a_caution():
    assert "check that sympy kept" in check(Claim("c", Ge(Sum(j, (j, 0, n)), n, evaluate=False))).reason


@pytest.mark.parametrize(
    "claim",
    [
        Claim("cancelled, true", 1.001 * x - x >= 0.001 * x, [x >= 0]),
        Claim("cancelled, false", x - 0.9999 * x < 0.0001 * x, [x > 0]),
        Claim("cancelled far", 1.000000001 * x - x > 1e-9 * x, [x > 0]),
        Claim("in a fact", u > 0.01 * x**2, [x > 0], quantities=SIZES, facts={"f": u >= (0.1 * x) ** 2}),
    ],
    ids=ids,
)
def test_no_verdict_hangs_on_a_computed_float(claim):
    result = check(claim)
    assert result.verdict == "undecided"
    assert "rounding" in result.reason


def stepping(statement, step, *given):
    return Claim(str(step), statement, given, induction=Induction(L, step={"step": step}))


@pytest.mark.parametrize(
    "claim",
    [
        stepping(h(L) <= -5, h(L + 1) <= (1 + 1 / L) * h(L), Eq(h(0), 1)),
        stepping(h(L) <= 0, h(L + 1) <= h(L) / (L - 7) ** 2, h(0) <= 0),
        stepping(h(L) < 0, h(L) >= 0, h(0) < 0),
        stepping(h(L) <= 9, Abs(h(L)) <= 9 - L),
        Claim("equal arguments", h(L) > h(0), [Eq(L, 0), h(L) > 1, h(0) < 1]),
        Claim("a lemma's fact", u <= -7, [u > v], quantities=SIZES, uses=[ORDER]),
    ],
    ids=ids,
)
def test_premises_that_cannot_be_met_prove_nothing(claim):
    assert check(claim).verdict == "ill-posed"


def test_an_induction_covers_only_the_indices_from_its_start():
    plan = Induction(L, start=5, step={"falls": h(L + 1) <= h(L)})
    claim = Claim("c", h(L) <= 1, [h(5) <= 1], quantities={h(L): "a norm"}, induction=plan)
    assert check(claim).verdict == "undecided"
    assert check(claim.replace(given=[h(5) <= 1, L >= 5])).verdict == "proved"


def test_a_lemmas_facts_are_needed_at_the_new_values():
    swapped = Claim("c", v <= u, quantities=SIZES, uses=[ORDER.at({u: v, v: u})])
    assert "needs its fact 'in order'" in check(swapped).reason
    assert check(swapped.replace(facts={"reversed": 2 * v <= 2 * u})).verdict == "proved"


@pytest.mark.parametrize("key", [v**2, 2 * v, exp(v), sympy.Integer(1), "v"], ids=str)
def test_only_a_variable_can_be_replaced(key):
    with pytest.raises(ValueError, match="not a variable"):
        Claim("square", v**2 + 1 >= 2 * v).at({key: u})


def test_a_term_of_a_sequence_is_not_replaced_by_another_of_its_terms():
    lemma = stepping(h(L) <= 2**L, h(L + 1) <= 2 * h(L), h(0) <= 1)
    shifted = Claim("c", h(L + 1) <= 2**L, [h(0) <= 1], uses=[lemma.at({h(L): h(L + 1)})])
    assert check(shifted).verdict == "undecided"


def test_a_formula_that_is_too_deep_or_too_wide_is_refused():
    nested = doubled = x
    for _ in range(60):
        nested = 1 + x * nested
    for _ in range(16):
        doubled = g(doubled, doubled)
    with pytest.raises(ValueError, match="nested more than 100"):
        Claim("deep", Ge(nested, 1, evaluate=False))
    with pytest.raises(ValueError, match="more than 20,000 parts"):
        Claim("wide", Ge(doubled, 1, evaluate=False))


def test_a_formula_just_within_the_limit_is_checked_and_shown():
    nested = x
    for _ in range(48):
        nested = 1 + x * nested
    result = check(Claim("deep", nested >= 1, [x >= 0]))
    assert result.verdict == "proved"
    assert "proof" in to_latex(result)


def test_threads_share_no_precision():
    claims = [
        Claim("root", log(x) <= x ** Rational(1, 1000), [x >= 1]),
        Claim("log", log(1 + x) <= x / 2, [x >= 0]),
    ]
    before = flint.ctx.prec
    alone = [check(claim).witness for claim in claims]
    with ThreadPoolExecutor(4) as pool:
        assert [result.witness for result in pool.map(check, claims * 3)] == alone * 3
    assert flint.ctx.prec == before


def test_the_printed_lemma_has_its_symbols_assumptions():
    printed = to_latex(check(Claim("c", n * p + 1 / p >= 2)))
    assert r"n \in \mathbb{Z},\quad n > 0,\quad p > 0" in printed
    assert "operatorname" not in latex.formula(x * sympy.sign(x) >= sympy.Function("loss")(n))


def test_an_undefined_term_is_named():
    assert "It needs x > 0" in check(Claim("c", x * log(x) >= -1 / sympy.E, [x >= 0])).reason
