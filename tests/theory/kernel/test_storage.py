"""Stored proofs that are built by hand, each with one fault."""

import json

import pytest
import sympy

from theory import Claim, InvalidProof
from theory.kernel import derivation, rules
from theory.kernel.derivation import Derivation, from_json, to_json
from theory.kernel.storage import Table
from theory.language.logic import Compare
from theory.language.terms import ONE
from theory.reals.evaluation import as_point

x, C = sympy.symbols("x C")
f = sympy.Function("f")
TWO, THREE = (["number", digit, "1"] for digit in "23")
X = ["symbol", 0]
HALVES = rules.combination(Compare(2 * x, ">=", x), ((ONE, (Compare(x, ">="),)),))
LEMMA = Claim("lemma", 2 * x >= x, [x >= 0])
PROVED = Derivation(LEMMA, (), (HALVES,), as_point({x: ONE}), {})
CLAIM = Claim("claim", (C + 1) * x >= x, [x >= 0], exists=[C], uses=[LEMMA])
WHOLE = Derivation(CLAIM, (PROVED,), (HALVES,), as_point({x: ONE}), {C: ONE})


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([TWO, ["+", 0, -1]], "does not come before"),
        ([TWO, TWO, ["+", 0, True]], "does not come before"),
        ([TWO, ["all", 0]], "wrong kind"),
        ([["truth", 1]], "is no truth"),
        ([["symbol", 1]], "is no symbol"),
        ([TWO, ["tuple", 0], ["entry", 0, 1]], "used as a sequence"),
        ([["number", "1", "0"]], "not positive"),
        ([["number", "f" * 10_001, "f" * 10_001]], "too large"),
        ([["number", "f" * 10_001, "1"]], "too large"),
        ([["local", "a b", "real"]], "odd name"),
        ([X, ["number", "-1", "1"], ["^", 0, 1]], "no small natural"),
        ([X, ["number", "1", "2"], ["^", 0, 1]], "no small natural"),
        ([X, TWO, ["^", 0, 1, 1]], "no small natural"),
        ([X, ["number", "200", "1"], ["^", 0, 1], ["*", 2, 2]], "too large"),
        ([X, *(["tuple", place] for place in range(251))], "too large"),
        ([X, *(["tuple", place, place] for place in range(18))], "too large"),
        ([["local", "i", "positive"], ["Reals"], [">", 0, 0], ["every", 2, 1, 0]], "an index is odd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_row_is_refused(rows, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        Table(rows, [x, f])


def test_nested_sums_in_a_few_rows_are_not_written_out():
    rows = [["number", "1", "1"], ["number", "18", "1"], ["Integers", 0, 1]]
    rows += [["local", name, "integer"] for name in "abcde"]
    rows += [["tuple", *range(3, 8)], ["entry", 1, 8]]
    rows += [["Sum", 9 + level, 2, 3 + level] for level in range(5)]
    assert len(Table(rows, [x, f]).items[-1].atoms(f)) < 1000


def restored(**changes):
    body = json.loads(to_json(WHOLE))["proof"]
    body |= {name: change(body) for name, change in changes.items()}
    return from_json(CLAIM, json.dumps({"format": 1, "digest": derivation._digest(body), "proof": body}))


def test_a_sound_derivation_is_restored():
    assert restored().steps == WHOLE.steps


def with_point(*rows):
    """The rows of a variable and its value take the place of the point."""

    def table(body):
        start = len(body["table"])
        return [*body["table"], *rows, ["tuple", start, start + 1], ["tuple", start + 2]]

    return {"table": table, "point": lambda body: len(body["table"]) + 3}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"lemmas": lambda body: body["lemmas"] * 2}, "proved twice"),
        ({"lemmas": lambda body: [[-1, body["lemmas"][0][1]]]}, "another claim"),
        ({"lemmas": lambda body: [[0, body["lemmas"][0][1] | {"steps": []}]]}, "ends before its goal"),
        ({"constants": lambda body: []}, "another claim"),
        ({"claim": lambda body: "0" * 64}, "another claim"),
        ({"steps": lambda body: []}, "ends before its goal"),
        (with_point(TWO, THREE), "no point"),
        (with_point(["symbol", 1], ["symbol", 1]), "no point"),
        (with_point(["symbol", 1], ["number", "-1", "1"]), "does not meet the hypotheses"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_derivation_is_refused(changes, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        restored(**changes)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"format": True}, "in format 1"), ({"format": 2}, "in format 1"), ({"digest": ""}, "damaged")],
)
def test_the_envelope_is_checked(changes, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        from_json(CLAIM, json.dumps(json.loads(to_json(WHOLE)) | changes))


def test_a_sound_proof_that_is_too_long_is_refused():
    with pytest.raises(InvalidProof, match="at most 4,000,000"):
        from_json(CLAIM, to_json(WHOLE) + " " * derivation.LONGEST_TEXT)
