"""Holds the checker's verdicts on random claims against an independent evaluator.

python benchmarks/random_claims.py [--count 10000] [--log FILE]

A proved claim has to be true at random points that meet its hypotheses, and a witness has to do what its
verdict says. The log gets a line for each claim, and a run with the same log goes on where it stopped.
"""

import argparse
import contextlib
import functools
import gc
import json
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import oracle
import sympy
from claim_grammar import FAMILIES, QUICK, x
from machine import processor
from mpmath import mp
from oracle import PROBABILITIES, Unclear, Undefined, almost_surely, value
from sympy.core.function import AppliedUndef

import theory
from numerics.files import write_atomically

PAGE = Path(__file__).resolve().parent / "results" / "random_claims.md"
DIGITS = (40, 400, 4000)
"""A disagreement counts only if it stays at every precision: a tiny difference looks like a tie."""
QUICK_SECONDS = 0.25
SLOW_SECONDS = 0.8
TICK = 0.004
TURNS = [family for family, share in FAMILIES.items() for _ in range(share)]
POINTS = 24
MOST_TRIES = 120
POINTS_OF_A_DRAW = 4
MOST_DRAWS = 6
CERTIFIED_SHARE = 0.2
HORIZON = 7
VALUES = list(sympy.sympify("0, 0, 1, 1, -1, 1/2, -1/2, 2, -2, 3, 1/3, 3/2, 1/10, -1/10, 7, -7, 9/10, 40"))
VERDICTS = ["proved", "refuted", "ill-posed", "undecided", "cut off", "error"]
INTRODUCTION = f"""# Random claims

Of {{claims:,}} random claims, {{decided:,}} were decided. **Wrong verdicts: {{wrong}},** by an evaluator in
mpmath that shares no code with the checker. {{distinct:,}} of the claims are distinct.

`python benchmarks/random_claims.py --count {{claims}}` draws them from `claim_grammar.py`, each with its
number as the seed. A check is cut off after {QUICK_SECONDS} s of CPU time, z3's apart, and after
{SLOW_SECONDS} s in the families from the sums on. So a fault that only a longer proof has is not seen, and
the counts depend on the machine: {{processor}}. One check in {round(1 / CERTIFIED_SHARE)} also seeks a
certificate, which is then stored and rechecked.

A proof is *confirmed* if the statement is true at up to {POINTS} random points within the hypotheses, which
is evidence and no more. A witness is confirmed if it meets the hypotheses, as far as its terms go, and does
what its verdict says. A verdict is *unchecked* if no such point was drawn, or if its numbers are too large or
its witness too short for the evaluator.
"""


class CutOff(BaseException):
    pass


@contextlib.contextmanager
def cut_off_after(seconds):
    """Of this process's CPU time. Without such a timer, as on Windows, the checker's own budget holds."""
    if not hasattr(signal, "setitimer"):
        yield
        return

    def stop(_, frame):
        if frame.f_globals.get("__name__", "").startswith("theory."):  # not in a finaliser or an import
            raise CutOff

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def fits(symbol, number):
    """Whether `number` is what `symbol` was declared to be."""
    signed = (number > 0 or not symbol.is_positive) and (number >= 0 or not symbol.is_nonnegative)
    return bool(signed) and (not symbol.is_integer or number == int(number))


def formulas_of(case):
    return sympy.Tuple(case.claim.statement, *hypotheses_of(case))


def hypotheses_of(case):
    return [*case.claim.given.values(), *case.claim.assumed.values()]


def sampled(case, rng):
    """Values in the form of a witness. Some share a sign or a shape, so that hypotheses are met."""
    formulas = formulas_of(case)
    symbols = sorted(formulas.atoms(sympy.Symbol), key=str)
    pool = rng.choice([VALUES, [number for number in VALUES if number >= 0], rng.sample(VALUES, 2)])
    values = {}
    for symbol in symbols:
        counts = range(-1, 4 if formulas.has(sympy.MatrixSymbol) else HORIZON - 1)
        numbers = map(sympy.Integer, counts) if symbol.is_integer else VALUES
        values[symbol] = rng.choice([number for number in numbers if fits(symbol, number)])
    for matrix in sorted(formulas.atoms(sympy.MatrixSymbol), key=str):
        shape = [sympy.sympify(size).xreplace(values) for size in matrix.shape]
        drawn = sympy.ImmutableMatrix(*shape, lambda *_: rng.choice(pool))
        forms = [drawn, drawn, drawn + drawn.T, drawn.T * drawn] if matrix.is_square else [drawn]
        values[matrix] = rng.choice(forms)
    for base in sorted(formulas.atoms(sympy.IndexedBase), key=str):
        numbers = [rng.choice(pool) for _ in range(HORIZON + 1)]
        numbers = sorted(numbers, reverse=True) if rng.random() < 0.5 else numbers
        values |= {base[at]: number for at, number in enumerate(numbers)}
    if case.claim.induction:
        values |= stepped(case.claim.induction, values, rng)
    variables = sorted(formulas.atoms(sympy.stats.rv.RandomSymbol), key=str)
    if variables:
        weights = [rng.choice([1, 1, 2, 9]) for _ in range(rng.choice([1, 2, 3]))]
        values[sympy.Symbol(PROBABILITIES)] = [sympy.Rational(weight, sum(weights)) for weight in weights]
        values |= {variable: [rng.choice(pool) for _ in weights] for variable in variables}
    return values


def stepped(plan, values, rng):
    """A sequence that takes the induction's step from its start on, exactly or with some room."""
    (step,) = plan.step.values()
    sequence = step.lhs.func
    terms = {sequence(at): rng.choice(VALUES) for at in range(plan.start + 1)}
    for at in range(plan.start, HORIZON):
        room = 0 if isinstance(step, sympy.Eq) else rng.choice([0, 0, 1])
        terms[sequence(at + 1)] = step.rhs.subs(plan.index, at).xreplace(terms).xreplace(values) - room
    return terms


class Terms(dict):
    """The listed terms of a sequence."""

    def __call__(self, subscript):
        if subscript not in self:
            raise Unclear
        return self[subscript]


def point_of(values):
    point = {}
    for name, given in values.items():
        if isinstance(name, sympy.Indexed | AppliedUndef):
            sequence = name.base if isinstance(name, sympy.Indexed) else name.func
            point.setdefault(sequence, Terms())[int(name.args[-1])] = value(given, {})
        elif isinstance(given, list | sympy.Tuple):
            point[PROBABILITIES if str(name) == PROBABILITIES else name] = [value(each, {}) for each in given]
        else:
            point[name] = value(given, {})
    return point


def meets_hypotheses(case, point):
    """One for every index from some point on is tried as far as the point's terms go."""
    if not all(fits(name, number) for name, number in point.items() if type(name) is sympy.Symbol):
        return False
    for formula in hypotheses_of(case):
        if formula not in case.ranges:
            truths = [almost_surely(formula, point)]
        else:
            index, first, last = case.ranges[formula]
            truths = []
            for at in oracle.members(first, 2 * HORIZON if last is None else last, point):
                with contextlib.suppress(*([Unclear, KeyError] if last is None else [])):
                    truths.append(almost_surely(formula, point | {index: at}))
        if not all(truths):
            return False
    return True


def status(case, values):
    """The truth of the statement at `values`; "outside" the hypotheses; or "unclear"."""
    try:
        point = point_of(values)
        return almost_surely(case.claim.statement, point) if meets_hypotheses(case, point) else "outside"
    except Undefined:
        return "outside"
    except (Unclear, KeyError):
        return "unclear"


def settled(case, values, expected):
    """The status at `values`, at the first precision at which it is among `expected`, or at the last."""
    for digits in DIGITS:
        with mp.workdps(digits):
            found = status(case, values)
        if found in (*expected, "unclear"):
            break
        if case.claim.statement.has(sympy.Integral) and digits > DIGITS[0]:
            break  # more digits would take hours
    return found


def drawn(family, rng, for_points):
    """A case of `family`: if possible, one that is true at a few points."""
    case = None
    for _ in range(MOST_DRAWS):
        try:
            candidate = family(rng)
        except (TypeError, ValueError, ZeroDivisionError, NotImplementedError):  # sympy refuses to build it
            continue
        case = candidate
        if case.claim.exists or case.claim.statement.has(sympy.Integral):
            break
        with mp.workdps(DIGITS[0]):
            if all(status(case, sampled(case, for_points)) is not False for _ in range(POINTS_OF_A_DRAW)):
                break
    return case


def witnesses_of(result):
    """The witness; of a family in s, its members for some constants."""
    claim = result.claim
    if not claim.exists:
        return [result.witness]
    if result.verdict != "refuted":
        return [{**result.witness, **dict.fromkeys(claim.exists, sympy.Integer(3))}]
    growing = sympy.Symbol("s", integer=True)
    return [
        {name: given.subs(growing, size) for name, given in result.witness.items()}
        | dict.fromkeys(claim.exists, constant)
        for constant, size in ((sympy.Integer(1), 10), (sympy.Integer(30), 31), (sympy.Rational(1, 30), 31))
    ]


def judged(case, result, rng):
    """Whether the evaluator finds `result` "wrong", has "confirmed" it, or leaves it "unchecked"."""
    if result.witness is not None and result.verdict != "proved":
        expected = False if result.verdict == "refuted" else None
        found = [settled(case, values, [expected]) for values in witnesses_of(result)]
        if set(found) - {expected, "unclear"}:
            return "wrong"
        return "confirmed" if expected in found else "unchecked"
    expected = [True, "outside"] if result.verdict == "proved" else ["outside"]
    points = POINTS // 4 if case.claim.statement.has(sympy.Integral) else POINTS
    found = []
    while found.count(expected[0]) < points and len(found) < MOST_TRIES:
        found.append(settled(case, sampled(case, rng) | dict(result.constants or {}), expected))
        if found[-1] not in (*expected, "unclear"):
            return "wrong"
    return "confirmed" if expected[0] in found else "unchecked"


@functools.cache
def warm_up():
    """A check must not be cut off inside an import."""
    theory.check(theory.Claim("first", x**4 + 1 >= x**3 + x / 2))
    theory.check(theory.Claim("second", sympy.exp(x) >= 2 * x))


def tried(case, rng, seconds):
    """The verdict on `case`, and what the evaluator says of it."""
    warm_up()
    certificate = rng.random() < CERTIFIED_SHARE
    try:
        with cut_off_after(seconds):
            result = theory.check(case.claim, certificate=certificate)
    except CutOff:
        return "cut off", ""
    if result.verdict == "undecided":
        return "undecided", ""
    if certificate and result.proof is not None:
        theory.recheck(case.claim, result.proof.to_json())
    return str(result.verdict), judged(case, result, rng)


def row_for(number):
    family = TURNS[number % len(TURNS)]
    rng = random.Random(number)
    case = None
    while case is None:
        case = drawn(family, rng, rng)
    start = time.process_time()
    try:
        verdict, judgement = tried(case, rng, QUICK_SECONDS if family in QUICK else SLOW_SECONDS)
    except Exception as error:
        verdict = "error"
        judgement = repr(error)[:200]
    seconds = round(time.process_time() - start, 3)
    return [number, family.__name__, verdict, judgement, seconds, repr(case.claim)]


def page(rows):
    counts = Counter((family, word) for _, family, *words, _, _ in rows for word in words)
    counts.update(("all", word) for _, _, *words, _, _ in rows for word in words)
    columns = [*VERDICTS, "confirmed", "unchecked", "wrong"]
    introduction = INTRODUCTION.format(
        claims=len(rows),
        distinct=len({row[-1] for row in rows}),
        decided=sum(counts["all", verdict] for verdict in VERDICTS[:3]),
        wrong=counts["all", "wrong"],
        processor=processor(),
    )
    lines = [introduction, "| family | " + " | ".join(columns) + " |", "|---|" + "--:|" * len(columns)]
    for family in [*(family.__name__ for family in FAMILIES), "all"]:
        lines.append(f"| {family} | " + " | ".join(f"{counts[family, word]:,}" for word in columns) + " |")
    faults = [row for row in rows if row[2] == "error" or row[3] == "wrong"]
    lines += [
        f"\n- {number}, {verdict}, {words}: `{claim}`" for number, _, verdict, words, _, claim in faults
    ]
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--log", type=Path)
    options = parser.parse_args()
    log = options.log or Path(tempfile.mkdtemp(), "random_claims.jsonl")
    print(f"The log is {log}.", flush=True)
    gc.set_threshold(200_000, 50, 100)  # going through sympy's caches would be charged to the checks
    rows = {}
    if log.exists():
        whole = log.read_text(encoding="utf-8").split("\n")[:-1]  # a killed run may leave half a line
        rows = {row[0]: row for row in map(json.loads, whole)}
        write_atomically(log, "".join(line + "\n" for line in whole))
    with log.open("a", encoding="utf-8") as file:
        for number in sorted(set(range(options.count)) - set(rows)):
            rows[number] = row_for(number)
            print(json.dumps(rows[number]), file=file, flush=True)
    chosen = [rows[number] for number in range(options.count)]
    write_atomically(PAGE, page(chosen))
    raise SystemExit(any(row[2] == "error" or row[3] == "wrong" for row in chosen))


if __name__ == "__main__":
    main()
