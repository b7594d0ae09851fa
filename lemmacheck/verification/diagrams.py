"""What rests on what, as Mermaid diagrams coloured by verdict."""

import re
from collections.abc import Callable, Mapping, Sequence

from lemmacheck.markdown import Markdown
from numerics.probing.outcome import NoVerdict, Outcome
from theory.verdict import Verdict

VerdictOf = Callable[[str], Verdict | NoVerdict]

_COLOURS = {
    Verdict.PROVED: "#b7e4c7",
    Verdict.TESTED: "#cfe2ff",
    Verdict.REFUTED: "#f8c4c4",
    Verdict.UNDECIDED: "#fff3bf",
    Verdict.ILL_POSED: "#e5d4f5",
    NoVerdict.ERROR: "#ffb86b",
    NoVerdict.NOT_RUN: "#eeeeee",
}


def by_section(sections: Mapping[str, Sequence[Outcome]], verdict_of: VerdictOf) -> dict[str, Markdown]:
    """One diagram for each section whose claims rest on others or have repairs."""
    drawn = {}
    for heading, members in sections.items():
        claims = [outcome.claim for outcome in members]
        edges = [(step, "-->", claim.id) for claim in claims for step in claim.rests_on]
        edges += [(claim.id, "-. repair .->", claim.finding.repair) for claim in claims if claim.finding]
        if edges:
            drawn[heading] = _diagram(edges, verdict_of)
    return drawn


def _diagram(edges: Sequence[tuple[str, str, str]], verdict_of: VerdictOf) -> Markdown:
    names = list(dict.fromkeys(name for start, _, end in edges for name in (start, end)))
    lines = ["flowchart LR"]
    for number, name in enumerate(names):
        verdict = verdict_of(name)
        label = re.sub(r"[^\w .-]", lambda match: f"#{ord(match[0])};", name)
        lines.append(f'  n{number}["{label}<br>{verdict}"]')
        lines.append(f"  style n{number} fill:{_COLOURS[verdict]},color:#000")
    lines += [f"  n{names.index(start)} {arrow} n{names.index(end)}" for start, arrow, end in edges]
    return Markdown("```mermaid\n" + "\n".join(lines) + "\n```")
