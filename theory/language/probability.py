"""Random variables, as functions of the outcome of one experiment. So they may depend on each other."""

from typing import Any

import sympy

from theory.language.formulas import RANDOM_SYMBOL, Unsupported, is_random
from theory.language.functions.piecewise import choose
from theory.language.logic import FALSE, Condition, all_of, conjuncts, parts_in, ranging, some_of
from theory.language.meaning import Reader, plain_entry, reads, sequence_for
from theory.language.ranges import Outcomes
from theory.language.terms import ONE, ZERO, Term, stand_in
from theory.language.totals import Expectation

OUTCOME = "the outcome"
"""The key under which a reader holds the outcome at which it takes random variables."""
_SYMBOLIC = "sympy.stats.symbolic_probability"


def at_every_outcome(outcome: sympy.Symbol, condition: Condition) -> Condition:
    parts = conjuncts(condition)
    return all_of(
        *(ranging(outcome, Outcomes(), part) if outcome in parts_in(part) else part for part in parts)
    )


@reads(sympy.Indexed)
def _entry(reader: Reader, entry: sympy.Indexed) -> Term:
    """A term of a random sequence has the outcome as its last argument."""
    term = plain_entry(reader, entry)
    if not is_random(entry) or entry.base in reader.bound:
        return term
    return term.func(*term.args, *_random_variable(reader, entry.base.label).args)


@reads(RANDOM_SYMBOL)
def _random_variable(reader: Reader, variable: Any) -> Term:
    if not is_random(variable) or variable.pspace.args:
        raise Unsupported(
            f"{variable} comes with a distribution. Declare it as RandomSymbol(Symbol(...)), and give what "
            "is known of it as hypotheses"
        )
    if OUTCOME not in reader.bound:
        raise Unsupported(f"the random variable {variable} stands outside an expectation")
    return sequence_for(variable)(reader.bound[OUTCOME])


def _mean(reader: Reader, typed: sympy.Basic, integrand: Any) -> Term:
    """The mean of the term that `integrand` reads. It has to exist on every outcome."""
    if len(typed.args) > 1:
        raise Unsupported("the checker knows no conditional expectation or probability")
    outcome = stand_in(Outcomes().variable("outcome"))
    inner = reader.inside({OUTCOME: outcome})
    body = integrand(inner, typed.args[0])
    reader.require(at_every_outcome(outcome, inner.domain))
    return Expectation.of(outcome, Outcomes(), body)


@reads(f"{_SYMBOLIC}.Expectation")
def _expectation(reader: Reader, expectation: sympy.Basic) -> Term:
    return _mean(reader, expectation, Reader.term)


@reads(f"{_SYMBOLIC}.Probability")
def _probability(reader: Reader, probability: sympy.Basic) -> Term:
    return _mean(reader, probability, _indicator)


def _indicator(reader: Reader, event: sympy.Basic) -> Term:
    happens = reader.formula(event, True)
    fails = reader.formula(event, False)
    exists: Condition = some_of(happens, fails)
    if event.is_Relational and FALSE not in (happens, fails):
        exists = all_of(*(part for part in conjuncts(happens) if part in conjuncts(fails)))
        happens = all_of(*(part for part in conjuncts(happens) if part not in conjuncts(exists)))
    reader.require(exists)
    return choose(happens, ONE, ZERO)


@reads(f"{_SYMBOLIC}.Variance", f"{_SYMBOLIC}.Covariance")
def _covariance(reader: Reader, covariance: sympy.Basic) -> Term:
    count = 1 if type(covariance).__name__ == "Variance" else 2
    if len(covariance.args) > count:
        raise Unsupported("the checker knows no conditional variance")
    pair = [covariance.args[0], covariance.args[-1]]
    means = [_mean(reader, sympy.Tuple(part), Reader.term) for part in pair]

    def centred(inner: Reader, _: sympy.Basic) -> Term:
        return sympy.Mul(*(inner.term(part) - mean for part, mean in zip(pair, means, strict=True)))

    return _mean(reader, sympy.Tuple(pair[0]), centred)
