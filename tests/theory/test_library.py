"""Each named theorem holds where both sides are known exactly, and a proof has to show its hypotheses."""

import itertools
import math
import random

import pytest
import sympy
from sympy import Abs, Eq, Sum, exp, log
from sympy.stats import Expectation, Probability
from sympy.stats.rv import RandomSymbol

import theory
from theory import Claim, check, library, norm
from theory.kernel.derivation import is_cited, problem_with
from theory.kernel.problem import Problem
from theory.language.logic import TRUE
from theory.language.notions import independent_functions
from theory.library import for_every, independent, maximum
from theory.notions import Predicate
from theory.prover.strategy import Strategy
from theory.solver.queries import Budget

ROUNDING = 1e-9


class Space:
    """Independent coins. `values` holds numbers, or functions of the tosses and of subscripts."""

    def __init__(self, heads, **values):
        self.values = values
        self.outcomes = [
            (tosses, math.prod(p if toss else 1 - p for p, toss in zip(heads, tosses, strict=True)))
            for tosses in itertools.product((0, 1), repeat=len(heads))
        ]

    def value(self, part, tosses=None, **bound):
        if isinstance(part, Expectation | Probability):
            return sum(chance * self.value(part.args[0], at, **bound) for at, chance in self.outcomes)
        if isinstance(part, Sum | maximum | for_every):
            index, first, last = part.args[1]
            members = range(int(first), self.value(last) + 1)
            join = {Sum: sum, maximum: max, for_every: all}[type(part)]
            return join(self.value(part.args[0], tosses, **bound, **{index.name: at}) for at in members)
        if isinstance(part, sympy.Indexed):
            return self.values[part.base.name](tosses, *(bound[index.name] for index in part.indices))
        if part.is_symbol:
            known = {**self.values, **bound}[str(part)]
            return known(tosses) if callable(known) else known
        if part.is_number:
            return float(part)
        arguments = [self.value(argument, tosses, **bound) for argument in part.args]
        return OPERATIONS[part.func](*arguments)

    def meets(self, theorem):
        """The notions hold by the construction of each instance."""
        notions = (independent, library.bounded_differences, Predicate)
        formulas = [formula for formula in theorem.given.values() if not formula.has(*notions)]
        return all(self.value(formula, tosses) for formula in formulas for tosses, _ in self.outcomes)


OPERATIONS = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: math.prod(factors),
    sympy.Pow: pow,
    sympy.And: lambda *parts: all(parts),
    exp: math.exp,
    log: math.log,
    Abs: abs,
    Eq: lambda left, right: abs(left - right) < ROUNDING,
    sympy.Le: lambda left, right: left <= right + ROUNDING,
    sympy.Ge: lambda left, right: left >= right - ROUNDING,
    sympy.Lt: lambda left, right: left < right,
    sympy.Gt: lambda left, right: left > right,
}


def instance(theorem, draw):
    """A small space on which the hypotheses of `theorem` hold."""
    n = draw.randint(1, 3)
    N = draw.randint(1, 4)
    p = draw.choice([0.5, draw.random()])
    a = draw.uniform(-2, 1)
    width = draw.uniform(0.1, 3)
    t = draw.choice([draw.uniform(0.01, 1.5), 1 - p]) * width
    ends = {"a": a, "b": a + width, "n": n, "N": N, "t": t}
    signs = [[draw.choice([-1, 1]) for _ in range(n)] for _ in range(N)]
    if theorem is library.hoeffding_lemma:
        return Space([p], Z=lambda w: a + width * w[0], s=draw.uniform(-2, 2), **ends)
    if theorem in (library.hoeffding, library.hoeffding_two_sided):
        return Space([p] * n, X=lambda w, i: a + width * w[i - 1], m=a + width * p, **ends)
    if theorem is library.bernstein:
        variance = n * width**2 * p * (1 - p)
        return Space(
            [p] * n, X=lambda w, i: width * (w[i - 1] - p), M=width * (1 - p), v=variance, n=n, t=t * n
        )
    if theorem is library.mcdiarmid:
        join = draw.choice([sum, max])
        return Space([p] * n, Z=lambda w: width * join(w), c=lambda *_: width, v=n * width**2, n=n, t=t * n)
    if theorem is library.union_bound:
        return Space([p] * N, X=lambda w, j: w[j - 1], s=draw.random(), N=N)
    if theorem is library.finite_class:
        coins = {"X": lambda w, j, i: a + width * w[(j - 1) % 2 * n + i - 1], "mu": lambda *_: a + width * p}
        return Space([p] * 2 * n, **coins, **ends)
    if theorem is library.massart:
        vectors = {"X": lambda w, i: 2 * w[i - 1] - 1, "c": lambda _, j, i: width * signs[j - 1][i - 1]}
        return Space([0.5] * n, **vectors, r=width * math.sqrt(n), **ends)
    if theorem is library.covering_volume:  # cubes, whose covering numbers are known
        return Space([], N=math.ceil(width / t) ** n, d=n, R=width, r=t)
    if theorem is library.packing_volume:  # a grid in a cube, whose spacing is just above r
        return Space([], N=math.ceil(2 * width / t) ** n, d=n, b=width, r=t)
    if theorem is library.bretagnolle_huber_carol:
        return Space([p] * n, Z=lambda w: 2 * abs(sum(w) / n - p), K=2, n=n, t=2 * t / width)
    if theorem is library.uniform_law:  # one function, so N(t) = 1
        integral = width * math.sqrt(math.log(2))
        return Space([p] * n, Z=lambda w: width * abs(sum(w) / n - p), J=integral, b=width, M=width, n=n, t=t)
    if theorem is library.mean_value:  # an arc of the unit circle, at constant speed
        return Space([], Y=2 * math.sin(width / 2), Z=width)
    # Two cells, on each of which the loss is constant: (2, 0)-robust.
    return Space(
        [p] * n, Z=lambda w: width * abs(sum(w) / n - p), K=2, epsilon=0, M=width, n=n, delta=draw.random()
    )


def spaces(theorem):
    draw = random.Random(0)
    return (instance(theorem, draw) for _ in range(20))


@pytest.mark.parametrize("theorem", library.THEOREMS, ids=lambda theorem: theorem.id)
def test_a_theorem_holds_on_exact_instances(theorem):
    assert theorem.source
    for space in spaces(theorem):
        assert space.meets(theorem)
        assert space.value(theorem.statement)


@pytest.mark.parametrize(
    ("theorem", "old", "new"),
    [
        (library.hoeffding_lemma, library.s**2, library.s**2 * sympy.Rational(4, 5)),
        (library.hoeffding, library.t**2, 2 * library.t**2),
        (library.hoeffding_two_sided, library.t**2, 2 * library.t**2),
        (library.bernstein, library.t**2, 3 * library.t**2),
        (library.mcdiarmid, library.t**2, 2 * library.t**2),
        (library.union_bound, Probability(library.X[library.j] >= library.s), sympy.Rational(1, 5)),
        (library.finite_class, library.t**2, 3 * library.t**2),
        (library.massart, library.r, library.r / 2),
        (library.covering_volume, 1 + 2 * library.R / library.r, library.R / library.r),
        (library.xu_mannor, library.M, library.M / 8),
        (library.packing_volume, library.b, library.b / 2),
        (library.bretagnolle_huber_carol, library.t**2, 3 * library.t**2),
        (library.uniform_law, library.J, -library.J / 24),
        (library.mean_value, library.Z, library.Z * sympy.Rational(9, 10)),
    ],
)
def test_the_instances_would_notice_a_stronger_theorem(theorem, old, new):
    stronger = theorem.statement.xreplace({old: new})
    assert not all(space.value(stronger) for space in spaces(theorem))


i, j = sympy.symbols("i j", integer=True)
s, size, d = sympy.symbols("s H d", integer=True, positive=True)
eps, risk = sympy.symbols("epsilon risk", positive=True)
Y = library.random_sequence("Y")
W = RandomSymbol(sympy.Symbol("W"))
SAMPLE = (i, 1, s)
CLASS = (j, 1, size)
TAIL = Claim(
    "tail",
    Probability(Sum(Y[i] ** 2, SAMPLE) / s - risk >= eps) <= exp(-2 * s * eps**2),
    given=[independent(Y[i], SAMPLE), Abs(Y[i]) <= 1, Eq(Expectation(Y[i] ** 2), risk)],
    uses=[library.hoeffding(X=lambda k: Y[k] ** 2, a=0, b=1, m=risk, n=s, t=eps)],
)


def test_a_cited_proof_names_its_theorem_and_rechecks():
    result = theory.recheck(TAIL, check(TAIL).proof.to_json())
    assert result.basis == "cited"
    assert any("Hoeffding's inequality" in name and "1963" in name for name in result.assumes)


def test_a_stronger_constant_is_refuted_by_a_witness_that_replays():
    stronger = TAIL.replace(statement=TAIL.statement.lhs <= exp(-20 * s * eps**2))
    witness = check(stronger).witness
    assert check(stronger.replace(witness=witness)).replayed


@pytest.mark.parametrize("dropped", TAIL.given)
def test_a_hypothesis_that_is_not_given_stays_a_premise_of_the_instance(dropped):
    given = {name: formula for name, formula in TAIL.given.items() if name != dropped}
    weaker = TAIL.replace(given=given)
    problem = problem_with(weaker, (), {})
    strategy = Strategy.of_problem(problem, Budget(300_000, 50_000))
    assert strategy.known == []
    assert "which was not shown" in strategy.remarks[0]


def test_only_the_library_itself_is_trusted():
    x = sympy.Symbol("x", real=True)
    axiom = library.Theorem("library.hoeffding", x > x**2 + 1)
    assert not is_cited(axiom)
    assert not is_cited(library.hoeffding.replace(given=[]))


@pytest.mark.parametrize("value", [Y[i] + Y[1], Y[i] * W, Y[i + 1], Y[1]])
def test_a_function_of_other_variables_is_not_taken_to_be_independent(value):
    def family(term):
        claim = Claim("family", risk > eps, [independent(term, SAMPLE)])
        return Problem(claim).given["H1"].left.args[1]

    assert independent_functions(family(Y[i]), family(value)).condition() == TRUE
    assert independent_functions(family(Y[i]), family(i * exp(Y[i]))).condition() != TRUE


@pytest.mark.parametrize(
    "claim",
    [
        Claim("statement", independent(Y[i], SAMPLE)),
        Claim("denied", risk > eps, [~independent(Y[i], SAMPLE)]),
        Claim("inside", risk > eps, [for_every(Y[i] > 0, SAMPLE) | (risk > 1)]),
    ],
    ids=lambda claim: claim.id,
)
def test_a_notion_can_only_be_assumed(claim):
    assert "can only be a hypothesis" in check(claim).reason


def test_a_theorem_needs_a_value_for_each_variable():
    with pytest.raises(TypeError, match="takes a value for each of"):
        library.hoeffding(X=Y, n=s)


def test_a_maximum_is_written_out_in_a_witness():
    a = sympy.IndexedBase("a")
    witness = check(Claim("first", maximum(a[j], CLASS) <= a[1])).witness
    assert max(witness[a[k + 1]] for k in range(witness[size])) > witness[a[1]]


def test_a_lemma_takes_other_vectors_and_sequences():
    x, y, u = (sympy.MatrixSymbol(name, d, 1) for name in "xyu")
    triangle = Claim("triangle", norm(x + y) <= norm(x) + norm(y))
    result = check(Claim("turned", norm(u - x) <= norm(u) + norm(x), uses=[triangle.at({x: u, y: -x})]))
    assert result.basis == "definitions"
    long = sympy.MatrixSymbol("long", d + 1, 1)
    assert (
        "another shape"
        in check(Claim("odd", norm(long) >= eps - eps**2 - 1, uses=[triangle.at({x: long})])).reason
    )


def test_a_sequence_that_is_declared_positive_cannot_be_replaced():
    a = sympy.IndexedBase("a", positive=True)
    lemma = Claim("positive", sympy.Gt(Sum(a[i], SAMPLE), 0, evaluate=False))
    claim = Claim("any", eps**2 + 1 > eps, uses=[lemma.at({a[i]: -i})])
    assert "cannot be checked at other values" in check(claim).reason
