"""Reduces a claim about vectors and matrices to one about numbers, by citing the laws of linear algebra."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations, permutations

import sympy

from theory.kernel.steps import Step
from theory.language import terms
from theory.language.facts import Fact
from theory.language.formulas import Unsupported
from theory.language.logic import (
    TRUE,
    Compare,
    Condition,
    all_of,
    compare,
    comparisons,
    conjuncts,
    negate,
    parts_in,
    substitute,
)
from theory.language.matrices import laws, spectra
from theory.language.matrices.algebra import (
    Factor,
    Inverse,
    Letter,
    Matrix,
    MatrixPower,
    SymmetricLetter,
    identity,
    product,
    total,
)
from theory.language.matrices.measures import (
    Determinant,
    Frobenius,
    LeastEigenvalue,
    Measure,
    Norm,
    Nuclear,
    Spectral,
    Trace,
)
from theory.language.terms import ONE, Binder, Term, expanded
from theory.prover import families
from theory.prover.abstraction import Abstraction
from theory.prover.direct import Prover
from theory.prover.goals import Attempt, after, by_contradiction
from theory.prover.reductions.decompositions import decompositions
from theory.prover.reductions.interface import Task, equated

_MOST_PAIRS = 15
_SHARE_OF_A_WAY = 0.7
_SCALAR_FAMILIES = (families.coincidences, families.signs, families.monotone, families.laws, families.finer)


def ways(task: Task) -> Iterator[Attempt]:
    if not any(isinstance(part, Measure) for part in parts_in(all_of(task.premises, task.goal))):
        return
    forms = [
        step
        for step in _spectral_forms(task.premises, task.goal)
        if step.inference.gives not in conjuncts(task.premises)
    ]
    is_reduced = any(
        isinstance(part, spectra.SpectralValue)
        or (isinstance(part, Binder) and part.has(spectra.SpectralValue))
        for part in parts_in(task.goal)
    )
    if is_reduced:
        return
    by_spectrum = [partial(_by_spectrum, task, forms)] if forms else []
    if task.hard:
        yield from by_spectrum
    if ("matrices", task.premises, task.goal) in task.memory:
        return
    task.memory["matrices", task.premises, task.goal] = True
    prover = Prover(task.budget)
    first, second = (
        partial(way, prover, task.premises, task.goal) for way in (_by_norm_rules, _by_inner_products)
    )
    if _is_about_inner_products(all_of(task.premises, task.goal)):
        first, second = second, first
    yield from _through_other_vectors(task)
    yield from (partial(task.budget.within, _SHARE_OF_A_WAY, way) for way in (first, *by_spectrum, second))


def _by_spectrum(task: Task, forms: list[Step]) -> list[Step] | None:
    own = {
        value: form
        for value, form in equated(forms).items()
        if set(terms.parts_of(value)) <= set(parts_in(task.goal))
    }
    forms = forms + list(_bounds_on_spectrum(task.premises, sympy.Tuple(*own.values())))
    steps = after(forms, task.quickly(task.knowing(forms).premises, task.goal))
    return task.through(forms, own, task.reduce(task.hard)) if steps is None else steps


def _bounds_on_spectrum(premises: Condition, forms: sympy.Tuple) -> Iterator[Step]:
    """What the hypotheses on a function of a letter say of the spectral values that decide the goal."""
    decisive = [part for part in terms.parts_of(forms) if isinstance(part, spectra.SpectralValue)]
    for value in parts_in(premises):
        if isinstance(value, Spectral | LeastEigenvalue):
            for at in decisive:
                with suppress(Unsupported):
                    fact = spectra.extreme_of_spectrum(value, at)
                    if value.matrix != product(at.args[0]) and fact.condition() != TRUE:
                        yield Step.citing(fact)


def _through_other_vectors(task: Task) -> Iterator[Attempt]:
    """Where one hypothesis alone speaks of a vector h, bound its length by another's, and forget h."""
    for length in parts_in(task.goal):
        if not isinstance(length, Frobenius) or len(length.matrix.atoms(Letter)) != 1:
            continue
        (letter,) = length.matrix.atoms(Letter)
        own = [part for part in conjuncts(task.premises) if letter in parts_in(part)]
        other = (
            _partner(own[0].gap, product(letter)) if len(own) == 1 and isinstance(own[0], Compare) else None
        )
        if other is not None and letter not in parts_in(substitute(task.goal, {length: other})):
            yield partial(
                task.budget.within, _SHARE_OF_A_WAY, partial(_through_vector, task, own[0], length, other)
            )


def _partner(gap: Term, vector: Matrix) -> Term | None:
    """The length of w, if `gap` holds the inner product of `vector` with w."""
    summands = []
    for summand in sympy.Add.make_args(expanded(gap)):
        for trace in summand.atoms(Trace):
            for one, other in permutations(trace.halves() or (), 2):
                if one == vector != other:
                    summands.append(other.scaled(terms.substitute(summand, {trace: ONE})))
    return Frobenius(total(summands)) if summands else None


def _through_vector(task: Task, premise: Condition, length: Term, other: Term) -> list[Step] | None:
    shorter = compare(other, ">=", length)
    restated = substitute(task.goal, {length: other})
    rest = all_of(*(part for part in conjuncts(task.premises) if part != premise))
    steps: list[Step] = []
    for prove, premises, goal in (
        (task.reduce(False), task.premises, shorter),
        (task.reduce(False), rest, restated),
        (task.quickly, all_of(rest, shorter, restated), task.goal),
    ):
        proof = prove(premises, goal)
        if proof is None:
            return None
        steps += proof
    return steps


def _by_norm_rules(prover: Prover, premises: Condition, goal: Condition) -> list[Step] | None:
    """With the triangle inequality and its kin, as z3's models call for them."""
    known = Abstraction(all_of(premises, negate(goal)))
    for _ in range(2):
        _each_by_itself(known)
    _in_pairs(known)
    wanted = [decompositions, _between_norms, _each_by_itself, *_SCALAR_FAMILIES]
    return by_contradiction(goal, prover.lazily(known, wanted))


def _by_inner_products(prover: Prover, premises: Condition, goal: Condition) -> list[Step] | None:
    """With each squared norm multiplied out: by a sum of squares of vectors, or by z3 with Cauchy-Schwarz."""
    known = Abstraction(all_of(premises, negate(goal)))
    vectors = [norm.matrix for norm in known.of_kind(Frobenius)]
    if not vectors and not known.of_kind(Trace):
        return None
    known.cite(*map(laws.squared_norm, vectors))
    plain = list(known.conditions)
    cited = list(known.steps)
    is_polynomial = all(
        _has_even_powers(part) for comparison in known.stated for part in (comparison.left, comparison.right)
    )
    if not is_polynomial:
        steps = _by_cauchy_schwarz(prover, known, vectors)
        if steps is not None:
            return by_contradiction(goal, steps)
    steps = prover.unguided(plain)
    if steps is not None:
        return by_contradiction(goal, cited + steps)
    return by_contradiction(goal, _by_cauchy_schwarz(prover, known, vectors)) if is_polynomial else None


def _is_about_inner_products(condition: Condition) -> bool:
    """Whether it speaks of inner products, or of squared lengths, and of no other norm."""
    measures = {type(part) for part in parts_in(condition) if isinstance(part, Measure)}
    sides = [side for comparison in comparisons(condition) for side in (comparison.left, comparison.right)]
    squares = any(isinstance(power.base, Frobenius) for side in sides for power in side.atoms(sympy.Pow))
    return measures <= {Frobenius, Trace} and (squares or Trace in measures)


def _has_even_powers(term: Term) -> bool:
    if isinstance(term, Frobenius):
        return False
    if term.is_Pow and isinstance(term.base, Frobenius):
        return term.exp % 2 == 0
    return isinstance(term, Measure) or all(map(_has_even_powers, term.args))


def _by_cauchy_schwarz(prover: Prover, known: Abstraction, vectors: list[Matrix]) -> list[Step] | None:
    halves = [half for trace in known.of_kind(Trace) for half in trace.halves() or ()]
    distinct = list(dict.fromkeys(vectors + halves))
    pairs = [(first, second) for first, second in combinations(distinct, 2) if first.shape == second.shape]

    def pairwise(known: Abstraction) -> None:
        for pair in pairs[:_MOST_PAIRS]:
            before = len(known.steps)
            known.cite(laws.cauchy_schwarz(*pair))
            if len(known.steps) > before:
                known.cite(*map(laws.squared_norm, pair))

    return prover.lazily(known, [pairwise, decompositions, *_SCALAR_FAMILIES])


def _each_by_itself(known: Abstraction) -> None:
    stated = {type(part) for part in known.parts}
    for part in list(known.parts):
        if isinstance(part, Inverse):
            known.cite(laws.inverse_inverts(part))
        elif isinstance(part, MatrixPower):
            known.cite(laws.norm_of_power(part))
        elif isinstance(part, Determinant):
            known.cite(laws.definite_is_invertible(part.matrix))
        elif isinstance(part, LeastEigenvalue):
            known.cite(laws.least_eigenvalue_bounds(part.matrix))
        if isinstance(part, Spectral | Nuclear | LeastEigenvalue):
            known.cite(*_of_products(part, Frobenius in stated))


def _of_products(value: Measure, with_frobenius: bool) -> Iterator[Fact]:
    chains = value.matrix.multiplied_out()
    word = next(iter(chains)) if len(chains) == 1 else ()
    for cut in range(1, len(word)):
        left = product(*word[:cut])
        right = product(*word[cut:])
        if left == right.transposed():
            yield laws.norms_of_gram_matrix(right)
        elif isinstance(value, Nuclear) and with_frobenius:
            yield laws.nuclear_of_product(left, right)
        middle = word[cut:-cut]
        if isinstance(value, LeastEigenvalue) and middle and left == product(*word[-cut:]).transposed():
            yield laws.quadratic_form(product(*middle), product(*word[-cut:]))


def _between_norms(known: Abstraction) -> None:
    kinds = {type(norm) for norm in known.of_kind(Norm) if 1 not in norm.matrix.shape}
    if len(kinds) > 1:
        matrices = [norm.matrix for norm in known.of_kind(Norm) if 1 not in norm.matrix.shape]
        known.cite(*map(laws.norms_in_order, dict.fromkeys(matrices)))


def _in_pairs(known: Abstraction) -> None:
    """The laws that tie a trace to the measures of the factors in it, and those of the semidefinite order."""
    measured = {type(part) for part in known.parts}
    definite = [least.matrix for least in known.of_kind(LeastEigenvalue)]
    for trace in known.of_kind(Trace):
        (word,) = trace.matrix.multiplied_out()
        if Nuclear in measured:
            known.cite(laws.trace_duality(identity(trace.matrix.shape[0]), trace.matrix))
        if Frobenius in measured:
            known.cite(laws.cauchy_schwarz(identity(trace.matrix.shape[0]), trace.matrix))
        rotations = (
            [word] if trace.matrix.shape[0] == 1 else [word[at:] + word[:at] for at in range(len(word))]
        )
        for rotated in rotations:
            for cut in range(1, len(word)):
                known.cite(*_of_trace(product(*rotated[:cut]), product(*rotated[cut:]), measured, definite))
    inverted = [inverse.args[0] for inverse in known.of_kind(Inverse)]
    for smaller, larger in permutations(inverted if definite else [], 2):
        with suppress(Unsupported):
            known.cite(laws.inverse_reverses_order(smaller, larger))


def _of_trace(left: Matrix, right: Matrix, measured: set[type], definite: list[Matrix]) -> Iterator[Fact]:
    first = left.transposed()
    if Nuclear in measured:
        yield laws.trace_duality(first, right)
    if Frobenius in measured:
        yield laws.cauchy_schwarz(first, right)
    if right in definite:
        yield laws.trace_against_semidefinite(left, right)
    (word,) = right.multiplied_out()
    if len(word) > 1 and product(word[-1]) == first:
        yield laws.quadratic_form(product(*word[:-1]), first)
        yield laws.squared_norm(first)


def _spectral_forms(premises: Condition, goal: Condition) -> list[Step]:
    """Each measure of a matrix that is built from one letter, in terms of the spectrum of that letter."""
    steps = []
    for value in parts_in(all_of(goal, premises)):
        if not isinstance(value, Measure) or not value.matrix.has(Letter):
            continue
        letters = list(value.matrix.atoms(Letter))
        is_plain = isinstance(value, Spectral | LeastEigenvalue) and value.matrix == product(letters[0])
        if len(letters) == 1 and not is_plain and 1 not in letters[0].shape:
            steps += _spectral_form(value, letters[0]) or _spectral_form(value, letters[0].transposed())
    return steps


def _spectral_form(value: Measure, letter: Factor) -> list[Step]:
    facts = [spectra.by_spectrum(value, letter)]
    if isinstance(value, Spectral) and not isinstance(letter, SymmetricLetter):
        facts.append(spectra.top_of_spectrum(value, letter))
    try:
        return [Step.citing(fact) for fact in facts if fact.condition() != TRUE]
    except Unsupported:
        return []
