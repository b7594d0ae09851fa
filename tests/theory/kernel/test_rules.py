"""Steps built by hand, each of which would prove something false but for one side condition of its rule."""

import pytest
import sympy
from sympy import Rational
from term_model import model_at

from theory.kernel import rules, totals
from theory.kernel.computed import computed, exp_above_line, exp_below_chord, near_line
from theory.kernel.polynomials import Ring
from theory.kernel.steps import Branch, InvalidProof, Step, replay
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.piecewise import Abs
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin, Sin
from theory.language.integrals import Integral, integrable
from theory.language.logic import FALSE, TRUE, Compare, Ranging, all_of, conjuncts, disjuncts, negate, ranging
from theory.language.ranges import Beyond, From, Integers, Interval, Reals
from theory.language.terms import ONE, ZERO, Bound, Local

x, y = sympy.symbols("x y", real=True)
f = sympy.Function("f")
t = Local("t", real=True)
i = Local("i", integer=True)
j = Local("j", integer=True, positive=True)
HALF = sympy.S.Half
SPAN = Integers(x, y)
UNIT = Interval(0, 1)
POSITIVE = Compare(x, ">")
WEAK = Compare(x, ">=")
EVERY = ranging(i, SPAN, Compare(f(i), ">"))
SOME = negate(EVERY)
ABSURD = Compare(ZERO, ">", ZERO)
CONTRADICTION = rules.combination(ABSURD, ((ONE, (POSITIVE,)), (ONE, (negate(POSITIVE),))))


def run(steps, *known, goal=TRUE):
    replay(tuple(steps), set(), Branch(all_of(*known), goal))


def summed(body, relation=">=", coefficient=ONE, index=i, over=SPAN, potential=ZERO):
    return totals.termwise(index, over, Compare(ZERO, relation), ((coefficient, body),), potential)


def named(step):
    return getattr(step, "name", None)


def test_sound_steps_are_replayed():
    run([CONTRADICTION], POSITIVE, negate(POSITIVE), goal=FALSE)
    run([rules.have(POSITIVE, by=[[rules.clash(POSITIVE)]])], POSITIVE, goal=POSITIVE)
    run([rules.instance(EVERY, x)], EVERY)


@pytest.mark.parametrize(
    ("step", "known", "complaint"),
    [
        (rules.clash(POSITIVE), [POSITIVE], "not known"),
        (rules.clash(POSITIVE), [negate(POSITIVE)], "not known"),
        (rules.cases(POSITIVE, ()), [], "not known"),
        (rules.instance(EVERY, x), [], "not known"),
        (rules.choose(SOME, i, by=[[]]), [], "not known"),
        (CONTRADICTION, [POSITIVE], "not known"),
        (rules.have(POSITIVE, by=[[]]), [], "ends before its goal"),
        (rules.cases(POSITIVE, (POSITIVE,), by=[[]]), [POSITIVE], "ends before its goal"),
        (rules.choose(SOME, i, by=[[]]), [SOME], "ends before its goal"),
        (rules.have(POSITIVE), [], "lacks a case"),
    ],
    ids=named,
)
def test_a_step_needs_its_premises_and_its_side_proofs(step, known, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        run([step], *known)


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (Step("guess", ()), "no rule or law"),
        (rules.have(POSITIVE, POSITIVE), "does not take"),
        (rules.have(x), "does not take"),
        (rules.combination(Compare(1 / x, "==", ONE), ()), "no term"),
        (rules.combination(Compare(sympy.sqrt(x), ">="), ()), "no term"),
        (rules.have(Compare(sympy.exp(x), ">")), "no term"),
        (rules.have(Compare(Bound("#0", integer=True), "integer")), "no term"),
        (rules.have(Ranging(Bound("#0", integer=True), Reals(), FALSE, every=True)), "no term"),
        (rules.cases(POSITIVE, (x,)), "not a condition"),
        (rules.combination(WEAK, ((ONE, (EVERY,)),)), "not a comparison"),
        (rules.combination(WEAK, ((WEAK, (WEAK,)),)), "not a term"),
        (rules.combination(WEAK, ((ONE, (Compare(x, "fractional"),)),)), "nothing of a sign"),
        (rules.combination(WEAK, ((x, ()),)), "may be negative"),
        (rules.combination(WEAK, ((ONE, ()),)), "identity is false"),
        (rules.combination(POSITIVE, ((ONE, (WEAK,)),)), "sign of its conclusion"),
        (rules.combination(Compare(x * y**2, ">"), ((y**2, (POSITIVE,)),)), "sign of its conclusion"),
        (rules.combination(Compare(x, "=="), ((ONE, (WEAK,)),)), "sign of its conclusion"),
        (rules.combination(Compare(x, "!="), ((ONE, (WEAK,)),)), "sign of its conclusion"),
        (rules.instance(SOME, x), "for every index"),
        (rules.choose(EVERY, i), "for some index"),
        (rules.choose(SOME, j), "declared to be more"),
        (rules.induction(j, ZERO, Compare(j, ">")), "declared to be more"),
        (rules.induction(i, x, Compare(i, ">=", x)), "at an integer"),
        (rules.induction(i, i - 1, Compare(i, ">")), "at a fixed place"),
        (rules.mean_value(i, i, x, y, True), "not a plain real"),
        (rules.mean_value(t, t, t, y, True), "ends of an interval move"),
        (rules.mean_value(t, Floor(t), x, y, True), "no derivative"),
        (summed(j, index=j), "declared to be more"),
        (summed(i, coefficient=i), "a constant depends"),
        (summed(i, coefficient=WEAK), "not a term"),
        (summed(i, over=Integers(x, i)), "a constant depends"),
        (summed(f(i), "!="), "only the sign"),
        (totals.holder(j, SPAN, j, (j,)), "declared to be more"),
        (totals.holder(i, SPAN, i, ()), "not a term"),
        (totals.holder(i, SPAN, i, (WEAK,)), "not a term"),
        (totals.product_by_logs(j, SPAN, j), "declared to be more"),
        (totals.factorwise(j, SPAN, j, j), "declared to be more"),
        (totals.nonzero_factors(j, SPAN, j), "declared to be more"),
        (totals.continuous_integrand(j, UNIT, Reciprocal(j)), "declared to be more"),
        (totals.antiderivative(j, UNIT, j, j, True), "declared to be more"),
        (totals.antiderivative(t, UNIT, t, Floor(t), True), "no derivative"),
        (totals.dominated(t, Reals(), ONE, t, t, t), "a constant depends"),
        (totals.dominated(t, Reals(), ZERO, Abs(t), x, y), "no derivative"),
    ],
    ids=named,
)
def test_a_step_is_refused(step, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        _ = step.inference


@pytest.mark.parametrize(
    "step",
    [
        rules.choose(SOME, i),
        rules.induction(i, -ONE, Compare(i, ">")),
        rules.mean_value(t, t, x, y, True),
        summed(i),
        totals.holder(i, SPAN, i, (i,)),
        totals.product_by_logs(i, SPAN, i),
        totals.factorwise(i, SPAN, i, i),
        totals.nonzero_factors(i, SPAN, i),
        totals.continuous_integrand(t, UNIT, t),
        totals.antiderivative(t, UNIT, t, t, True),
        totals.dominated(t, UNIT, t, t, x, y),
    ],
    ids=named,
)
def test_what_is_known_of_a_variable_is_not_known_of_every_index(step):
    proofs = ((),) * len(step.inference.branches)
    with pytest.raises(InvalidProof, match="is not new"):
        run([Step(step.name, step.arguments, proofs)], SOME, Compare(i, ">"), Compare(t, ">"))


@pytest.mark.parametrize(
    ("step", "at"),
    [
        (rules.induction(i, -ONE, Compare(i, ">")), 0),
        (rules.induction(i, -ONE, Compare(ZERO, ">", i)), -1),
        (rules.mean_value(t, -t, x, y, False), 1),
        (rules.mean_value(t, t - Reciprocal(t), ZERO, y, False), 0),
        (rules.mean_value(t, Root(t**2, 2), x, y, False), 0),
        (summed(i), -1),
        (summed(ZERO, potential=-i), 0),
        (totals.holder(i, SPAN, ZERO, (i, i)), -1),
        (totals.holder(i, SPAN, i + 1, (i, i)), 1),
        (totals.product_by_logs(i, SPAN, i), 0),
        (totals.factorwise(i, SPAN, i, i + 1), -1),
        (totals.factorwise(i, SPAN, i + 1, i), 1),
        (totals.nonzero_factors(i, SPAN, i), 0),
        (totals.continuous_integrand(t, UNIT, Reciprocal(t)), 0),
        (totals.continuous_integrand(t, UNIT, Reciprocal(t - 1)), 1),
        (totals.antiderivative(t, UNIT, ZERO, -Reciprocal(t), True), 0),
        (totals.antiderivative(t, UNIT, ONE, ZERO, True), HALF),
        (totals.antiderivative(t, UNIT, ZERO, t, False), HALF),
        (totals.antiderivative(t, Interval(-1, 1), ZERO, Root(t**2, 2), True), 0),
        (totals.dominated(t, Reals(), ZERO, -Reciprocal(t), x, y), 0),
        (totals.dominated(t, Reals(), -ONE, ZERO, x, y), 0),
        (totals.dominated(t, Reals(), ONE, ZERO, x, y), 0),
        (totals.dominated(t, Reals(), ONE, t, x, y), -5),
        (totals.dominated(t, Reals(), ONE, t, x, y), 5),
    ],
    ids=named,
)
def test_a_side_proof_is_asked_for_that_fails_at_a_point(step, at):
    model = model_at({x: -2, y: 2, i: at, t: at})
    assert any(model.holds(side.assumes) and not model.holds(side.goal) for side in step.inference.branches)


@pytest.mark.parametrize(
    ("step", "first", "last"),
    [
        (rules.instance(ranging(i, SPAN, Compare(i, ">=", x)), x - 1), 0, 1),
        (rules.instance(ranging(i, SPAN, Compare(y, ">=", i)), y + 1), 0, 1),
        (rules.instance(ranging(i, SPAN, Compare(2 * i, "!=", ONE)), HALF), 0, 1),
        (rules.mean_value(t, t, x, y, False), 1, 0),
        (rules.mean_value(t, t, x, y, True), 0, 0),
        (summed(ONE), 3, 0),
        (summed(1 + i**2, ">"), 1, 0),
        (summed(2 * i - 1, "==", potential=-(i**2)), HALF, 2),
        (summed(2 * i - 1, "==", potential=-(i**2)), 0, HALF),
        (totals.holder(i, SPAN, ZERO, (ONE,)), 3, 0),
        (totals.product_by_logs(i, SPAN, Exp(ONE)), 3, 0),
    ],
    ids=named,
)
def test_what_a_step_gives_is_true_outside_its_range_too(step, first, last):
    assert model_at({x: first, y: last}).holds(step.inference.gives)


def test_an_induction_says_nothing_before_its_start():
    gives = rules.induction(j, sympy.Integer(5), Compare(j, ">", ONE)).inference.gives
    assert gives.over == From(5)
    assert model_at({}).holds(rules.instance(gives, ONE).inference.gives)


@pytest.mark.parametrize(
    ("over", "outside"), [(Beyond(0), 0), (UNIT, 0), (UNIT, 1)], ids=["beyond", "low", "high"]
)
def test_an_open_interval_has_no_instance_at_its_ends(over, outside):
    claim = ranging(t, over, Compare(t, "!=", sympy.Integer(outside)))
    assert model_at({x: outside}).holds(rules.instance(claim, x).inference.gives)


def test_an_integral_is_bounded_only_where_it_exists_and_its_limits_are_in_order():
    over = Interval(x, y)
    escapes = disjuncts(totals.antiderivative(t, over, t, t, True).inference.gives)
    assert {Compare(x, ">", y), negate(integrable(t, over, t))} <= set(escapes)
    bound = conjuncts(totals.dominated(t, over, t, t, x, y).inference.gives)[-1]
    assert disjuncts(bound) == (Compare(x, ">", y), Compare(y - x, ">=", Integral.of(t, over, t)))


def test_continuity_is_asked_for_within_the_interval_alone():
    (side,) = totals.continuous_integrand(t, UNIT, Log(t + 1) + Log(2 - t)).inference.branches
    assert not any(model_at({t: at}).holds(side.assumes) for at in (-1, 2))


@pytest.mark.parametrize(
    "fact",
    [
        computed(Compare(Exp(ONE), ">", Rational(2719, 1000))),
        computed(POSITIVE),
        exp_above_line(Exp(x), ONE, Rational(2719, 1000)),
        exp_above_line(Exp(x), ONE, -ONE),
        exp_below_chord(Exp(x), ZERO, ONE, ONE, Rational(2718, 1000)),
        exp_below_chord(Exp(x), ZERO, ONE, Rational(999, 1000), Rational(3)),
        exp_below_chord(Exp(x), ONE, ZERO, Rational(3), ONE),
        near_line(Sin(x), ZERO, ONE, ZERO, ONE, Rational(1, 10)),
        near_line(Reciprocal(x), ZERO, ONE, ZERO, ZERO, Rational(100)),
        near_line(Root(x, 2), ONE, ONE, ZERO, ZERO, Rational(100)),
        near_line(Asin(x), ONE, ONE, ZERO, ZERO, Rational(100)),
    ],
    ids=lambda fact: fact.law.name,
)
def test_a_number_that_is_rounded_the_wrong_way_is_not_confirmed(fact):
    with pytest.raises(Unsupported, match="does not confirm"):
        fact.condition()


def test_a_slope_bounds_a_function_only_where_that_is_differentiable(monkeypatch):
    """Today's slopes cannot be enclosed outside their domains, so it takes a record that says less."""
    monkeypatch.setattr(Sin, "differentiable", lambda self: Compare(self.args[0], "!="))
    with pytest.raises(Unsupported, match="does not confirm"):
        near_line(Sin(y), ZERO, ONE, ZERO, ZERO, Rational(100)).condition()


def test_a_bound_near_a_point_has_one_variable():
    with pytest.raises(Unsupported, match="only the first argument"):
        near_line(Power(x, y), ONE, HALF, ZERO, ZERO, Rational(100)).condition()


@pytest.mark.parametrize("at", [Rational(-7, 2), -2, -1, -HALF, 0, HALF, 1, 2, 30])
def test_a_line_bounds_a_function_only_where_it_says_so(at):
    facts = [
        exp_below_chord(Exp(x), ZERO, ONE, ONE, Rational(2719, 1000)),
        exp_below_chord(x**2, -9 * ONE, -8 * ONE, ONE / 1000, ONE / 1000),
        exp_below_chord(x**2, 2 * ONE, 3 * ONE, 8 * ONE, 21 * ONE),
        exp_below_chord(x**2, -12 * ONE, ZERO, ONE / 1000, ONE),
        exp_above_line(Log(x), ZERO, ONE),
        near_line(Sin(x), ZERO, HALF, ZERO, ONE, Rational(1, 10)),
    ]
    assert all(model_at({x: at}).holds(fact.condition()) for fact in facts)


def test_a_ring_refuses_to_work_without_end():
    large = (2**30000 * x + y + 1) ** 12
    with pytest.raises(Unsupported, match="too large"):
        Ring([large]).polynomial(large)
