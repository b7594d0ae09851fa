"""Markdown from templates. Whatever a template prints is escaped, unless it is marked as `Markdown`."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2

# An underscore between two letters or digits is no markup.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
# The start of a quotation, of a list's item, or of a line that would be a rule or underline a heading.
_BLOCK_MARKUP = re.compile(r"^(\d*)(>|[-+.)](?= |$)|[-=](?=[-= ]*$))")


class Markdown(str):
    """Text that is already Markdown."""


def text(value: object) -> Markdown:
    """`value` as one line of literal text, safe in a paragraph, a heading or a table cell."""
    if isinstance(value, Markdown):
        return value
    if isinstance(value, float):
        return Markdown(number(value))
    line = " ".join(str(value).split())
    line = _INLINE_MARKUP.sub(r"\\\g<0>", line)
    line = re.sub(r"&(?! )", "&amp;", line)
    line = re.sub(r"<(?![ =])", "&lt;", line)
    return Markdown(_BLOCK_MARKUP.sub(r"\1\\\2", line))


def number(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.4g}"


def code(value: object) -> Markdown:
    """`value` as an inline code span, whatever backticks it holds."""
    line = " ".join(str(value).split()) or " "
    longest_run = max(map(len, re.findall("`+", line)), default=0)
    fence = "`" * (longest_run + 1)
    padding = " " if "`" in line else ""
    return Markdown(f"{fence}{padding}{line}{padding}{fence}")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markdown:
    """A table whose cells are literal text, unless they are `Markdown`."""

    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", text(cell)) for cell in cells) + " |"

    rule = "|" + "---|" * len(header)
    return Markdown("\n".join([line(header), rule, *map(line, rows)]))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lemmacheck"),
    undefined=jinja2.StrictUndefined,
    finalize=text,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["code"] = code
_TEMPLATES.filters["markdown"] = Markdown
_TEMPLATES.globals["table"] = table


def render(template: str, **context: Any) -> Markdown:
    """Fill `lemmacheck/templates/<template>`."""
    filled = _TEMPLATES.get_template(template).render(**context)
    filled = filled.encode(errors="backslashreplace").decode()  # a file's name need not be valid Unicode
    return Markdown(re.sub(r"\n{3,}", "\n\n", filled).strip() + "\n")
