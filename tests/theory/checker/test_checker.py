from itertools import pairwise

import pytest
import sympy
from mutants import cross_check, mutants, truth
from sympy import Abs, E, Eq, Function, Rational, Sum, exp, floor, log, sqrt
from textbook import TRUE_CLAIMS, a, b, k, n, x, y

import theory
from theory import Claim, Example, Induction, Verdict, check, latex
from theory.checker import contest
from theory.prover import strategy

TEXTBOOK = {claim.id: claim for claim in TRUE_CLAIMS}
ONE_OF_EACH_METHOD = [
    *("am-gm-3", "unit-circle", "float-exponent", "growth", "exp-quartic", "x-exp", "log-pade", "gibbs"),
    *("bernoulli-integer", "compound", "factorial", "integer-gap", "floor-sum", "sum-geometric", "sum-basel"),
    *("series", "tower", "tanh", "power-subadditive", "log-mean", "chernoff", "sigmoid", "pairs"),
]
h = Function("h")
depth = sympy.Symbol("L", integer=True, nonnegative=True)


@pytest.mark.parametrize("name", ONE_OF_EACH_METHOD)
def test_proves_textbook_inequalities(name):
    assert check(TEXTBOOK[name]).verdict == "proved"


@pytest.mark.parametrize(
    "mutant",
    [
        m
        for name in ("growth", "log-lower", "nesbitt", "two-to-n", "sum-linear")
        for m in mutants(TEXTBOOK[name])
    ],
    ids=lambda claim: claim.id,
)
def test_mutants_get_the_verdict_that_independent_sampling_gives(mutant):
    verdict, agreement = cross_check(mutant)
    assert agreement == "agrees"
    assert verdict != "undecided"


NEAR_MISSES = [
    Claim("narrow polynomial", (x - Rational(12345678, 10**7)) ** 2 >= Rational(1, 10**20)),
    Claim("narrow exp", exp(x) >= 2 * x + 2 - 2 * log(2) + Rational(1, 10**15)),
    Claim("spike", exp(-(10**8) * ((x - 3.1) ** 2 + (y + 17.3) ** 2)) <= 0.5),
    Claim("far", log(x) <= 1000, [x > 0]),
    Claim("far window", (log(x) - 500) ** 2 >= Rational(1, 10**6), [x > 0]),
    Claim("beyond any float", log(log(x)) <= 20, [x >= 3]),
    Claim("far integer", (1 + 1 / n) ** n <= 2.718281828),
    Claim("one integer", Abs(n - 123456789) >= 1),
    Claim("irrational tie", (x**2 - 2) ** 2 > 0),
    Claim("transcendental tie", log(x) / x < 1 / E, [x > 0]),
    Claim("on a circle", x + y <= 1.4, [Eq(x**2 + y**2, 1)]),
    Claim("false on sight", sympy.Le(exp(a), 0, evaluate=False)),
]


@pytest.mark.parametrize("claim", NEAR_MISSES, ids=lambda claim: claim.id)
def test_refutes_near_misses_with_a_witness_that_mpmath_confirms(claim):
    if claim.id == "irrational tie":
        assert check(claim).witness[x] ** 2 == 2
    else:
        assert cross_check(claim) == ("refuted", "agrees")


@pytest.mark.parametrize(("constant", "verdict"), [(1, "proved"), (Rational(99, 100), "refuted")])
def test_a_lipschitz_constant_follows_from_the_derivative_in_each_case_of_the_signs(constant, verdict):
    claim = Claim("slope", Abs(sympy.tanh(x) - sympy.tanh(y)) <= constant * Abs(x - y))
    assert check(claim, certificate=False).verdict == verdict


def test_the_sampling_oracle_can_disagree():
    assert truth(x <= y, {x: 2, y: 1}) is False
    assert truth(log(x) <= y, {x: -1, y: 1}) is None


def test_prefers_small_witnesses():
    assert check(Claim("square", n**2 <= 2**n)).witness == {n: 3}
    assert check(Claim("floor", floor(x + y) <= floor(x) + floor(y))).witness == {
        x: Rational(1, 2),
        y: Rational(1, 2),
    }


@pytest.mark.parametrize(
    ("statement", "given"),
    [
        (x**2 / y**2 >= 0, []),
        (log(x) <= x - 1, []),
        (1 / (exp(x) - 3) ** 2 > 0, []),
        (depth * log(x) <= depth * x, []),
        (Sum(1 / (k - 3) ** 2, (k, 1, n)) >= 0, []),
        (x <= y, [x > 1, x < 0]),
        (x <= y, [exp(x) < x]),
        (x <= y, [2 * n > 3, 2 * n < 4]),
        (x <= y, [sympy.Le(exp(a), 0, evaluate=False)]),
    ],
    ids=str,
)
def test_undefined_terms_and_contradictions_are_ill_posed(statement, given):
    assert check(Claim("c", statement, given)).verdict == "ill-posed"


def test_an_unknown_function_is_undecided_and_named():
    result = check(Claim("c", sympy.LambertW(x) <= x + 2, [x >= 0]))
    assert result.verdict == "undecided"
    assert "LambertW" in result.reason


def test_floats_mean_what_was_typed():
    assert (
        check(Claim("c", Eq(0.1 * x * n ** (1 / 3), x / 10 * n ** Rational(1, 3), evaluate=False))).verdict
        == "proved"
    )
    assert check(Claim("c", sympy.Ge(1 / 3 * a, a / 3, evaluate=False))).verdict == "proved"


@pytest.mark.parametrize("statement", [(0.1 * x) ** 2 <= 0.01 * x**2, (0.1 * x) ** 2 > 0.01 * x**2], ids=str)
def test_a_verdict_that_hangs_on_a_rounded_float_is_withheld(statement):
    result = check(Claim("c", statement, [x > 0]))
    assert result.verdict == "undecided"
    assert "rounding" in result.reason


def test_a_rounded_float_with_room_to_spare_does_no_harm():
    assert check(Claim("c", (0.1 * x) ** 2 <= x**2)).verdict == "proved"


def test_sympys_numerical_floor_is_not_trusted():
    lemma = Claim("lemma", floor(sympy.tanh(x)) <= 0)  # for sympy, it is 1 at x = 704
    assert check(lemma).verdict == "proved"
    assert (
        check(Claim("c", y <= 0, [y >= 0], quantities={y: "a size"}, uses=[lemma.at({x: 704})])).verdict
        == "undecided"
    )


def test_a_lemma_about_an_object_is_not_carried_to_other_depths():
    lemma = Claim("lemma", y <= 2**depth, quantities={y: "a norm"}, facts={"grows": y <= 2**depth})
    assert check(Claim("c", y <= 1 + depth, quantities={y: "a norm"}, uses=[lemma])).verdict == "undecided"


def test_every_assumption_of_a_symbol_binds_the_witness():
    assert (
        check(Claim("c", sympy.Gt(sympy.Symbol("t", negative=False) + 1, 0, evaluate=False))).verdict
        == "proved"
    )
    assert check(Claim("c", sympy.Symbol("p", prime=True) <= 3)).witness.popitem()[1] == 5


@pytest.mark.parametrize(
    "claim",
    [
        Claim("tower", 2**2**n >= n**2, [Eq(n, 40)]),
        Claim("power", n**depth <= exp(depth * n), [Eq(depth, 10**9), Eq(n, 3)]),
        Claim("harmonic", Sum(1 / k, (k, 1, n)) <= 20, [Eq(n, 10**7)]),
    ],
    ids=lambda claim: claim.id,
)
def test_numbers_too_large_to_write_out_are_not_written_out(claim):
    assert check(claim).verdict == "proved"


def test_the_same_seed_gives_the_same_witness():
    claim = Claim("c", a * b * (1 + Rational(1, 10**9)) <= a**7 / 7 + 6 * b ** Rational(7, 6) / 7, [a >= 2])
    assert check(claim, seed=5).witness == check(claim, seed=5).witness is not None


def doubling(bound, start=1):
    plan = Induction(depth, step={"doubles": h(depth + 1) <= 2 * h(depth)})
    return Claim("c", h(depth) <= bound, [h(0) <= start], induction=plan)


def test_induction_proves_a_bound_for_every_depth_and_lists_its_step():
    result = check(doubling(2**depth))
    assert (result.verdict, result.assumes) == ("proved", ("doubles",))


@pytest.mark.parametrize(("claim", "part"), [(doubling(2**depth, 2), "base"), (doubling(depth + 1), "step")])
def test_induction_names_the_part_that_fails(claim, part):
    result = check(claim.replace(quantities={h(depth): "a norm"}))
    assert result.verdict == "undecided"
    assert f"The {part} of the induction" in result.reason


def test_a_sequence_that_measures_nothing_is_refuted_by_its_first_terms():
    witness = check(doubling(depth + 1)).witness
    terms = [witness[h(index)] for index in range(witness[depth] + 1)]
    assert terms[0] <= 1
    assert all(later <= 2 * earlier for earlier, later in pairwise(terms))
    assert terms[-1] > witness[depth] + 1


def test_contradictory_facts_prove_nothing():
    assert (
        check(Claim("c", x <= 0, quantities={x: "a size"}, facts={"low": x < 0, "high": x > 1})).verdict
        == "ill-posed"
    )


def test_a_false_lemma_is_not_used():
    lemma = Claim("lemma", exp(y) <= 1 + y)
    assert check(Claim("c", exp(x) <= 1 + x, uses=[lemma.at({y: x})])).verdict == "refuted"


def test_a_lemma_applies_only_where_its_symbols_assumptions_hold():
    lemma = Claim("lemma", a + 1 / a >= 2)
    claim = Claim("c", x + 1 / x >= 2, [x**2 > 0], quantities={x: "a size"}, uses=[lemma.at({a: x})])
    assert check(claim).verdict == "undecided"
    assert check(claim.replace(given=[x > 0])).verdict == "proved"


@pytest.mark.parametrize(
    ("values", "verdict"),
    [({x: sqrt(2)}, "refuted"), ({x: 1}, "undecided"), ({x: 5}, "undecided"), ({x: 1.5}, "undecided")],
)
def test_an_example_refutes_only_exactly_and_within_the_hypotheses(values, verdict):
    claim = Claim(
        "c", x <= 1, [x <= 2], quantities={x: "a size"}, witness=Example("an object", lambda: values)
    )
    assert check(claim).verdict == verdict


def test_a_wrong_proof_is_caught_by_the_search(monkeypatch):
    monkeypatch.setattr(strategy, "prove", lambda *_, **__: [])
    with pytest.raises(contest.Inconsistent):
        check(Claim("far", log(x) <= 1000, [x > 0]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Claim("c", "x <= y"), "sympy inequality"),
        (lambda: Claim("c", x + y), "sympy inequality"),
        (lambda: Claim(x <= y, [x > 0]), "its name"),
        (lambda: Claim("c", x <= sympy.Symbol("x", positive=True)), "two different symbols"),
        (lambda: Claim("c", x**2 != x), "sympy.Ne"),
        (lambda: Claim("c", x**2 > 0, [x != 0]), "sympy.Ne"),
        (lambda: Induction(x), "integer=True"),
        (lambda: check(x <= y), "theory.Claim"),
        (lambda: check(Claim("c", x <= y), effort="hard"), "'quick' or 'full'"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_results_render_as_latex_with_names_kept_literal():
    result = check(Claim("a_b & 5%", exp(x) >= 1 + 2 * x))
    assert result.verdict is Verdict.REFUTED
    assert result._repr_latex_().startswith("$")
    for piece in (r"{\_}", r"{\&}", r"{\%}", r"\textbf{refuted}", "x = 1", r"e^{x} \geq 2 x + 1"):
        assert piece in theory.to_latex(result)


def test_latex_keeps_a_norm_whole_and_names_long_parts_that_recur():
    assert latex.formula(sympy.Symbol(r"\|h_0\|")) == r"\Vert h_0\Vert"
    long = sum(x**k / sympy.Integer(k) for k in range(2, 12))
    shown = latex.formula(sympy.exp(long) >= sympy.log(long))
    assert shown.startswith(
        r"e^{\zeta_{1}} \geq \ln{\left(\zeta_{1} \right)} \quad \text{where } \zeta_{1} = "
    )
    assert shown.count("x^{11}") == 1


def test_latex_names_neither_clash_nor_capture_a_bound_variable():
    long = sum(x**k / sympy.Integer(k) for k in range(2, 12))
    assert r"\text{where } \xi_{1} = " in latex.formula(exp(long) >= log(long) + sympy.Symbol("zeta1"))
    assert "where" not in latex.formula(sympy.Product(exp(long) + log(long), (x, 1, n)) >= 1)


def test_latex_keeps_the_meaning_of_long_numbers():
    assert latex.formula(-(10**30) * x) == r"\left(-1 \cdot 10^{30}\right) x"
    assert latex.formula(1 - Rational(1, 10**30)) == "{0." + "9" * 25 + r"\ldots}"
    assert latex.formula(Sum(10**30 * k, (k, 1, n))).count("1") == 3
