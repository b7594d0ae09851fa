"""Each law, rule and simplification of the kernel, on plain and on awkward arguments, against Coq."""

import pytest
import sympy
from sympy import Rational

from theory.coq import laws, library
from theory.coq.expressions import built, equation, plain
from theory.coq.formulas import established, instantiated
from theory.coq.lemmas import Script
from theory.coq.scope import Scope
from theory.kernel import rules, totals
from theory.kernel.steps import Branch, Step, replay
from theory.language import logic
from theory.language.facts import LAWS
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi
from theory.language.functions.counting import Binomial, Factorial, Harmonic
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.piecewise import Abs, Choice, Max, Min
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin, Atan, Cos, Sin
from theory.language.logic import TRUE, Compare, all_of, compare, declared
from theory.language.ranges import Integers
from theory.language.terms import ONE, ZERO, Local, evidently_integer, evidently_positive
from theory.language.totals import Product, Sum

x, y = sympy.symbols("x y", real=True)
a = sympy.Symbol("a", positive=True)
n = sympy.Symbol("n", integer=True, positive=True)
k = Local("k", integer=True, positive=True)
half = Rational(1, 2)
two = sympy.Integer(2)
upto = Integers(1, n)


def lemma(write, statement, hypothesis=TRUE):
    """A lemma about x, y, a and n."""
    scope = Scope()
    names = " ".join(scope.bind(symbol) for symbol in (x, y, a, n))
    premise = all_of(declared(a), declared(n), hypothesis)
    scope.learn(premise, "H")
    proof = write(scope)
    return f"Goal forall {names} : R, {scope.proposition(premise)} -> {statement(scope)}.\n" + (
        f"Proof. intros {names} H.\n{proof}\nQed."
    )


def replayed(step, hypothesis=TRUE):
    gives = step.inference.gives
    assert gives != TRUE
    replay((step,), set(), Branch(hypothesis, gives))

    def write(scope):
        script = Script((step,), gives)
        script.reach(scope, (step,), gives)
        script.write(f"exact {established(scope, instantiated(scope, gives, {}))}")
        return "\n".join(script.lines)

    return lemma(write, lambda scope: scope.proposition(gives), hypothesis)


def in_a_file(lemmas):
    body = "\n\n".join(lemmas)
    return f"{library.preamble(body)}\n\n{body}\n"


def test_the_whole_library_compiles(coqc):
    coqc(library.preamble(" ".join(library.entries())))


CITATIONS = {
    "declaration": [(n,)],
    "evident_sign": [(a + Max(a, x) * x**2,), (Sum.of(k, upto, a + k),)],
    "integer_gap": [(x,), (2 * n - 3,)],
    "integer_sum": [(x, y), (x + half, n)],
    "integer_is_its_floor": [(x,), (n / 2,)],
    "congruence": [(Power(x, y), Power(a, n)), (Root(x, 3), Root(y, 3)), (Max(x, y, 0), Max(a, y, x))],
    "floor_bounds": [(Floor(x / 2),)],
    "reciprocal_inverts": [(Reciprocal(x + y),), (Reciprocal(a),)],
    "reciprocal_sign": [(Reciprocal(x),)],
    "root_power": [(Root(x, 2),), (Root(a + 1, 5),)],
    "root_sign": [(Root(x, 3),)],
    "abs_is_above": [(Abs(x - y),)],
    "abs_is_attained": [(Abs(x * y),)],
    "extreme_is_beyond": [(Max(x, y, 0),), (Min(x, a),)],
    "extreme_is_attained": [(Max(x, y, 0),), (Min(x, a),)],
    "choice_by_sign": [(Choice(x, y, 0),)],
    "power_sign": [(Power(x, y),)],
    "power_at_special_values": [(Power(x, y),), (Power(0, n),)],
    "power_of_opposite": [(Power(x, y),), (Power(x, 2 * n),), (Power(x - 1, 2 * n + 1),)],
    "power_step": [(x, y), (two, n - 1), (x, -half), (Exp(x), y), (x, -two)],
    "log_of_product": [(x, y), (Exp(x), two)],
    "log_of_power": [(x, y), (x, -3 * half)],
    "exp_increases": [(Log(x), 2 * Power(x, y) * Reciprocal(Root(a, 3)) ** 2), (ONE, Exp(x))],
    "equal_exponents": [(Exp(x) * Exp(y), Exp(x + y))],
    "equal_values": [(Log(x * y), x * y)],
    "exp_above_tangent": [(ONE, Exp(x)), (Log(x), Log(a))],
    "exp_taylor": [(Exp(a),), (Log(x),)],
    "exp_pade": [(Power(two, x),)],
    "exp_above_line": [(Exp(x), ONE, 5 * half), (Log(x), ZERO, ONE)],
    "exp_below_chord": [(Exp(x), ZERO, ONE, ONE, 3 * ONE)],
    "near_line": [
        (Sin(x), ONE, half / 2, Rational(84, 100), half, half / 5),
        (Root(x, 3), 8 * ONE, ONE, two, ONE / 12, half / 5),
    ],
    "computed": [
        (compare(Power(Pi(), Exp(1)) + Max(Root(2, 2), 1), "!=", Floor(Exp(3)) + Root(5, 3) + Atan(2)),),
        (compare(Log(Rational(8, 3)) + Log(3), "==", 3 * Log(2)),),
        (compare(Root(2, 2) ** 2 * Pi() * Reciprocal(Pi()), ">=", 2 * Exp(half) ** 2 * Exp(-1)),),
    ],
    "cancellation": [(Log(x**2 * Reciprocal(x) + 1) * y * Reciprocal(y),)],
    "wave_is_bounded": [(Sin(x),), (Cos(x),)],
    "pythagoras": [(x,)],
    "sine_below_line": [(x,), (Pi() / 2,)],
    "wave_signs": [(x,), (a,)],
    "wave_contracts": [(Sin(x), Sin(y)), (Cos(x), Cos(x + a))],
    "atan_is_bounded": [(Atan(x),)],
    "atan_increases_slowly": [(x, y), (x, ZERO), (-ONE, a)],
    "asin_inverts": [(Asin(x),)],
    "factorial_start": [(Factorial(x),)],
    "factorial_step": [(Factorial(x),), (Factorial(n + 1),)],
    "binomial_polynomial": [(Binomial(x, 3),)],
    "binomial_by_factorials": [(Binomial(x, y),), (Binomial(2 * n, n),)],
    "binomial_bounds": [(x, y), (2 * n, n)],
    "harmonic_start": [(Harmonic(x),)],
    "harmonic_step": [(Harmonic(n),)],
    "empty_range": [(Sum.of(k, Integers(x, y), Exp(k)),)],
    "split_off_last": [(Sum.of(k, upto, Sum.of(k, Integers(1, k), Power(x, k))),)],
    "split_off_first": [(Product.of(k, upto, Reciprocal(k) + x),)],
    "same_limits": [(Sum.of(k, upto, Log(k)), ONE, 3 * ONE), (Product.of(k, upto, k), x, y)],
}


@pytest.mark.parametrize("part", range(2))
def test_each_law_follows_in_coq(coqc, part):
    steps = [Step(name, arguments) for name, cases in CITATIONS.items() for arguments in cases]
    coqc(in_a_file(map(replayed, steps[part::2])))


def test_every_law_that_the_export_has_is_tried():
    assert {name for name in LAWS if laws.is_exported(name)} == set(CITATIONS)


SIMPLIFIED = [
    (Exp, 0),
    (Log, 1),
    (Log, Exp(x)),
    *((Power, x, exponent) for exponent in (0, 1, 3, -2, half, -2 * ONE / 3)),
    *((Power, *arguments) for arguments in [(1, x), (Exp(x), y), (-2, 3), (0, 0), (8, ONE / 3), (x * y, -1)]),
    *((Reciprocal, value) for value in (0, -half, Reciprocal(x), -2 * x**2 * Reciprocal(y))),
    *((Abs, value) for value in (a, -a - x**2, y - x, x - y, -half)),
    (Root, Rational(4, 9), 2),
    (Max, 1, half, 2),
    (Min, x, x),
    *((Choice, *arguments) for arguments in [(a, x, y), (-(x**2), x, y), (x, y, y)]),
    (Floor, -7 * half),
    (Floor, Binomial(2 * n, n) + Abs(n - 3) * Power(2, n) + Max(n, 2) + Sum.of(k, upto, k) + Factorial(n)),
    *((wave, turns * Pi() / 2) for wave in (Sin, Cos) for turns in (0, 3, -2)),
    *((inverse, value) for inverse in (Atan, Asin) for value in (0, 1, -1)),
    *((count, value) for count in (Factorial, Harmonic) for value in (0, 4)),
    (Binomial, 5, 2),
    (Binomial, 2, 3),
]


def test_each_simplification_follows_in_coq(coqc):
    def proved(kind, *arguments):
        def value(scope):
            return built(scope, kind, *(plain(scope, argument) for argument in arguments))

        return lemma(
            lambda scope: f"exact {equation(scope, value(scope))}.",
            lambda scope: f"{value(scope).code} = {scope.code(kind(*arguments))}",
        )

    coqc(in_a_file(proved(*case) for case in SIMPLIFIED))


def test_each_evident_sign_follows_in_coq(coqc):
    positive = [Pi() * Log(2), Min(a, Exp(x)), Choice(x, a, 1), Power(a, x), Product.of(k, upto, k + x**2)]
    positive += [x**2 + Root(a, 3) + Abs(y), Reciprocal(a) ** 3, Factorial(x)]
    weakly = [Power(x, 2 * n), Floor(a), Binomial(x, y), Reciprocal(x**2 + y**4), Max(x, 0), Power(Abs(x), y)]
    assert all(map(evidently_positive, positive)) and not any(map(evidently_integer, positive))
    coqc(in_a_file(replayed(Step("evident_sign", (term,))) for term in positive + weakly))


def test_the_rules_that_textbook_proofs_seldom_use_follow_in_coq(coqc):
    larger = rules.combination(Compare(k + a, ">=", k), ((a, ()),))
    never = logic.ranging(k, upto, Compare(ONE, ">", k), every=False)
    absurd = rules.combination(
        Compare(ZERO, ">", ZERO), ((ONE, (Compare(ONE, ">", k),)), (ONE, (Compare(k, ">=", ONE),)))
    )
    steps = [
        totals.termwise(k, upto, Compare(ZERO, ">"), ((two, Exp(k) + 1), (-two, ONE)), ZERO, by=[[]]),
        totals.termwise(k, upto, Compare(ZERO, "=="), ((ONE, k + 1), (-ONE, k)), -k, by=[[]]),
        totals.termwise(k, upto, Compare(ZERO, ">="), ((ONE, k + x**2), (-ONE, k)), ZERO, by=[[]]),
        totals.holder(k, upto, Exp(k), (Exp(k) ** 2, ONE), by=[[]]),
        totals.product_by_logs(k, upto, k + a, by=[[]]),
        totals.product_by_logs(k, upto, Exp(k * x), by=[[]]),
        totals.factorwise(k, upto, k, k + a, by=[[larger]]),
    ]
    chosen = replayed(rules.choose(never, k, by=[[absurd]]), never)
    nonzero = replayed(totals.nonzero_factors(k, upto, x, by=[[]]), Compare(x, "!="))
    coqc(in_a_file([*map(replayed, steps), chosen, nonzero]))
