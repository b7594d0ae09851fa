"""What a problem hands to a proof, and what it takes for a witness, without any search."""

import pytest
import sympy
from sympy import Contains, Eq, Implies, Q, Sum, log
from term_model import model_at

from theory import Claim, Example, Induction, norm
from theory.kernel.continuation import TIME, Continuation
from theory.kernel.problem import Problem
from theory.kernel.witnesses import Counterexample, replay
from theory.language.formulas import Unsupported
from theory.language.functions.constants import Pi
from theory.language.logic import Compare, all_of, conjuncts
from theory.language.meaning import sequence_for
from theory.language.terms import ONE, ZERO
from theory.notions import for_every

x, y = sympy.symbols("x y", real=True)
p = sympy.Symbol("p", positive=True)
i, m = sympy.symbols("i m", integer=True)
k = sympy.Symbol("k", integer=True, nonnegative=True)
n = sympy.Symbol("n", integer=True, positive=True)
prime = sympy.Symbol("q", prime=True)
a = sympy.IndexedBase("a")
h = sympy.Function("h")
A, B = (sympy.MatrixSymbol(name, n, n) for name in "AB")
ANY = y >= 0
NOT_POSITIVE = a[0] <= 0


def using(lemma, values, statement=ANY):
    return Problem(Claim("c", statement), [(lemma.at(values), Problem(lemma))])


@pytest.mark.parametrize(
    ("lemma", "values"),
    [
        (Claim("a hypothesis", x**2 >= x, [x >= 1]), {x: y}),
        (Claim("an assumption", sympy.Gt(2 * p, p, evaluate=False)), {p: y - 1}),
        (Claim("a fact", x**2 >= x, facts={"large": x >= 1}), {x: y}),
        (Claim("other integers", n**2 + x**2 >= 1), {}),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_what_a_lemma_adds_is_true_where_it_does_not_apply(lemma, values):
    assert model_at({x: 0, y: "1/2", n: 1}).holds(all_of(*using(lemma, values).lemmas))


def test_a_lemma_about_even_numbers_is_not_taken_to_every_integer():
    even = sympy.Symbol("e", even=True)
    problem = using(Claim("l", sympy.Ne(even, 1, evaluate=False)), {})
    assert model_at({even: 2}).holds(all_of(*problem.lemmas))


@pytest.mark.parametrize(
    ("lemma", "values", "complaint"),
    [
        (Claim("l", norm(A) >= x), {B: A}, "is no matrix of"),
        (Claim("l", norm(A) >= x), {A: sympy.MatrixSymbol("W", 2, n)}, "another shape"),
        (Claim("l", prime >= x), {prime: n}, "cannot be checked"),
        (Claim("l", a[1] >= x), {a[1]: y}, "distinct symbols"),
        (Claim("l", a[i, i] >= x), {a[i, i]: y}, "distinct symbols"),
        (Claim("l", h(k) >= x), {h(k): h(k + 1)}, "has that sequence"),
        (Claim("l", a[i] >= x), {sympy.IndexedBase("b", positive=True)[i]: y}, "give a hypothesis"),
    ],
)
def test_what_is_no_instance_is_refused(lemma, values, complaint):
    with pytest.raises(Unsupported, match=complaint):
        using(lemma, values)


def test_a_symmetric_matrix_is_replaced_by_a_symmetric_one_alone():
    problem = using(Claim("l", Eq(norm(A - A.T), 0), [Q.symmetric(A)]), {A: B})
    assert problem.applications[0].premise != all_of()


@pytest.mark.parametrize("constants", [{x: ONE}, {p: Pi()}, {p: ZERO}], ids=str)
def test_a_constant_has_a_rational_value_that_fits_it(constants):
    with pytest.raises(Unsupported, match="no constant"):
        Problem(Claim("c", x <= p, exists=[p]), constants=constants)


@pytest.mark.parametrize(("index", "start"), [(n, 0), (prime, 1)])
def test_an_induction_runs_over_what_its_index_may_be(index, start):
    plan = Induction(index, start=start, step={"s": h(index + 1) <= h(index)})
    with pytest.raises(Unsupported, match="exclude some integers"):
        Problem(Claim("c", h(index) <= 1, induction=plan))


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        (Claim("c", Sum(sympy.Trace(sympy.MatrixSymbol("M", k, k)), (k, 0, n)) >= x), "depends on the index"),
        (Claim("c", Sum(a[i], (i, 1, n)) >= n, [a[m] >= 1, m <= n]), "an index in one hypothesis"),
        (Claim("c", a[4] >= 0, [a[prime] >= 0]), "what it runs over"),
    ],
)
def test_an_unclear_index_is_refused(claim, complaint):
    with pytest.raises(Unsupported, match=complaint):
        Problem(claim)


def test_an_index_keeps_to_its_declaration():
    problem = Problem(Claim("c", Sum(a[i], (i, 0, k)) >= 0, [a[n] >= 0]))
    assert model_at({k: 2, sequence_for(a): lambda at: at - 1}).holds(problem.hypotheses)


def test_a_range_that_does_not_exist_meets_no_hypothesis():
    problem = Problem(Claim("c", ANY, [for_every(i >= -9, (i, 0, log(x)))]))
    assert not model_at({x: 0}).holds(problem.hypotheses)


@pytest.mark.parametrize(
    ("claim", "values", "objection"),
    [
        (Claim("c", x >= 1, quantities={x: "a norm"}, witness=Example("", dict)), {x: 0.5}, "a float"),
        (Claim("c", Sum(a[i] ** 2 + 1, (i, 1, n)) >= 1), {n: 0}, "its symbols' assumptions"),
        (Claim("c", p >= x, [x <= 0]), {p: -1, x: 0}, "its symbols' assumptions"),
        (Claim("c", x >= y), {x: 0}, "no value for y"),
        (Claim("c", x >= 1, [x >= 1]), {x: 0}, "meet the hypothesis"),
        (Claim("c", log(x) <= x), {x: -1}, "break the statement"),
    ],
)
def test_what_is_no_witness_gets_an_objection(claim, values, objection):
    assert objection in replay(Problem(claim), values)


def test_only_a_comparison_has_two_sides():
    problem = Problem(Claim("c", ~Contains(x, sympy.Interval(0, 1), evaluate=False)))
    assert replay(problem, {x: 0}).sides(problem) is None


def continuation(given, values, statement=NOT_POSITIVE):
    problem = Problem(Claim("c", statement, given))
    found = replay(problem, dict(enumerate_terms(values)) | {x: 1, k: 0})
    assert isinstance(found, Counterexample), found
    return Continuation(problem, found)


def enumerate_terms(values):
    return values.items() if isinstance(values, dict) else ((a[at], value) for at, value in enumerate(values))


TERM = sequence_for(a)
FALLING = [a[i + 1] <= a[i] - 1, a[i] >= 0]


def test_a_recurrence_that_fails_later_leaves_a_step_that_is_false():
    _, step = continuation(FALLING, [9, 8]).continued(1, {TERM: TERM(TIME - 1) - 1})
    model = model_at({TIME: 10, TERM: lambda at: 9 - at})
    assert model.holds(step.assumes)
    assert not model.holds(step.goal)


def test_a_recurrence_has_to_keep_a_sequence_within_its_declaration():
    b = sympy.IndexedBase("b", positive=True)
    term = sequence_for(b)
    going = continuation([b[i + 1] <= b[i]], {b[0]: 9, b[1]: 8}, b[0] <= 1)
    _, step = going.continued(1, {term: term(TIME - 1) - 1})
    assert not model_at({TIME: 9, term: lambda at: 9 - at}).holds(step.goal)


@pytest.mark.parametrize(
    ("cut", "recurrence"),
    [
        (0, {TERM: TERM(TIME - 1) - 1}),
        (1, {}),
        (1, {TERM: TERM(TIME + 1)}),
        (1, {TERM: TERM(TIME - 1) + 1}),
    ],
    ids=["too early", "no recurrence", "not backwards", "first terms"],
)
def test_a_recurrence_is_refused(cut, recurrence):
    assert continuation([a[i + 1] <= a[i]], [1, 1]).continued(cut, recurrence) is None


@pytest.mark.parametrize(
    ("given", "values", "statement", "complaint"),
    [
        ([a[2 * i] >= 0], [1], a[0] <= 0, "does not follow"),
        ([Sum(a[m], (m, 2, i + 2)) >= a[i]], [1] * 3, a[0] <= 0, "does not follow"),
        ([Sum(a[m * (i - m)], (m, 0, i)) >= a[i]], [1], a[0] <= 0, "not linear"),
        ([a[i, i] >= 0], {a[0, 0]: 1}, a[0, 0] <= 0, "not linear"),
        ([Implies(i < m, a[i] <= a[m])], [1], a[0] <= 0, "second index"),
        ([Sum(m - 1, (m, 0, a[i + 1])) >= -5], [1, 1], a[0] <= 0, "second index"),
        ([a[m] + a[i] >= Sum(a[i], (i, 0, 1))], [1, 1], a[0] <= 0, "runs inside another"),
        ([a[i] >= 0], {a[0]: 1, a[0, 0]: 1}, a[0, 0] <= 0, "cannot continue"),
    ],
)
def test_hypotheses_whose_reach_is_unclear_are_not_continued(given, values, statement, complaint):
    with pytest.raises(Unsupported, match=complaint):
        continuation(given, values, statement)


def test_a_sequence_of_primes_is_not_continued():
    b = sympy.IndexedBase("b", prime=True)
    with pytest.raises(Unsupported, match="cannot continue"):
        continuation([b[i] >= 3], {b[0]: 5}, b[0] <= 3)


@pytest.mark.parametrize(("place", "complaint"), [(sympy.sqrt(2), "cannot continue"), (600, "too high")])
def test_a_term_at_an_odd_place_is_not_continued(place, complaint):
    problem = Problem(Claim("c", h(x) <= 0, induction=Induction(k, step={"s": h(k) >= 0})))
    found = replay(problem, {x: place, h(x): 1, h(0): 1})
    with pytest.raises(Unsupported, match=complaint):
        Continuation(problem, found)


@pytest.mark.parametrize(
    ("statement", "index", "ranges"),
    [
        (Sum(a[i], (i, 0, m), (m, 1, n)) >= 0, i, {(0, n)}),
        (Sum(a[i], (i, 0, n - m), (m, 1, n)) >= 0, i, {(0, n - 1)}),
        (Sum(a[i], (i, 0, k * m), (m, 1, n)) >= 0, i, {(1, n)}),
        (Sum(a[i], (i, 0, m**2), (m, 1, n)) >= 0, i, {(1, n)}),
        (Sum(a[i], (i, 2, n)) >= 0, m, {(2, n)}),
        (Sum(a[n], (n, 0, k)) >= 0, n, {(0, k)}),
    ],
    ids=[
        "rising",
        "falling",
        "of unknown slope",
        "not linear",
        "unbound",
        "its own, though declared positive",
    ],
)
def test_an_index_runs_over_all_that_a_sum_reaches(statement, index, ranges):
    parts = conjuncts(Problem(Claim("c", statement, [a[index] >= 0])).hypotheses)
    assert {part.over.args for part in parts} == ranges
    assert all(part.at(x) == Compare(sequence_for(a)(x), ">=") for part in parts)
