"""Proof terms for what the kernel takes as evident: signs and integrality that follow from a term's form."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy

from theory.coq.scope import NAMES, Scope, assembled, membership
from theory.coq.syntax import Code, by, function, given, joined, use
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi
from theory.language.functions.counting import Binomial, Factorial
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.functions.piecewise import Abs, Choice, Extreme, Max
from theory.language.functions.rounding import Floor
from theory.language.logic import FALSE, Compare, Condition, conjuncts
from theory.language.terms import Term, evidently_integer, evidently_positive
from theory.language.totals import Accumulation, Sum


def proof_of(scope: Scope, condition: Condition) -> str:
    """The proof of a condition whose parts are known or evident."""
    return joined([scope.known.get(part) or _evident(scope, part) for part in conjuncts(condition)])


def _evident(scope: Scope, condition: Condition) -> str:
    statement = scope.proposition(condition)
    if FALSE in scope.known:
        return use("False_ind", statement, scope.known[FALSE])
    if not isinstance(condition, Compare):
        raise Unsupported("a condition that the kernel takes as evident has no proof in Coq")
    gap = condition.gap
    if condition.relation == "integer":
        return whole(scope, gap)
    if condition.relation == "fractional":
        return use("fractional", scope.code(sympy.floor(gap)), scope.code(gap), by("algebra"))
    if gap.is_Rational:
        return by("algebra", statement)
    if condition.relation == "!=":
        return use("Rgt_not_eq", "_", "_", positive(scope, gap))
    return signed(scope, gap, strictly=condition.relation == ">")


def admit(scope: Scope, index: sympy.Symbol, over: Any, proof: str) -> None:
    """Learn that `index` is a member of the range `over`, and the sign that it has for that reason."""
    scope.learn(membership(index, over), proof)
    onwards = scope.known[Compare(index, ">=", over.first)]
    if evidently_positive(over.first):
        scope.known[Compare(index, ">")] = use("pos_onwards", positive(scope, over.first), onwards)
    elif over.first != 0 and evidently_positive(over.first, strictly=False):
        scope.known[Compare(index, ">=")] = use("nonneg_onwards", nonnegative(scope, over.first), onwards)


def signed(scope: Scope, term: Term, *, strictly: bool) -> str:
    return positive(scope, term) if strictly else nonnegative(scope, term)


def positive(scope: Scope, term: Term) -> str:
    """The proof of 0 < term."""
    if Compare(term, ">") in scope.known:
        return scope.known[Compare(term, ">")]
    if term.is_Integer and term > 0:
        return use("literal_pos", scope.code(term))
    if term.is_Rational and term > 0:
        return by("algebra", scope.proposition(Compare(term, ">")))
    if term.is_Add:
        return _one_positive(scope, term)
    if isinstance(term, Exp):
        return use("exp_pos", scope.code(term.args[0]))
    if isinstance(term, Factorial):
        return use("factorial_pos", scope.code(term.args[0]))
    if isinstance(term, Log) and term.args[0].is_Rational:
        return use("ln_pos", scope.code(term.args[0]), by("algebra"))
    if isinstance(term, Root):
        return use("root_pos", term.args[1], positive(scope, term.args[0]))
    if isinstance(term, Pi):
        return "(PI_RGT_0 : 0 < PI)"
    return _inherited(scope, term, strictly=True)


def nonnegative(scope: Scope, term: Term) -> str:
    """The proof of 0 <= term."""
    if Compare(term, ">=") in scope.known:
        return scope.known[Compare(term, ">=")]
    if term == 0:
        return "(Rle_refl 0)"
    if term.is_Add:
        return folded("add_nonneg", [nonnegative(scope, part) for part in term.args])
    if term.is_Pow and term.exp % 2 == 0:
        statement = scope.proposition(Compare(term, ">="))
        return f"({use('even_pow_nonneg', scope.code(term.base), term.exp // 2)} : {statement.text})"
    if isinstance(term, Abs):
        return use("Rabs_pos", scope.code(term.args[0]))
    if isinstance(term, Root):
        return use("root_nonneg", term.args[1] - 2, scope.code(term.args[0]))
    if isinstance(term, Floor):
        return use("floor_nonneg", nonnegative(scope, term.args[0]))
    if isinstance(term, Binomial):
        return use("binomial_nonneg", *map(scope.code, term.args))
    if isinstance(term, Power) and evidently_integer(term.args[1] / 2):
        half = whole(scope, term.args[1] / 2)
        return use("even_power_nonneg", *map(scope.code, term.args), half, by("algebra"))
    if term.is_Symbol or term.is_Rational or isinstance(term, Exp | Log | Factorial | Pi):
        return use("weakly", positive(scope, term))
    return _inherited(scope, term, strictly=False)


def _inherited(scope: Scope, term: Term, *, strictly: bool) -> str:
    """The sign of a term that has it from its arguments."""
    suffix = "pos" if strictly else "nonneg"

    def sign(part: Term, where: Scope = scope) -> str:
        return signed(where, part, strictly=strictly)

    if term.is_Mul:
        return folded(f"mul_{suffix}", list(map(sign, term.args)))
    if term.is_Pow:
        return use(f"pow_{suffix}", term.exp, sign(term.base))
    if isinstance(term, Reciprocal):
        return use(f"inv_{suffix}", sign(term.args[0]))
    if isinstance(term, Power):
        return use(f"power_{suffix}", scope.code(term.args[1]), sign(term.args[0]))
    if isinstance(term, Max):
        signs = [sign(part) for part in term.args if _has_sign(scope, part, strictly=strictly)]
        if signs:
            beyond = extreme_facts("beyond", Max, [scope.code(part) for part in term.args])
            statement = scope.proposition(Compare(term, ">" if strictly else ">="))
            return by(given([signs[0], *beyond], "algebra"), statement)
    if isinstance(term, Extreme | Choice):
        return _kept(scope, term, "(Rlt 0)" if strictly else "(Rle 0)", sign)
    if isinstance(term, Sum) and strictly:
        size = term.over.size
        inhabited = by(given([positive(scope, size), use("integer_gap", "_", whole(scope, size))], "algebra"))
        return _termwise(scope, term, "pos", sign, whole(scope, term.over.last), inhabited)
    if isinstance(term, Accumulation):
        return _termwise(scope, term, suffix, sign)
    raise Unsupported(f"the sign of {term}, which the kernel takes as evident, has no proof in Coq")


def _has_sign(scope: Scope, term: Term, *, strictly: bool = True) -> bool:
    """Unlike the kernel's own test, this knows the sign of a sum's index inside the sum."""
    try:
        signed(scope, term, strictly=strictly)
    except Unsupported:
        return False
    return True


def _one_positive(scope: Scope, term: Term) -> str:
    for place, part in enumerate(term.args):
        if _has_sign(scope, part):
            before = [nonnegative(scope, other) for other in term.args[:place]]
            after = [nonnegative(scope, other) for other in term.args[place + 1 :]]
            proof = positive(scope, part)
            start = use("add_pos_right", folded("add_nonneg", before), proof) if before else proof
            return folded("add_pos_left", [start, *after])
    raise Unsupported(f"the sign of {term}, which the kernel takes as evident, has no proof in Coq")


def whole(scope: Scope, term: Term) -> str:
    """The proof that `term` is an integer."""
    if Compare(term, "integer") in scope.known:
        return scope.known[Compare(term, "integer")]

    def is_whole(part: Term, where: Scope = scope) -> str:
        return whole(where, part)

    if term.is_Integer:
        return use("integer_IZR", scope.code(term))
    if term.is_Add or term.is_Mul:
        return folded("add_integer" if term.is_Add else "mul_integer", list(map(is_whole, term.args)))
    if term.is_Pow:
        return use("pow_integer", term.exp, is_whole(term.base))
    if isinstance(term, Floor | Factorial):
        return use(f"{NAMES[type(term)]}_integer", scope.code(term.args[0]))
    if isinstance(term, Abs):
        return use("abs_integer", is_whole(term.args[0]))
    if isinstance(term, Power):
        return use("power_integer", *map(is_whole, term.args), nonnegative(scope, term.args[1]))
    if isinstance(term, Binomial):
        return use("binomial_integer", *map(is_whole, term.args))
    if isinstance(term, Extreme | Choice):
        return _kept(scope, term, "integer", is_whole)
    if isinstance(term, Accumulation):
        return _termwise(scope, term, "integer", is_whole)
    raise Unsupported(f"that {term} is an integer, which the kernel takes as evident, has no proof in Coq")


def _kept(scope: Scope, term: Term, predicate: str, prove: Callable[[Term], str]) -> str:
    """A property of a value that is one of several, from the same property of each."""
    if isinstance(term, Choice):
        return use("choice_keeps", predicate, scope.code(term.args[0]), *map(prove, term.args[1:]))
    lemma = "max_keeps" if isinstance(term, Max) else "min_keeps"
    return folded(f"{lemma} {predicate}", list(map(prove, term.args)))


def _termwise(
    scope: Scope, total: Accumulation, suffix: str, prove: Callable[[Term, Scope], str], *premises: str
) -> str:
    inner = scope.inside()
    name = inner.bind(total.index)
    member = inner.label()
    admit(inner, total.index, total.over, member)
    body = function(name, inner.code(total.body))
    each = f"(fun {name} ({member} : {inner.proposition(membership(total.index, total.over)).text}) => "
    each += f"{prove(total.body, inner)})"
    return use(f"{NAMES[type(total)]}_{suffix}", body, *map(scope.code, total.over.args), *premises, each)


def extreme_facts(fact: str, kind: Any, arguments: list[Code]) -> list[str]:
    """The library's `fact` on each binary maximum or minimum that one of many arguments is made of."""
    lemma = f"{kind.__name__.lower()}_{fact}"
    return [
        use(lemma, assembled(kind, arguments[:place]), arguments[place]) for place in range(1, len(arguments))
    ]


def folded(lemma: str, proofs: list[str]) -> str:
    return reduce(lambda left, right: use(lemma, left, right), proofs)
