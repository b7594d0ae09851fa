"""The `lemmacheck` command."""

import io
import sys

import typer

from lemmacheck.commands.certify import certify, recheck
from lemmacheck.commands.check import check
from lemmacheck.commands.experiment import experiment
from lemmacheck.commands.show import show
from lemmacheck.commands.verify import verify

app = typer.Typer(
    help="Check the bounds of deep-learning theory for inverse problems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# A formula may start with a minus.
app.command(context_settings={"ignore_unknown_options": True})(check)
for command in (verify, show, certify, recheck, experiment):
    app.command()(command)


@app.callback()
def _print_under_any_code_page() -> None:
    # Redirected output on Windows has a code page without Greek. Such letters become escapes, not errors.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
