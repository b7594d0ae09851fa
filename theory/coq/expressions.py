"""Numbers as Coq sees them, each beside the kernel's term for it and the way from one to the other.

The kernel simplifies a term as it is built: exp(0) is 1, and log(exp(x)) is x. Coq substitutes and no more.
So each value of a function that is not written as the kernel's comes with a tactic that rewrites it, and
what is left after those is an identity of polynomials.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import sympy

from theory.coq import evidence, syntax
from theory.coq.scope import NAMES, Scope, assembled, congruent
from theory.coq.syntax import Code, applied, by, given, use
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.counting import Binomial, Factorial, Harmonic
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.piecewise import Abs, Choice, Extreme
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin, Atan, Wave
from theory.language.logic import All, Compare, Condition
from theory.language.ranges import Integers
from theory.language.terms import ONE, Node, Term, evidently_positive, factors_of, stand_in, symbols_in
from theory.language.totals import Accumulation, Product, Sum

Rewrites: TypeAlias = Mapping[str, str]
"""For the text of a value, the tactic that puts the kernel's term in its place."""
OPERATIONS = {Sum: "Rplus 0", Product: "Rmult 1"}
_MOST_RIGHT_ANGLES = 64


class Rewritable(Protocol):
    @property
    def rewrites(self) -> Rewrites: ...


@dataclass(frozen=True)
class Expression:
    code: Code
    term: Term
    rewrites: Rewrites = field(default_factory=dict)


Body: TypeAlias = Callable[[Scope, Expression], Expression]
Values: TypeAlias = Mapping[Term, Expression]


def merged(parts: Iterable[Rewritable]) -> Rewrites:
    return {text: tactic for part in parts for text, tactic in part.rewrites.items()}


def rewriting(*parts: Rewritable) -> list[str]:
    """The tactics for `parts`. Longer values go first, since shorter ones may stand inside them."""
    rewrites = merged(parts)
    return [rewrites[text] for text in sorted(rewrites, key=len, reverse=True)]


def settled(*parts: Rewritable) -> str:
    """The tactic for a goal that is linear once `parts` are rewritten."""
    return "; ".join([*rewriting(*parts), "algebra"])


def equation(scope: Scope, expression: Expression) -> str:
    """The proof that `expression` equals its term."""
    code = scope.code(expression.term)
    if code == expression.code:
        return use("eq_refl", code)
    return by(settled(expression), syntax.related(expression.code, "=", code))


def rewritten(scope: Scope, code: Code, term: Term, tactic: str) -> Expression:
    """A value that `tactic` shows to be `term`."""
    target = scope.code(term)
    if code == target:
        return Expression(code, term)
    return Expression(code, term, {code.text: f"put ({code.text}) ({target.text}); [ {tactic} | ]"})


def abbreviation(scope: Scope, code: Code, meaning: Expression, proof: str) -> Expression:
    """A value that `proof` shows to equal `meaning`."""
    return rewritten(scope, code, meaning.term, _through(meaning, proof))


def _through(meaning: Expression, proof: str) -> str:
    return f"transitivity {meaning.code}; [ exact {proof} | {settled(meaning)} ]"


def plain(scope: Scope, term: Term | int) -> Expression:
    term = sympy.sympify(term)
    return Expression(scope.code(term), term)


def difference(left: Expression, right: Expression) -> Expression:
    return Expression(syntax.infix(left.code, "-", right.code), left.term - right.term, merged([left, right]))


def opposite(operand: Expression) -> Expression:
    return Expression(syntax.prefixed("-", operand.code), -operand.term, operand.rewrites)


def built(scope: Scope, kind: Any, *arguments: Expression) -> Expression:
    """A sum, a product, a whole power or the value of a function, at these arguments."""
    code = assembled(kind, [argument.code for argument in arguments])
    terms = [argument.term for argument in arguments]
    term = kind(*terms)
    if not issubclass(kind, Node):
        return Expression(code, term, merged(arguments))
    if code == scope.code(term):
        return Expression(code, term)
    same = congruent(kind, list(map(scope.code, terms)), [equation(scope, part) for part in arguments])
    if term.func is kind and list(term.args) == terms:
        return rewritten(scope, code, term, f"exact {same}")
    return rewritten(
        scope, code, term, f"refine (eq_trans {same} _); {_simplified(scope, kind, terms, term)}"
    )


def restated(scope: Scope, term: Term, values: Values) -> Expression:
    """`term` as Coq sees it once `values` are substituted."""
    if term in values:
        return values[term]
    if symbols_in(term).isdisjoint(values):
        return plain(scope, term)
    if type(term) not in OPERATIONS:
        return built(scope, term.func, *(restated(scope, part, values) for part in term.args))
    first, last = (restated(scope, end, values) for end in term.over.args)
    return total(scope, type(term), stand_in(term.index), first, last, body_of(term, values))


def body_of(whole: Accumulation, values: Values) -> Body:
    return lambda scope, index: restated(scope, whole.body, {**values, whole.index: index})


def _body(term: Term, index: sympy.Symbol) -> Body:
    return lambda scope, at: restated(scope, term, {index: at})


def total(
    scope: Scope, kind: Any, index: sympy.Symbol, first: Expression, last: Expression, body: Body
) -> Expression:
    """The sum or the product of `body`, in which the new symbol `index` runs from `first` to `last`."""
    over = Integers(first.term, last.term)
    inner = scope.inside()
    name = inner.bind(index)
    member = inner.label()
    evidence.admit(inner, index, over, member)
    each = body(inner, plain(inner, index))
    summand = syntax.function(name, each.code)
    code = applied(NAMES[kind], summand, first.code, last.code)
    term = kind.of(index, over, each.term)
    limits = f"{equation(scope, first)} {equation(scope, last)}"

    def same_as(other: Expression) -> str:
        pointwise = f"intros {name} {member}; cbv beta; {settled(each, other)}"
        functions = f"{summand} {syntax.function(name, other.code)}"
        return use("total_same", OPERATIONS[kind], functions, "_ _ _ _", limits, by(pointwise))

    if each.term == kind.join():
        neutral = use("total_neutral", OPERATIONS[kind], "_ _", by("algebra"))
        return rewritten(scope, code, term, f"exact (eq_trans {same_as(plain(inner, each.term))} {neutral})")
    if kind.simplified(each.term, over, index) is None:
        stored = body_of(term, {})(inner, plain(inner, index))
        return rewritten(scope, code, term, f"exact {same_as(stored)}")
    simple = plain(inner, each.term)
    listed, proof = _written_out(
        scope, kind, syntax.function(name, simple.code), over, _body(each.term, index)
    )
    return rewritten(scope, code, term, _through(listed, use("eq_trans", same_as(simple), proof)))


def _written_out(
    scope: Scope, kind: Any, summand: Code, over: Integers, body: Body
) -> tuple[Expression, str]:
    """The terms of a short sum or product, one by one, and the proof that they make it up."""
    before = over.first - 1 if over.size > 0 else over.last
    limits = map(scope.code, (over.first, before))
    proof = use("total_empty", OPERATIONS[kind], summand, *limits, by("algebra"))
    listed = [plain(scope, kind.join())]
    for step in range(over.size):
        place = plain(scope, over.first + step)
        proof = use("total_next", place.code, proof, evidence.whole(scope, place.term), by("algebra"))
        listed.append(body(scope, place))
    return built(scope, kind.join, *listed), proof


def _simplified(scope: Scope, kind: Any, arguments: list[Term], result: Term) -> str:
    """The tactic for one of the kernel's simplifications: the function at `arguments` is `result`."""
    codes = list(map(scope.code, arguments))
    first = arguments[0]
    if kind is Power:
        return _simplified_power(scope, *arguments)
    if kind is Reciprocal:
        return _simplified_reciprocal(scope, first)
    if kind is Root:
        return f"apply (root_of {arguments[1] - 2}); algebra"
    if kind is Floor and first.is_Rational:
        return "apply floor_between; algebra"
    if kind is Floor:
        return f"exact {evidence.whole(scope, first)}"
    if kind is Log and first != 1:
        return "apply ln_exp"
    if kind in (Factorial, Harmonic):
        return _simplified_count(scope, kind, first)
    if kind is Abs:
        facts = [
            use(lemma, scope.code(x)) for lemma in ("Rabs_pos", "abs_is_attained") for x in (first, -first)
        ]
        facts.append(evidence.nonnegative(scope, result))
    elif issubclass(kind, Extreme):
        facts = [
            proof for fact in ("beyond", "attained") for proof in evidence.extreme_facts(fact, kind, codes)
        ]
    elif kind is Choice:
        facts = [use("choice_by_sign", *codes), *_sign_of_selector(scope, first)]
    elif issubclass(kind, Wave):
        facts = [_right_angles(scope, first)]
    elif kind is Binomial:
        natural = evidence.proof_of(scope, counting(first))
        facts = [binomial_as_polynomial(natural, int(arguments[1]))]
    else:
        facts = [{Exp: "exp_0", Log: "ln_1", Atan: "atan_values", Asin: "asin_values"}[kind]]
    return given(facts, "algebra")


def _simplified_power(scope: Scope, base: Term, exponent: Term) -> str:
    if base == 1:
        return "apply power_of_one"
    if isinstance(base, Exp):
        inner = built(scope, sympy.Mul, plain(scope, base.args[0]), plain(scope, exponent))
        return _through(built(scope, Exp, inner), "(power_of_exp _ _)")
    unit = plain(scope, base)
    if exponent.q == 1:
        lemma = "power_nat" if exponent >= 0 else "power_minus_nat"
        shape = [abs(exponent.p)]
    else:
        unit = built(scope, Root, unit, plain(scope, exponent.q))
        lemma = "power_by_root" if exponent > 0 else "power_by_inverse_root"
        shape = [
            abs(exponent.p) - 1,
            exponent.q - 2,
            evidence.proof_of(scope, Compare(exponent, "fractional")),
        ]
    if exponent < 0:
        unit = built(scope, Reciprocal, unit)
    proof = use(lemma, scope.code(base), scope.code(exponent), *shape, by("simpl; algebra"))
    return _through(built(scope, sympy.Pow, unit, plain(scope, abs(exponent.p))), proof)


def _simplified_reciprocal(scope: Scope, argument: Term) -> str:
    if argument.is_Rational:
        return "exact Rinv_0" if argument == 0 else "field"
    if isinstance(argument, Reciprocal):
        return "apply Rinv_inv"
    factors = []
    proofs = []
    for base, count in factors_of(argument):
        inverse = built(scope, Reciprocal, plain(scope, base))
        factors.append(inverse if count == 1 else built(scope, sympy.Pow, inverse, plain(scope, count)))
        proofs.append(
            use("eq_refl", inverse.code) if count == 1 else use("inv_of_pow", scope.code(base), count)
        )
    return _through(built(scope, sympy.Mul, *factors), evidence.folded("inv_of_mul", proofs))


def _simplified_count(scope: Scope, kind: Any, count: sympy.Integer) -> str:
    def body(inner: Scope, index: Expression) -> Expression:
        return index if kind is Factorial else built(inner, Reciprocal, index)

    summand = Code("fun k' => k'" if kind is Factorial else "fun k' => / k'", syntax.Level.BINDER)
    joining = Product if kind is Factorial else Sum
    return _through(*_written_out(scope, joining, summand, Integers(ONE, count), body))


def _sign_of_selector(scope: Scope, selector: Term) -> list[str]:
    if evidently_positive(selector):
        return [evidence.positive(scope, selector)]
    return [evidence.nonnegative(scope, -selector)] if evidently_positive(-selector, strictly=False) else []


def _right_angles(scope: Scope, angle: Term) -> str:
    """The proof of the values of sin and cos at a multiple of π/2."""
    count = int(2 * angle.as_coeff_Mul()[0])
    if abs(count) > _MOST_RIGHT_ANGLES:
        raise Unsupported(f"it takes sin or cos at more than {_MOST_RIGHT_ANGLES} right angles")
    proof = "turned_none"
    for _ in range(abs(count)):
        proof = use("turned_left" if count > 0 else "turned_right", proof)
    return use("turned_at", scope.code(angle), proof, by("algebra"))


def counting(count: Term) -> Condition:
    """That `count` is a natural number, as the library says it."""
    return All((Compare(count, "integer"), Compare(count, ">=")))


def binomial_as_polynomial(natural: str, chosen: int) -> str:
    """The proof of the polynomial for n over `chosen`, from the proof `natural` that n is `counting`."""
    proof = use("binomial_none", natural)
    for step in range(1, chosen + 1):
        proof = use("binomial_next", step, natural, proof, use("integer_IZR", step), by("algebra"))
    return proof
