"""Which bars open an absolute value or a norm, and which close one."""

from collections import defaultdict
from collections.abc import Iterator

from theory.reading.layout import ENDS_A_TERM, STARTS_A_TERM
from theory.reading.tokens import DEEPEST_NESTING, Token
from theory.reading.vocabulary import Terminal

_ENDS_A_SIDE = (Terminal.RELATION, Terminal.SEPARATOR, Terminal.KEYWORD, Terminal.ARROW)
_OPENING = (Terminal.OPEN, Terminal.BEGIN, Terminal.CASES)
Pairing = tuple[bool, ...]
"""For each bar, whether it opens."""


def paired(tokens: list[Token]) -> list[Token]:
    """`tokens` with each bar as an opening or a closing bracket. Doubled bars, ||x||, are a norm."""
    tokens = list(tokens)
    for positions in list(_sets_of_bars(tokens)):
        for position, opens in zip(positions, _pairing(tokens, positions), strict=True):
            tokens[position] = tokens[position]._replace(terminal=Terminal.OPEN if opens else Terminal.CLOSE)
    return _with_doubled_bars(tokens)


def _sets_of_bars(tokens: list[Token]) -> Iterator[list[int]]:
    """Bars can pair up if they look alike, and stand in the same bracket on the same side of a relation."""
    levels: list[dict[tuple[str, str], list[int]]] = [defaultdict(list)]
    for position, token in enumerate(tokens):
        if token.terminal == Terminal.BAR:
            levels[-1][token.text, token.style].append(position)
        elif token.terminal in _OPENING:
            levels.append(defaultdict(list))
        elif token.terminal in (Terminal.CLOSE, Terminal.END) and len(levels) > 1:
            yield from levels.pop().values()
        elif token.terminal in _ENDS_A_SIDE:
            yield from levels.pop().values()
            levels.append(defaultdict(list))
    for level in levels:
        yield from level.values()


def _pairing(tokens: list[Token], positions: list[int]) -> Pairing:
    # By the depth and the last bar's role. Two ways to reach a state are enough to show an ambiguity.
    ways: dict[tuple[int, bool], list[Pairing]] = {(0, False): [()]}
    for position in positions:
        following: dict[tuple[int, bool], list[Pairing]] = defaultdict(list)
        for (depth, opened), pairings in ways.items():
            for opens in _roles(tokens, position, depth, opened if position - 1 in positions else None):
                following[depth + (1 if opens else -1), opens] += [(*way, opens) for way in pairings]
        ways = {state: sorted(pairings)[:2] for state, pairings in following.items()}
    complete = ways.get((0, False), [])
    place = tokens[positions[0]].place.to(tokens[positions[-1]].place)
    if not complete:
        raise place.refusal("these bars do not pair up. Conditioning and divisibility are not read")
    flat = (True, False) * (len(positions) // 2)
    if tokens[positions[0]].text == "‖" and flat in complete:  # nobody nests norms without sizes
        return flat
    if len(complete) > 1:
        raise place.refusal(r"these bars pair up in two ways. Write \lvert and \rvert, or \left| and \right|")
    return complete[0]


def _roles(tokens: list[Token], position: int, depth: int, neighbour_opens: bool | None) -> Iterator[bool]:
    before = tokens[position - 1].terminal if position else None
    after = tokens[position + 1].terminal if position + 1 < len(tokens) else None
    follows_a_term = before in {*ENDS_A_TERM, Terminal.BAR} and not neighbour_opens
    if depth and follows_a_term:
        yield False
    starts_with_sign = after == Terminal.SIGN and not (depth and follows_a_term)  # |a| - b |c| is flat
    if depth < DEEPEST_NESTING and (after in {*STARTS_A_TERM, Terminal.BAR} or starts_with_sign):
        yield True


def _with_doubled_bars(tokens: list[Token]) -> list[Token]:
    opened = []
    partners = {}
    for position, token in enumerate(tokens):
        if token.terminal == Terminal.OPEN and token.text == "|":
            opened.append(position)
        elif token.terminal == Terminal.CLOSE and token.text == "|" and opened:
            partners[opened.pop()] = position
    dropped: set[int] = set()
    for first, last in partners.items():
        if first + 1 not in dropped and partners.get(first + 1) == last - 1 and tokens[first + 1].text == "|":
            dropped |= {first + 1, last - 1}
            tokens[first] = tokens[first]._replace(text="‖")
            tokens[last] = tokens[last]._replace(text="‖")
    return [token for position, token in enumerate(tokens) if position not in dropped]
