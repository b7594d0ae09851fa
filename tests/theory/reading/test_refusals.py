"""What has two readings, or none, is refused at its place."""

import hypothesis
import pytest
from hypothesis import strategies as st

from theory import Claim
from theory.reading import echo, vocabulary
from theory.reading.lemmas import MOST_HYPOTHESES, read
from theory.reading.pieces import LONGEST_FORMULA
from theory.reading.places import UnreadableLatex
from theory.reading.tokens import DEEPEST_NESTING

# The statement, its hypotheses after @, and words of the message.
REFUSED = r"""
1/2x < 1 # denominator
e^{-t^2/2\sigma^2} < 1 # denominator
1/\sum_{i=1}^n a_i c < 1 # denominator
2\frac12 < x # one number or a product
2 3 < x # one number or a product
1\,000 < x # separators
x < 1,500 # separators
x < \max(0{,}5) # separators
1e-3 < x # power of ten
x2 < 1 # subscript, a power or a product
x^10 < 1 # only 1
x^-1 < 1 # only -
2^(n+1) > 1 # only (
\sqrt 12 < 4 # only 1
a^b^c < 1 # second ^
x^{(k)} < 1 # power or a label
L^{em} < L # a label or an exponent
x^{\mathrm{opt}} < x # a label or an exponent
{a+b}^2 < 1 # braces are not printed
2{a+b} < 1 # braces are not printed
\log{x+1} < x # braces are not printed
\floor{x}^2 < 1 # can end before
\log 2x < x # can end before
\log 1/\delta > 0 # can end before
\log(1+x)^2 < x # on its value
\sin^{-1} x < 2 # an inverse
\mathbb{E}(X-1)^2 > 0 # on its value
\mathbb{E}(X-1)(Y-1) > 0 # can end before
\mathbb{E} XY > 0 # can end before
E[X|Y] > 0 # do not pair up
E[AX] > 0 # random or constant
E[a + b] > 0 # what is random
f(x) < 1 # function
f(x+1) < 2 @ f > 0 # function
\sigma(x) < \sigma # function
L(x+y) < 1 # function
O(n) < n # function
\Delta x < 1 # function
\frac{dy}{dx} < 1 # derivatives
\mathrm{rank}\, A < n # a word beside a term
\operatorname{rank} A < n # not known
x < 1 \text{ always} # not understood
xlogx < 1 # a name or a product
loss < 1 # a name or a product
pi > 3 # a name or a product
|a|b|c| > 0 # two ways
n!=1 # factorial
n!! > 1 # double factorials
a \ne b \ne c # each pair
\sum_{i=1}^n a_i + b_i > 0 # outside the sum
\prod_{i=1}^n a_i c > 0 # can end before
\frac1n \sum_i a_i > 0 # how far
\sum_{i \le n} a_i > 0 # write the limits
a_1 + \dots + a_n > 0 # dots
\sum_{i=1}^n a_i > 0 @ a_i > 0, i \ge 2 # runs from 1 to n
a_k > 0 @ a_k > 1 \text{ for all } k # not free in the statement
\sum_{i=1}^n a_i > 0 @ a_i > 0 \text{ for all } i \text{ with } a_i^2 > 1 # only on an index
\|x_1 + x_2\| < 2 @ \|x_i\| < 1 # one by one
c > 0 @ c > x \text{ for all } x < 0 # only on an index
c > 0 @ \exists x > 0: c > x # only at the start
\forall x > 0 \exists C > 0: x < C # depends on nothing
x < C \text{ for some } C # not understood
x < y @ x \lesssim y # unnamed constant
x < 2 @ 0 < x, y < 1 # the comma
m < n @ \text{integers } m, n \ge 1 # the comma
x < y, x^2 < y # hypothesis, or a second conclusion
x < y \quad x > 1 @ x > 0 # hypothesis, or a second conclusion
$a < b$ $c < d$ # hypothesis, or a second conclusion
a < b \\ -c < d # start a new formula
x^2 > x \text{ for } x > 1, \quad x^3 < x \text{ for } x < -1 # one statement, or to all
x > 0 \lor x < 0 \land y > 0 # Set brackets
\epsilon < 1 @ \varepsilon < 1 # one letter or two
x^T y < 1 # transpose or an exponent
\|A^* A\| > 0 # transpose or another matrix
\|x\|_1 > 0 # only the norms
\|x\| < \sqrt{n} # a size
\|x\| > x_1 # entries
\|x\| > |x| # a number elsewhere
\|ax\| > 0 # a number or a matrix
x < y @ x, y \in \mathbb{R}^n # where a number should
\|x + y\| > 0 @ x \in \mathbb{R}^n @ y \in \mathbb{R}^m # do not fit
\sum_{i=1}^n \|x_i\| > 0 # sequences of vectors
|e^{ix}| = 1 # complex
e^x > 1 @ e > 0 # a variable
x_+ > 0 # positive part
x \pm y > 0 # each sign
\sup_x x > 0 # Name its value
x \le 5% y # not read
x + 1 # no statement
x < # breaks off
(x < 1 # not closed
x < (0, 1] # do not match
x := 1 # definition
$$ # not closed
\quad # no formula
"""


@pytest.mark.parametrize("case", REFUSED.strip().splitlines())
def test_it_is_refused_with_its_cause(case):
    formulas, cause = case.split(" # ")
    statement, *given = formulas.split(" @ ")
    with pytest.raises(UnreadableLatex) as refusal:
        read(statement, given)
    assert cause in str(refusal.value).splitlines()[0]


def test_the_place_is_marked():
    with pytest.raises(ValueError) as refusal:
        Claim.from_latex("lemma", "x < 1", ["x > 0", "y < a/bc + 1"])
    cause, line, marks = str(refusal.value).splitlines()
    assert cause.startswith("hypothesis 2: ")
    assert "".join(character for character, mark in zip(line, marks, strict=False) if mark == "^") == "bc"


@pytest.mark.parametrize("latex", ["\frac{1}{2} < x", "\theta < 1", "x \neq 1", "\\left(x\right) < 1"])
def test_a_python_string_that_lost_a_backslash_is_refused(latex):
    with pytest.raises(UnreadableLatex, match="escape"):
        read(latex)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("{1", "}"),
        (r"\sqrt{", "}"),
        ("2^{", "}"),
        (r"\log ", ""),
        (r"\frac{1}{1-", "}"),
        ("", "!^2"),
    ],
)
def test_deep_nesting_is_refused(opening, closing):
    with pytest.raises(UnreadableLatex):
        read(f"{opening * 300}x{closing * 300} < 1")


def test_the_stated_limits_hold():
    depth = DEEPEST_NESTING - 1
    assert str(read("(" * depth + "x" + ")" * depth + "< 1").statement) == "x < 1"
    longest = "x+" * (LONGEST_FORMULA // 2 - 2) + "x< 1"
    assert len(read(longest).statement.lhs.args) == LONGEST_FORMULA // 2 - 1
    with pytest.raises(UnreadableLatex, match="at most 4,000 characters"):
        read(longest + " ")
    with pytest.raises(UnreadableLatex, match="at most 100 hypotheses"):
        read("x < 1", ["x < 0"] * (MOST_HYPOTHESES + 1))


def test_a_huge_number_is_not_computed():
    assert echo.shown(read("x < 9^{9^{9^9}} + (10^{99})!").statement) == "x < 9^(9^(9⁹)) + (10⁹⁹)!"


SEEDS = [
    r"\| ( A ^ \top A + \alpha I ) ^ { - 1 } x \| _ 2 \le \frac { \langle x , y \rangle } { 2 \sqrt \alpha }",
    r"\sum _ { i = 1 } ^ n | a _ i | \lesssim \prod _ { 1 \le j \le n } ( 1 + a _ { j - 1 } ) ^ 2",
    r"\forall t \in ( 0 , 1 ] : \Pr ( X \ge t ) \le \mathbb{E} [ e ^ X ] / \log _ 2 ( n ! )",
    r"\int _ 0 ^ \infty \max \{ r , 1 \} d r > \begin{cases} 1 & x < 0 \\ x ' & \text{else} \end{cases}",
    r"a _ 1 , \dots , a _ n > 0 \land x \in \mathbb{R} ^ { m \times n } , k = 1 , \dots , n",
]
WORDS = sorted(
    {*" ".join(SEEDS).split(), *vocabulary.SIGNS, *vocabulary.UNICODE, *vocabulary.DECORATIONS}
    | {rf"\text{{ {phrase} }}" for phrase in vocabulary.PHRASES}
    | {f"\\{name}" for name in (*vocabulary.FUNCTIONS, "left", "right", "big", "not", "mathrm", "overset")}
)


@st.composite
def damaged(draw):
    words = draw(st.sampled_from(SEEDS)).split()
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(words)))
        added = draw(
            st.lists(st.sampled_from(WORDS) | st.sampled_from(words or WORDS) | st.characters(), max_size=2)
        )
        words[start : start + draw(st.integers(0, 3))] = added
    return " ".join(words)


@hypothesis.settings(max_examples=200, derandomize=True, deadline=None, database=None)
@hypothesis.given(damaged(), st.booleans())
def test_any_text_is_read_or_refused(text, is_hypothesis):
    try:
        reading = read("y < 1", [text]) if is_hypothesis else read(text)
    except UnreadableLatex as refusal:
        assert str(refusal).endswith("^")
        return
    assert Claim("lemma", reading.statement, reading.given, exists=reading.exists).latex_rows()
    assert list(echo.rows(reading))
