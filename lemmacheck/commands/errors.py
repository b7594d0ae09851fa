"""Bad input ends a command with one line that names the cause, and exit status 2."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def bad_input(*also: type[Exception], note: str = "") -> Iterator[None]:
    """Report a `ValueError`, an `OSError` or one of `also` as bad input, with any `note` under it."""
    reported: tuple[type[Exception], ...] = (ValueError, OSError, *also)
    try:
        yield
    except reported as error:
        typer.echo(f"error: {error}\n{note}".rstrip(), err=True)
        raise typer.Exit(2) from error
