"""The values that an instance of a lemma gives to its variables."""

import sympy

from theory.claim import Instance
from theory.language.formulas import Unsupported, is_random
from theory.language.logic import Condition, all_of, assumptions_of, declared, is_fully_declared, substitute
from theory.language.matrices.algebra import Letter, SymmetricLetter
from theory.language.matrices.laws import is_symmetric
from theory.language.matrices.reading import matrix_of
from theory.language.meaning import Reader, read, sequence_for
from theory.language.probability import OUTCOME
from theory.language.replacement import Replacement


def values_of(
    use: Instance, letters: dict[sympy.MatrixSymbol, Letter], reader: Reader
) -> tuple[Replacement, Condition]:
    """What `use` replaces, and the condition that the new values exist and fit the assumptions.

    `letters` are the lemma's matrices, and `reader` is that of the claim which uses it. A sequence is
    replaced by a term, which has some value at every index.
    """
    values = Replacement()
    fit: list[Condition] = []
    for key, typed in use.substitution.items():
        value = sympy.sympify(typed, strict=True)
        sides = reader.inside()
        if key.is_Matrix:
            if key not in letters:
                raise Unsupported(f"{key} is no matrix of {use.claim.id}")
            matrix = values.matrices[letters[key]] = matrix_of(sides, value)
            fit += [is_symmetric(matrix)] if isinstance(letters[key], SymmetricLetter) else []
        elif isinstance(key, sympy.Indexed) or is_random(key):
            _replace_sequence(values, key, value, reader)
        else:
            variable, _ = read(key)
            if not is_fully_declared(variable):
                raise Unsupported(
                    f"the assumptions on {key} in {use.claim.id} cannot be checked at other values"
                )
            term = values.numbers[variable] = sides.term(value)
            fit.append(substitute(declared(variable), {variable: term}))
        fit.append(sides.domain)
    return values, all_of(*fit)


def _replace_sequence(values: Replacement, key: sympy.Expr, value: sympy.Expr, reader: Reader) -> None:
    origin = key.base if isinstance(key, sympy.Indexed) else key
    subscripts = key.indices if isinstance(key, sympy.Indexed) else ()
    if not all(subscript.is_Symbol for subscript in subscripts) or len(set(subscripts)) < len(subscripts):
        raise Unsupported(
            f"a whole sequence is replaced at once, so {key} needs distinct symbols as subscripts"
        )
    parameters: dict[object, sympy.Dummy] = {name: sympy.Dummy(integer=True) for name in subscripts}
    if is_random(origin):
        parameters[OUTCOME] = sympy.Dummy(real=True)
    sequence = sequence_for(origin)
    plain = assumptions_of(sympy.Dummy(real=True))
    if not assumptions_of(sequence(0)).items() <= plain.items():
        raise Unsupported(f"the assumptions on {origin} cannot be checked at other values: give a hypothesis")
    body = reader.inside(parameters).term(value)
    values.sequences[sequence, len(parameters)] = tuple(parameters.values()), body
