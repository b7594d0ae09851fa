"""An outcome in words: as plain text for a terminal or a failing test, and as LaTeX for a notebook."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from numerics.probing.evidence import Group
from theory import latex
from theory.latex import Shown
from theory.prose.sentences import Sentence

if TYPE_CHECKING:
    from numerics.probing.outcome import Outcome

LABEL_WIDTH = 10
_MOST_PROOF_LINES = 30
_LONGEST_VALUE = 80  # beyond it, the abridged LaTeX of a number is easier to read than its digits
_LARGEST_EXPONENT = 300  # that a float holds with room to spare


def ratio(log10: float | None) -> str:
    """A ratio of any size, from its logarithm."""
    if log10 is None:
        return ""
    return f"{10**log10:.4g}" if abs(log10) < _LARGEST_EXPONENT else f"10^{log10:.4g}"


def assignments(values: Sequence[tuple[Shown, Shown]]) -> str:
    """The values of a witness, as `x = 1, y = 2`."""
    return ", ".join(
        f"{variable.text} = {value.text if len(value.text) <= _LONGEST_VALUE else value.latex}"
        for variable, value in values
    )


def as_text(outcome: "Outcome") -> str:
    return "\n".join(f"{label:>{LABEL_WIDTH}}  {content}" for label, content in _lines(outcome) if content)


def as_latex(outcome: "Outcome") -> str:
    rows = (f"{latex.words(label)} & {content}" for label, content in _rows(outcome) if content)
    body = " \\\\\n".join(rows)
    return f"$\\displaystyle \\begin{{array}}{{rl}}\n{body}\n\\end{{array}}$"


def _lines(outcome: "Outcome") -> Iterator[tuple[str, str]]:
    claim = outcome.claim
    yield "claim", ", ".join(filter(None, (claim.id, claim.source, claim.title)))
    yield "", claim.text
    yield "statement", str(claim.statement)
    for name, formula in claim.given.items():
        yield "given", f"{formula}   [{name}]"
    for variable, meaning in claim.quantities.items():
        if variable in claim.variables:
            yield "where", f"{variable}: {meaning}"
    yield "verdict", f"{outcome.verdict}. {outcome.reason}"
    yield "witness", assignments(outcome.checked.witness)
    yield from _grounds(outcome)
    for place, line in enumerate(_folded(outcome.checked.sentences)):
        yield "" if place else "proof", line
    if outcome.violation:
        yield "broken at", assignments(outcome.violation.values)
        yield "by", outcome.violation.label
    if finding := claim.finding:
        yield "finding", f"{finding.fault}. {finding.summary}"
        yield "reading", finding.reading
        yield "repair", finding.repair
        yield "conclusion", finding.conclusion
    yield "rests on", ", ".join(claim.rests_on)
    yield "UNEXPECTED", outcome.surprise or ""


def _folded(sentences: Sequence[Sentence]) -> list[str]:
    """The lines of a proof, or the outermost ones of a long proof."""
    if len(sentences) <= _MOST_PROOF_LINES:
        return [sentence.as_text() for sentence in sentences]
    outline = [sentence.as_text() for sentence in sentences if sentence.depth == 0]
    folded = len(sentences) - len(outline)
    note = f"({folded} inner lines are folded. `lemmacheck verify` writes them on the claim's page.)"
    return [*outline, note] if folded else outline


def _rows(outcome: "Outcome") -> Iterator[tuple[str, str]]:
    claim = outcome.claim
    yield claim.id, latex.formula(claim.statement)
    yield "with", latex.declarations(claim.variables)
    for hypothesis in claim.given.values():
        yield "given", latex.formula(hypothesis)
    yield "verdict", rf"\textbf{{{outcome.verdict}}}"
    yield "reason", latex.words(outcome.reason)
    yield "witness", _equations(outcome.checked.witness)
    for label, content in _grounds(outcome):
        yield label, latex.words(content)
    for place, sentence in enumerate(outcome.checked.sentences):
        yield "" if place else "proof", sentence.as_latex()
    if outcome.violation and not outcome.checked.witness:
        yield "broken at", _equations(outcome.violation.values)


def _grounds(outcome: "Outcome") -> Iterator[tuple[str, str]]:
    if outcome.checked.sides:
        yield "sides", " and ".join(outcome.checked.sides)
    for name in outcome.checked.assumes:
        yield "assumes", name
    for group in outcome.groups:
        yield "measured", _counts(group)
    if outcome.cases:
        yield "rejects", outcome.caught or "no planted fault"


def _counts(group: Group) -> str:
    counts = [f"{group.cases} cases", f"{group.violations} violations"]
    if group.vacuous:
        counts.append(f"{group.vacuous} vacuous")
    if group.log10_ratio is not None:
        counts.append(f"highest ratio {ratio(group.log10_ratio)}")
    return f"{group.name}: {', '.join(counts)}"


def _equations(values: Sequence[tuple[Shown, Shown]]) -> str:
    return r",\quad ".join(f"{variable.latex} = {value.latex}" for variable, value in values)
