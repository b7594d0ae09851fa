"""Section 6: the tables against the text."""

from collections.abc import Mapping
from typing import Any

import sympy

from theory.claim import Claim, Fault, Finding
from theory.papers.regressors.tables import TABLE_1, TABLE_2, Row


def _gap(name: str) -> sympy.Symbol:
    return sympy.Symbol(rf"\mathrm{{GE}}_{{\mathrm{{{name.split()[-1]}}}}}")


def _printed(table: Mapping[str, Row]) -> dict[Any, sympy.Rational]:
    return {_gap(name): sympy.Rational(str(row.gap)) for name, row in table.items()}


def _ranking(id: str, table: Mapping[str, Row], best: list[str], **details: Any) -> Claim:
    """The claim that no other regulariser of the table has a smaller gap than any of `best`."""
    printed = _printed(table)
    return Claim(
        id,
        sympy.Max(*map(_gap, best)) <= sympy.Min(*(_gap(name) for name in table if name not in best)),
        given={f"the printed gap for {name}": sympy.Eq(_gap(name), printed[_gap(name)]) for name in table},
        witness=printed if "finding" in details else None,
        **details,
    )


table_1 = _ranking(
    "regressors.table-1",
    TABLE_1,
    ["WO", "JO"],
    title="WO and JO have the smallest gaps in Table 1",
    text="Section 6.3 says that weight and Jacobian orthogonalisation give the best generalisation error in "
    "compressed sensing. This compares that sentence with the printed figures, not with new training runs.",
    source="Table 1 and section 6.3",
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "In Table 1, weight decay has a smaller gap than JO. Either the sentence or an entry is wrong.",
        reading="Both WO and JO are said to beat all competitors in the gap.",
        repair="regressors.table-1.repaired",
        conclusion="Survives for WO. JO is second in test loss, and third in the gap.",
    ),
)

table_1_repaired = _ranking(
    "regressors.table-1.repaired",
    TABLE_1,
    ["WO"],
    title="WO has the smallest gap in Table 1",
    text="By the printed figures, weight orthogonalisation has the smallest gap in compressed sensing.",
    source="Table 1",
    expect="proved",
)

table_2 = _ranking(
    "regressors.table-2",
    TABLE_2,
    ["WO"],
    title="WO has the smallest gap in Table 2",
    text="Section 6.3 says that weight orthogonalisation beats the others in generalisation error for "
    "super-resolution. This compares that sentence with the printed figures, not with new training runs.",
    source="Table 2 and section 6.3",
    expect="refuted",
    finding=Finding(
        Fault.FALSE_RESULT,
        "Section 6.3 says that the authors' weight orthogonalisation (WO) has the smallest generalisation "
        "gap in super-resolution. Table 2 gives 0.00007 for WO, and 0.00004 for the Parseval network. Either "
        "the sentence or an entry is wrong.",
        reading="The others are all the other rows of Table 2.",
        repair="regressors.table-2.repaired",
        conclusion="WO's first place in the gap does not survive. The text already grants that it is "
        "slightly behind in test loss and PSNR. The main point, that all three orthogonalising regularisers "
        "beat weight decay, agrees with the table.",
        major=True,
    ),
)

table_2_repaired = _ranking(
    "regressors.table-2.repaired",
    TABLE_2,
    ["Parseval", "SRIP", "WO"],
    title="The orthogonalising regularisers have the smallest gaps in Table 2",
    text="By the printed figures, Parseval, SRIP and WO all have smaller gaps than weight decay or none.",
    source="Table 2",
    expect="proved",
)
