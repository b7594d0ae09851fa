import subprocess
import sys

import pytest
from typer.testing import CliRunner

from lemmacheck.cli import app


@pytest.mark.parametrize(
    ("arguments", "status", "lines"),
    [
        ([r"1 + x \le e^x"], 0, ["read  1 + x ≤ exp(x)", "where  x: real", "proved  ", "proof  "]),
        ([r"-x \le x", "--given", r"x \ge 0"], 0, ["read  -x ≤ x", "given  x ≥ 0"]),
        ([r"x \le x^2"], 1, ["refuted  ", "witness  x = 1/2", "sides  1/2 and 1/4"]),
        ([r"n \le n^2"], 1, [r"--given 'n \in \mathbb{N}'"]),
        ([r"\|x + y\| \le \|x\|"], 1, ["x, y: vector of length n", "witness  "]),
        (["x > 2", "--given", "x > 1", "--given", "x < 0"], 1, ["ill-posed  "]),
        ([r"\int_0^1 \int_0^1 s t\,ds\,dt \le"], 2, ["error: the statement: the formula breaks off"]),
        (
            ["x < 1", "--given", "a/bc < 1"],
            2,
            ["error: hypothesis 1: the denominator", "    a/bc < 1\n      ^^"],
        ),
        (["--gven"], 2, ["no option --gven"]),
    ],
)
def test_it_echoes_the_reading_and_exits_by_the_verdict(arguments, status, lines):
    result = CliRunner().invoke(app, ["check", *arguments])
    assert result.exit_code == status, result.output
    assert [line for line in lines if line not in result.output] == []


def test_it_loads_neither_torch_nor_the_papers():
    script = (
        "import sys; from lemmacheck.cli import app\n"
        "assert app(['check', 'x^2 >= 0'], standalone_mode=False) == 0\n"
        "assert not {'torch', 'matplotlib', 'theory.papers.ornn.claims'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
