"""A MkDocs hook that sets formulas, in GitHub's and Jupyter's notation, as MathML. It needs no script."""

import re
from typing import Any

from latex2mathml.converter import convert
from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

_PARTS = re.compile(
    r"^```math\n(?P<fenced>.*?)^```"
    r"|\$`(?P<quoted>[^`\n]+)`\$"
    r"|^ *```.*?^ *```|`[^`\n]*`|\\\$"  # code, which stays as it is
    r"|\$\$(?P<displayed>.+?)\$\$"
    r"|\$(?P<inline>[^\s$](?:[^$\n]*[^\s$])?)\$(?!\d)",
    re.DOTALL | re.MULTILINE,
)
_BEFORE_FENCES = 28  # Markdown runs preprocessors by falling priority: white space at 30, and fences at 25


class _Formulas(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return _PARTS.sub(self._typeset, "\n".join(lines)).split("\n")

    def _typeset(self, match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return match[0]
        source = match[match.lastgroup].strip()
        if match.lastgroup in ("quoted", "inline"):
            return self.md.htmlStash.store(f"<span>{convert(source)}</span>")
        return self.md.htmlStash.store(f'<div class="formula">{convert(source, display="block")}</div>')


class _Mathematics(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(_Formulas(md), "formulas", _BEFORE_FENCES)


def on_config(config: Any) -> None:
    config.markdown_extensions.append(_Mathematics())
