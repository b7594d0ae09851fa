"""Whatever a user types comes out of an independent Markdown parser as the same text."""

import hypothesis
import pytest
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lemmacheck.markdown import code, table, text

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"-=+*_#>|`~<&!\\[]().:$1a ", "---", "1.", "2)", "&amp;", "<b>", "\n"]
TYPED = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip)


def parsed(page):
    """The kinds of block on a page, and its text. Inline markup shows up among the kinds."""
    tokens = PARSER.parse(page)
    inline = [child for token in tokens for child in token.children or ()]
    kinds = [token.type for token in (*tokens, *inline) if token.type not in ("text", "softbreak")]
    return kinds, "".join(child.content for child in inline)


@pytest.mark.parametrize("place", ["{}", "A\n{}", "# {}", "- {}", "- {} B", "| A |\n|---|\n| {} |"])
@hypothesis.settings(max_examples=300)
@hypothesis.given(TYPED)
@hypothesis.example("---")
@hypothesis.example("- -")
@hypothesis.example("===")
@hypothesis.example("+")
@hypothesis.example("1.")
def test_text_stays_text(place, typed):
    kinds, words = parsed(place.format("WORD"))
    assert parsed(place.format(text(typed))) == (kinds, words.replace("WORD", " ".join(typed.split())))


@hypothesis.given(TYPED)
def test_code_and_cells_keep_their_text(typed):
    line = " ".join(typed.split())
    assert parsed(code(typed))[1] == line
    assert parsed(table(["A", "B"], [[typed, "C"]]))[1] == f"AB{line}C"
