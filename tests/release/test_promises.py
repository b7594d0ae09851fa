"""Programs and files of release 0.1.0 keep working. That release wrote interface.json and reports/ here."""

import ast
import json
import pkgutil
from pathlib import Path

import interface
import pytest
from typer.testing import CliRunner

import theory
from lemmacheck.cli import app

HERE = Path(__file__).parent
PROMISED = json.loads((HERE / "interface.json").read_text(encoding="utf-8"))


def arguments(signature):
    """The names that go by position, each parameter's default or None, and whether * and ** are taken."""
    parsed = ast.parse(f"def f{signature}: pass").body[0].args
    positional = [argument.arg for argument in (*parsed.posonlyargs, *parsed.args)]
    padded = [None] * (len(positional) - len(parsed.defaults)) + parsed.defaults
    names = positional + [argument.arg for argument in parsed.kwonlyargs]
    defaults = [default and ast.unparse(default) for default in padded + parsed.kw_defaults]
    stars = {star for star, taken in (("*", parsed.vararg), ("**", parsed.kwarg)) if taken}
    return positional, dict(zip(names, defaults, strict=True)), stars


def accepts_every_call(new, old):
    old_positional, old_defaults, old_stars = arguments(old)
    new_positional, new_defaults, new_stars = arguments(new)
    return (
        new_positional[: len(old_positional)] == old_positional
        and old_stars <= new_stars
        and old_defaults.keys() <= new_defaults.keys()
        and all(default in (None, new_defaults[name]) for name, default in old_defaults.items())
        and all(default is not None for name, default in new_defaults.items() if name not in old_defaults)
    )


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("(a, b=1, *rest, c=2)", True),
        ("(a=0, b=1, *rest, c=2, d=3)", True),
        ("(b, a=1, *rest, c=2)", False),
        ("(a, b=2, *rest, c=2)", False),
        ("(a, b=1, *, c=2)", False),
        ("(a, b=1, *rest)", False),
        ("(a, b=1, *rest, c=2, d)", False),
    ],
)
def test_a_broken_signature_would_be_noticed(new, accepted):
    assert accepts_every_call(new, "(a, b=1, *rest, c=2)") == accepted


def test_every_name_resolves_and_takes_the_same_arguments():
    broken = {}
    for path, old in PROMISED["names"].items():
        target = pkgutil.resolve_name(path)
        if old is not None and not accepts_every_call(new := interface.parameters(target), old):
            broken[path] = f"{old} has become {new}"
    assert broken == {}


@pytest.mark.parametrize("command", PROMISED["commands"])
def test_every_flag_remains_with_its_default(command):
    assert PROMISED["commands"][command].items() <= interface.commands(app)[command].items()


def test_every_claim_id_resolves():
    assert set(PROMISED["claims"]) <= set(theory.paper_claims())


def test_the_results_of_verify_keep_their_fields_and_values(tmp_path):
    assert CliRunner().invoke(app, ["verify", str(HERE / "draft.py"), "--out", str(tmp_path)]).exit_code == 0
    old = json.loads((HERE / "reports" / "verify" / "results.json").read_bytes())
    new = json.loads((tmp_path / "results.json").read_bytes())
    for old_claim, new_claim in zip(old.pop("claims"), new["claims"], strict=True):
        old_claim["reason"] = new_claim["reason"]  # it is prose, and names the method
        assert {field: new_claim[field] for field in old_claim} == old_claim
    assert {field: new[field] for field in old} == old
