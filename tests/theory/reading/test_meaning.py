"""What is read, held against values that were computed without the reader."""

import math

import pytest
import sympy

from theory import Claim, check
from theory.reading import echo
from theory.reading.lemmas import read

a, b, c, x, n = 0.7, 1.9, 2.3, 0.4, 5
VALUES = {"a": a, "b": b, "c": c, "x": x, "n": n, "alpha": a, "xhat": b, "x_1": c, "x^*": a, "xprime": c}
TERMS = {
    a / b: [
        r"\frac{a}{b}",
        r"\dfrac ab",
        r"\tfrac a{b}",
        r"{a \over b}",
        "a/b",
        r"a \div b",
        r"\nicefrac{a}{b}",
    ],
    x / 2: [r"\frac12 x", r"\frac1 2x", "½x", r"1/2 \cdot x", "0.5x", ".5 x", r"2^{-1}x", "x·2⁻¹"],
    a * (b + c): [
        r"a \cdot (b+c)",
        r"\left(b+c\right)a",
        r"\bigl[b + c\bigr]\,a",
        r"\{b+c\} \times a",
        "(b+c)*a",
    ],
    a * (1 - a): ["a(1-a)", r"a\left(1-a\right)", "α(1−α)"],
    a / b / c: ["a/b/c", "a/(bc)", r"\frac{a/b}{c}", "a/{bc}"],
    -(x**2): ["-x^2", "-x²", "0-{x}^{2}", "-(-x)^2", r"x \cdot -x", "-𝑥²"],
    x**2 * a: ["x^2a", "ax^2", r"{x}^2\alpha"],
    a ** (b**c): ["a^{b^c}", "a^{bc} a^{b^c - bc}"],
    (a**b) ** c: ["{a^b}^c", "(a^b)^c"],
    math.exp(-x * x / 2): [r"e^{-x^2/2}", r"\exp\left\{-\frac{x^2}2\right\}", r"\mathrm e^{-\frac12x^2}"],
    math.log(b) ** 2: [
        r"\log^2 b",
        r"(\ln b)^2",
        r"\log(b)^2",
        r"\ln^{2}{\left(b \right)}",
        r"\log b \log b",
    ],
    2 * math.log(b): [
        r"\log b^2",
        r"\log(b^2)",
        r"\log b + \log b",
        "2 log(b)",
        r"\log b \cdot 2",
        r"\log{b^2}",
    ],
    math.log2(n): [r"\log_2 n", r"\log_{2}(n)", "log₂ n", r"\log n / \log 2"],
    math.log(math.log(n)): [r"\log\log n", r"\ln \ln(n)"],
    math.sin(2 * x): [r"\sin 2x", r"2\sin x\cos x", r"\sin{2x}"],
    math.sqrt(2) * x: [r"\sqrt2x", r"\sqrt{2}x", "√2·x", "sqrt(2) x", r"\sqrt[4]{4}x"],
    -(a ** (1 / 3)): [r"\sqrt[3]{-a}", r"-∛a", r"-a^{1/3}"],
    abs(abs(a) - abs(b)): [
        "||a|-|b||",
        r"\big||a|-|b|\big|",
        r"\lvert a - b\rvert",
        r"\left|b-a\right|",
        "|-a+b|",
    ],
    a * b: ["|a||b|", "|a| |b|", r"\vert ab \vert", r"\hat x \alpha", r"x̂ x^\star", r"\widehat{x}\,x^{*}"],
    c * c: ["x_1^2", "x^2_1", "x₁ x'", r"x_{1} x^\prime", "{x_1}^2"],
    b: [
        r"\max\{a,b\}",
        r"\min(b, c, n)",
        r"(a - b)_+ + b",
        r"\begin{cases} a & x > 1 \\ b & \text{else}\end{cases}",
    ],
    16: [
        r"\sum_{i=1}^n i + 1",
        r"1 + \sum_{1 \le i \le n} i",
        r"\sum_{k=0}^{n-2} (2k+1)",
        r"\lceil 15 + x\rceil",
    ],
    225: [r"\sum_{i,j=1}^n ij", r"\sum_{i=1}^n i \sum_{i \in [n]} i", r"\Big(\sum\limits_{i=1}^n i\Big)^2"],
    120: ["n!", r"\prod_{i=1}^n i", r"12\binom{n}{2}", r"12{n \choose 3}", r"\Gamma(n+1)", r"n \cdot (n-1)!"],
    b * b / 2: [r"\int_0^b t\,dt", r"\int_{0}^{b} t \, \mathrm{d}t", r"b \int_0^1 t b\, \mathrm{d} t"],
    math.pi: [r"\pi", "π", r"4\arctan 1", r"\pi \mathbf{1}\{x < 1\}"],
}


@pytest.mark.parametrize(("value", "latex"), [(value, text) for value in TERMS for text in TERMS[value]])
def test_a_term_has_its_value(value, latex):
    term = read(latex + r" \le y").statement.lhs
    values = {symbol: VALUES[symbol.name] for symbol in term.free_symbols}
    assert float(term.subs(values).doit()) == pytest.approx(value)


@pytest.mark.parametrize(
    "latex",
    [
        r"$x \le y$",
        r"$$x\leq y.$$",
        r"\[ x \leqslant y, \]",
        r"\(x <= y\).",
        "x\u00a0≤\u2009y;",
        r"\begin{equation*} \displaystyle x \;\le\; y \label{eq:1} \end{equation*}",
        "x % the left side\n \\le y \\tag{3}",
        r"x &\overset{(a)}{\le} y && \text{(by Jensen)} \\",
        r"x \stackrel{\text{Lemma 2}}\leq {y}",
    ],
)
def test_what_only_shapes_the_print_is_dropped(latex):
    assert read(latex).statement == sympy.Le(*sympy.symbols("x y"))


@pytest.mark.parametrize(
    ("statement", "given", "rows"),
    [
        ("x < y", [r"x, y \ge 0"], "x < y | x ≥ 0 | y ≥ 0 | x, y: real"),
        ("x < y", ["0 < x, y"], "x < y | 0 < x | 0 < y | x, y: real"),
        ("x < z", ["x < y, y < z"], "x < z | x < y | y < z | x, y, z: real"),
        ("x < y", [r"x \in (0, 1], y \in [2, \infty)"], "x < y | x > 0 | x ≤ 1 | y ≥ 2 | x, y: real"),
        ("x < 2", [r"x \in \{-1, 1\}"], "x < 2 | x = -1 or x = 1 | x: real"),
        ("k < 9", [r"k \in \{0, 1, \dots, 5\}"], "k < 9 | k ≤ 5 | k: nonnegative integer"),
        (r"n > 1 \text{ for all even } n \ge 2", [], "n > 1 | n ≥ 2 | (1/2)·n ∈ ℤ | n: positive integer"),
        (r"\ln x < x, \quad x > 0", [], "log(x) < x | x > 0 | x: real"),
        (r"If $x > 1$, then $x^2 > x$.", [], "x² > x | x > 1 | x: real"),
        (r"\forall x > 1,\ x^2 > x", [], "x² > x | x > 1 | x: real"),
        (r"x > 1 \implies x^2 > x", [], "x² > x | x > 1 | x: real"),
        (r"x \ge e", [], "x ≥ e | x: real; e: Euler's number"),
        (r"d \ge e", ["d, e > 0"], "d ≥ e | d > 0 | e > 0 | d, e: real"),
        (
            r"xx^\top \succeq 0",
            [],
            "x·xᵀ is positive semidefinite | n: positive integer; x: vector of length n",
        ),
        (r"(1-x)^T \le 1", [], "(1 − x)^T ≤ 1 | T, x: real"),
        (r"x^T A x \ge 0", [], "⟨x, A·x⟩ ≥ 0 | n: positive integer; A: n × n matrix; x: vector of length n"),
        (
            r"||Ax - \eta b|| \le 1",
            [r"A \in \mathbb{R}^{3 \times d}"],
            "‖A·x − eta·b‖ ≤ 1 | d: positive integer; eta: real; A: 3 × d matrix; b: vector of length 3; "
            "x: vector of length d",
        ),
        (
            r"\sum_{i=1}^n a_i \le a_0",
            [r"a_i \ge 0", r"a_j \le 1 \text{ for } j = 0, \dots, n"],
            "Σ[i = 1 … n](a[i]) ≤ a[0] | a[i] ≥ 0, for every i from 1 to n | "
            "a[j] ≤ 1, for every j from 0 to n | n: positive integer; a: sequence of reals",
        ),
        (
            r"P(X \ge t) \le E[e^{\lambda X}]",
            [],
            "P(X ≥ t) ≤ E[exp(lambda·X)] | lambda, t: real; X: random variable",
        ),
    ],
)
def test_the_echo_says_what_was_read(statement, given, rows):
    assert " | ".join(content for _, content in echo.rows(read(statement, given))) == rows


@pytest.mark.parametrize(
    ("statement", "given", "verdict"),
    [
        (r"x/x \ge 1", [], "ill-posed"),
        (r"\sqrt{x}^2 = x", [], "ill-posed"),
        (r"\log x > 0 \lor \log x \le 0", [], "ill-posed"),
        (r"\sum_{i=1}^n \frac{a_i}{a_i} \ge 0", [], "ill-posed"),
        ("2 < 1", [], "refuted"),
        (r"x \le x", [], "proved"),
        (r"x \ge 0", [r"\sqrt[3]{x} \le 1"], "refuted"),
        (r"0 \le x^2 \le x", ["x > 0"], "refuted"),
        (r"2^n \ge n + 1", [], "refuted"),
        (r"2^n \ge n + 1", [r"n \in \mathbb{N}"], "proved"),
        (r"\log n \lesssim \sqrt{n}", [r"n \ge 1"], "proved"),
        (r"n^2 \lesssim n", [r"n \ge 1"], "refuted"),
        (r"⟨x, y⟩ ≤ ‖x‖‖y‖", [], "proved"),
        (r"\|A\|_F \le \|A\|_2", [], "refuted"),
        (r"\sum_{i=1}^n a_i^2 \le \Big(\sum_{i=1}^n a_i\Big)^2", [], "refuted"),
        (r"\sum_{i=1}^n a_i b_i \ge 0", [r"a_1, \dots, a_n > 0", r"b_i \ge 0 \ \forall i"], "proved"),
        (r"\mathbb{P}(X \ge t) \le \mathbb{E}[X] / t", [r"X \ge 0", "t > 0"], "proved"),
        (r"E[XY] = E[X] E[Y]", [], "refuted"),
    ],
)
def test_the_verdict_is_on_the_formula_as_it_was_typed(statement, given, verdict):
    assert check(Claim.from_latex("lemma", statement, given), certificate=False).verdict == verdict


def test_from_latex_takes_names_and_the_options_of_a_claim():
    claim = Claim.from_latex("lemma", "x < y", {"range": "0 < x < 1", "large": "y > 1"}, expect="proved")
    assert list(claim.given) == ["range", "large"] and len(claim.given["range"].args) == 2
    assert claim.expect == "proved"
    assert list(Claim.from_latex("lemma", "x < 2", "x < 1").given) == ["H1"]
    with pytest.raises(TypeError, match="is a string"):
        Claim.from_latex("lemma", sympy.Symbol("x") > 0)
