"""A Griffe extension that sets the doctests of docstrings as code. Markdown takes >>> for a quotation."""

import re
import textwrap
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class Examples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub(r"```pycon\n\g<0>\n```", textwrap.dedent(obj.docstring.value))
