"""Bad input ends a command with one line that names the cause, and exit status 2."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def bad_input(note: str = "") -> Iterator[None]:
    """Report a `ValueError` or an `OSError` as bad input, with any `note` under it."""
    try:
        yield
    except (ValueError, OSError) as error:
        typer.echo(f"error: {error}\n{note}".rstrip(), err=True)
        raise typer.Exit(2) from error
