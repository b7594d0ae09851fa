"""`lemmacheck show`."""

from typing import Annotated

import typer

from lemmacheck.commands.errors import bad_input
from lemmacheck.commands.verify import Effort, EffortOption, Seed


def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="A claim of the papers, such as ornn.lemma-5.1.")],
    effort: EffortOption = Effort.QUICK,
    seed: Seed = 0,
) -> None:
    """Check one claim, and print its statement, verdict and evidence."""
    import numerics

    with bad_input():
        outcome = numerics.verify(id, effort=effort.value, seed=seed)
    typer.echo(outcome)
    raise typer.Exit(1 if outcome.surprise else 0)
