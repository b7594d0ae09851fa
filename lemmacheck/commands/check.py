"""`lemmacheck check`. It loads neither torch nor the papers."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from lemmacheck.commands.errors import bad_input
from lemmacheck.commands.verify import Effort, EffortOption, Seed
from theory.verdict import Verdict

if TYPE_CHECKING:
    from theory.result import Result

_LABEL_WIDTH = 9
_COUNTS = ("n", "m", "k", "d", "N")


def check(
    statement: Annotated[
        str, typer.Argument(metavar="LATEX", help=r"An inequality in single quotes, such as '1 + x \le e^x'.")
    ],
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="LATEX", help=r"Hypotheses, such as 'a, b \ge 0'. It may be repeated."),
    ] = None,
    effort: EffortOption = Effort.QUICK,
    seed: Seed = 0,
) -> None:
    """Prove or refute a lemma in LaTeX. Exits with 0 if it is proved, 2 if it cannot be read, and else 1."""
    import theory
    from theory.reading import echo
    from theory.reading.lemmas import read

    with bad_input():
        if statement.startswith("--"):
            raise ValueError(f"check has no option {statement}")
        reading = read(statement, given or [])
        claim = theory.Claim("lemma", reading.statement, reading.given, exists=reading.exists)
    _print(echo.rows(reading))  # before the search, which may take a while
    result = theory.check(claim, effort=effort, seed=seed)
    _print(_verdict(result))
    raise typer.Exit(0 if result.verdict == Verdict.PROVED else 1)


def _print(rows: Iterable[tuple[str, str]]) -> None:
    for label, content in rows:
        typer.echo(f"{label:>{_LABEL_WIDTH}}  {content}")


def _verdict(result: "Result") -> Iterator[tuple[str, str]]:
    from theory.prose.printing import as_text

    yield result.verdict, result.reason
    witness = result.witness or {}
    if witness:
        values = (f"{variable} = {as_text(value)}" for variable, value in witness.items())
        yield "witness", " ".join(", ".join(values).split())
    if result.sides:
        yield "sides", " and ".join(result.sides)
    for variable, value in witness.items():
        if str(variable) in _COUNTS and not value.is_integer and not value.is_Matrix:
            yield (
                "note",
                rf"If {variable} is meant to be an integer, add --given '{variable} \in \mathbb{{N}}'.",
            )
    for name in result.assumes:
        yield "assumes", name
    if result.proof:
        for number, line in enumerate(str(result.proof).splitlines()):
            yield "" if number else "proof", line
