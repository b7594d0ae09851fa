"""What wide spaces, new lines and punctuation mean: a new formula, the next case, or nothing."""

from collections.abc import Iterator
from itertools import takewhile

from theory.reading.tokens import Token
from theory.reading.vocabulary import Terminal

ENDS_A_TERM = frozenset(
    Terminal[name] for name in ("NUMBER", "LETTER", "SET", "INFINITY", "DOTS", "SUFFIX", "CLOSE", "END")
)
STARTS_A_TERM = frozenset(
    Terminal[name]
    for name in ("NUMBER", "LETTER", "SET", "INFINITY", "DOTS", "FUNCTION", "BINDER", "FRACTION", "NOT")
) | {Terminal.ROOT, Terminal.NTH_ROOT, Terminal.OPEN, Terminal.BEGIN, Terminal.CASES}
_FILLERS = (Terminal.GAP, Terminal.SEPARATOR)
_OF_CASES = {"&": Terminal.COLUMN, "line": Terminal.ROW}
_NEEDS_NO_COMMA = (Terminal.KEYWORD, Terminal.ARROW, Terminal.COLUMN, Terminal.ROW, Terminal.END)


def laid_out(tokens: list[Token]) -> list[Token]:
    """`tokens` with at most one separator in place of each run of gaps and punctuation."""
    tokens = list(_with_cases(tokens))
    done: list[Token] = []
    position = 0
    while position < len(tokens):
        run = list(takewhile(lambda token: token.terminal in _FILLERS, tokens[position:]))
        position += len(run)
        if run:
            done += _separator(run, done, tokens[position:])
        else:
            done.append(tokens[position])
            position += 1
    return done


def _with_cases(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for position, token in enumerate(tokens):
        if token.text == "cases" and token.terminal != Terminal.LETTER:
            depth += 1 if token.terminal == Terminal.CASES else -1
        if not depth or token.terminal != Terminal.GAP or token.text not in _OF_CASES:
            yield token
        elif [following.text for following in tokens[position + 1 : position + 2]] != ["cases"]:
            yield token._replace(terminal=_OF_CASES[token.text])


def _separator(run: list[Token], before: list[Token], after: list[Token]) -> list[Token]:
    texts = [token.text for token in run]
    for reason in (token for token in run if token.text == "reason"):
        if after and "line" not in texts[run.index(reason) :]:
            raise reason.place.refusal("a reason is passed over only if it ends its line")
    words = [token for token in run if token.text in ("and", "or")]
    if words:
        return words
    if (
        not before
        or not after
        or after[0].terminal in _NEEDS_NO_COMMA
        or before[-1].terminal in _NEEDS_NO_COMMA[:-1]
    ):
        return []
    separator = Token(Terminal.SEPARATOR, "line" if "line" in texts else ";", run[0].place)
    if "," in texts and "line" not in texts and "quad" not in texts:
        return [token for token in run if token.terminal == Terminal.SEPARATOR]
    if any(token.terminal == Terminal.SEPARATOR for token in run):
        return [separator]
    is_wide = any(texts) and before[-1].terminal in {*ENDS_A_TERM, Terminal.BAR, Terminal.PROPERTY}
    if is_wide and after[0].terminal in {*STARTS_A_TERM, Terminal.BAR}:
        return [separator]
    if is_wide and after[0].text == "-" and _has_relation(before) and _has_relation(_first_line(after)):
        raise after[0].place.refusal(
            "this can go on with the sum before it, or start a new formula. Put a comma before a new one"
        )
    return []


def _first_line(tokens: list[Token]) -> list[Token]:
    return list(takewhile(lambda token: token.text != "line" and token.terminal != Terminal.KEYWORD, tokens))


def _has_relation(tokens: list[Token]) -> bool:
    return any(token.terminal == Terminal.RELATION for token in tokens)
