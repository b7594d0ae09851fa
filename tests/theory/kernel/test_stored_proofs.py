"""Stored proofs: they recheck without any search, and never for another claim or after tampering."""

import hashlib
import json
import subprocess
import sys
from functools import cache

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from lemmas import FAMILIES
from textbook import TRUE_CLAIMS, a, n, x, y

import theory
from theory import Claim, InvalidProof, check, recheck, shipped
from theory.kernel import derivation

CLAIMS = {claim.id: claim for claims in (TRUE_CLAIMS, *FAMILIES.values()) for claim in claims}
ONE_OF_EACH_RULE = [
    *("growth", "nesbitt", "exp-quartic", "two-to-n", "constants", "sum-linear", "floor-half"),
    *("cocoercive-step", "mean-square", "chernoff", "commutator", "tikhonov-filter", "power-tail", "decay"),
]


@cache
def stored(name):
    return check(CLAIMS[name]).proof.to_json()


def signed(body):
    """A stored proof with the right digest, so that only the kernel can object to it."""
    text = json.dumps(body, separators=(",", ":"), sort_keys=True)
    return json.dumps({"format": 1, "digest": hashlib.sha256(text.encode()).hexdigest(), "proof": body})


@pytest.mark.parametrize("name", ONE_OF_EACH_RULE)
def test_a_stored_proof_rechecks_and_reads_the_same(name):
    result = recheck(CLAIMS[name].replace(id="renamed"), stored(name))
    assert result.verdict == "proved"
    assert result.proof.to_json() == stored(name)
    assert str(result.proof) == str(recheck(CLAIMS[name], signed(json.loads(stored(name))["proof"])).proof)


def test_every_shipped_proof_rechecks_and_none_is_missing():
    claims = [claim for claim in theory.paper_claims().values() if claim.expect == "proved"]
    assert [claim.id for claim in claims if shipped.rechecked(claim) is None] == []
    assert len(list(shipped.FOLDER.iterdir())) == len(claims)


def test_recheck_loads_no_solver_and_no_search():
    script = (
        "import sys, sympy, theory\n"
        "x, y = sympy.symbols('x y')\n"
        "claim = theory.Claim('c', x + y <= x * sympy.exp(y), [x >= 1, y >= 0])\n"
        "print(theory.recheck(claim, sys.stdin.read()).verdict)\n"
        "searches = 'z3 scipy clarabel theory.solver theory.prover theory.refuter theory.certificates'\n"
        "print([name for name in searches.split() if name in sys.modules])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], input=stored("growth"), text=True)
    assert printed.split() == ["proved", "[]"]


@pytest.mark.parametrize(
    "other",
    [
        Claim("fewer hypotheses", x + y <= x * sympy.exp(y), [y >= 0]),
        Claim("more hypotheses", x + y <= x * sympy.exp(y), [x >= 1, y >= 0, y <= 5]),
        Claim("strict", x + y < x * sympy.exp(y), [x >= 1, y >= 0]),
        Claim("other assumptions", a + y <= a * sympy.exp(y), [a >= 1, y >= 0]),
        Claim("facts", x + y <= x * sympy.exp(y), facts={"x": x >= 1, "y": y >= 0}),
        Claim("bare", sympy.true),
    ],
    ids=lambda claim: claim.id,
)
def test_a_proof_is_not_accepted_for_another_claim(other):
    with pytest.raises(InvalidProof):
        recheck(other, stored("growth"))


FALSE_TWINS = {
    "growth": Claim("c", x + y <= x * sympy.exp(y), [x >= 0, y >= 0]),
    "two-to-n": Claim("c", n + 2 <= 2**n),
    "exp-quartic": CLAIMS["exp-quartic"].replace(given=[x >= -1]),
    "cocoercive-step": CLAIMS["!step-3-over-L"],
    "mean-square": CLAIMS["!square-of-sum"],
}


def places(node, path=()):
    yield path
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from places(child, (*path, key))


def tampered(body, data):
    """`body` with one entry dropped, repeated, changed or moved."""
    paths = [path for path in places(body) if len(path) > 1]
    *route, key = data.draw(st.sampled_from(paths))
    holder = body
    for step in route:
        holder = holder[step]
    change = data.draw(st.sampled_from(["drop", "repeat", "number", "word"]))
    if change == "drop":
        del holder[key]
    elif change == "repeat":
        holder.insert(key, holder[data.draw(st.integers(0, len(holder) - 1))])
    elif change == "number":
        holder[key] = data.draw(st.integers(-1, len(body["table"])))
    else:
        holder[key] = data.draw(
            st.sampled_from(["-1", "0", "3", ">", ">=", "==", "+", "*", "have", "Exp", "z3"])
        )
    return body


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(FALSE_TWINS)), st.data())
def test_no_tampering_makes_a_proof_fit_a_false_claim(name, data):
    false = FALSE_TWINS[name]
    body = json.loads(stored(name))["proof"]
    body["claim"] = derivation._fingerprint(derivation.problem_with(false, (), {}))[0]
    for _ in range(data.draw(st.integers(0, 3))):
        body = tampered(body, data)
    with pytest.raises(InvalidProof):
        recheck(false, signed(body))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.sampled_from(["growth", "two-to-n"]), st.data())
def test_any_damage_to_a_file_is_noticed(name, data):
    body = tampered(json.loads(stored(name))["proof"], data)
    text = json.dumps(json.loads(stored(name)) | {"proof": body})
    if json.loads(text) != json.loads(stored(name)):
        with pytest.raises(InvalidProof, match="damaged"):
            recheck(CLAIMS[name], text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a proof"),
        ("[]", "not a proof"),
        (b"\xff\xfe\xfd", "not a proof"),
        ("[" * 100_000, "not a proof"),
        ('{"format": 2}', "format 1"),
        (" " * 4_000_001, "at most 4,000,000"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_no_proof_is_refused_by_name(text, message):
    with pytest.raises(InvalidProof, match=message):
        recheck(CLAIMS["growth"], text)


@pytest.mark.parametrize("kind", ["+", "*", "tuple", "Max"])
def test_a_short_table_that_stands_for_a_huge_formula_is_refused(kind):
    body = json.loads(stored("growth"))["proof"]
    start = len(body["table"])
    body["table"] += [["number", "3", "1"], *([kind, place, place] for place in range(start, start + 200))]
    with pytest.raises(InvalidProof, match="too large"):
        recheck(CLAIMS["growth"], signed(body))


def test_a_constant_is_two_integers_and_no_text_to_evaluate():
    claim = Claim("c", x <= a * x**2 + 1, exists=[a])
    body = json.loads(check(claim).proof.to_json())["proof"]
    with pytest.raises(InvalidProof, match="TypeError"):
        recheck(claim, signed(body | {"constants": [["1e999999999", 1]]}))
    with pytest.raises(InvalidProof, match="ValueError"):
        recheck(claim, signed(body | {"constants": [["1e999999999"]]}))
