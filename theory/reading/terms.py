"""Terms: how far a function, a slash, a sum sign or a script reaches, wherever convention settles it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from theory.reading.doubts import Doubts, function_or_factor, label_or_power
from theory.reading.factors import Factor, factors_of, holds_a_relation, leaves, listed, lone_factor, spelling
from theory.reading.nodes import Node, Op, call, joined, number, quotient
from theory.reading.parsing import Branch, Part
from theory.reading.places import Place
from theory.reading.tokens import DEEPEST_NESTING, TOO_DEEP, Token
from theory.reading.vocabulary import GREEK, INDEX_LETTERS, Terminal

_ROUND = ("(", "[", "{")
_AROUND = {"|": "abs", "⌊": "floor", "⌈": "ceiling"}
_NORMS = {"": "norm", "2": "spectral", "op": "spectral", "F": "frobenius", "HS": "frobenius", "*": "nuclear"}
_ALWAYS_BRACKETED = ("min", "max", "gamma", "variance", "covariance", "probability", "erf", "erfc", "relu")
"""A power after the bracket of these can only be a power of their value."""
_ARGUMENTS = {"covariance": (2,), "min": range(2, 1000), "max": range(2, 1000)}
_WAVES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_DOTS = r"dots are read only in lists, as in a_1, \dots, a_n > 0. Write a sum with \sum"
Rest = deque[Factor]


class _Operand(NamedTuple):
    joint: str
    node: Node


class Terms:
    """`condition` reads a block that is a statement, such as the event of a probability."""

    def __init__(self, doubts: Doubts, condition: Callable[[Branch], Node]) -> None:
        self.doubts = doubts
        self.condition = condition
        self._depth = 0

    @contextmanager
    def nested(self, place: Place) -> Iterator[None]:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise place.refusal(TOO_DEEP)
        yield
        self._depth -= 1

    def single(self, block: Part) -> Node:
        first, *others = listed(block)
        if others:
            raise block.place.refusal(r"one term has to stand here. An inner product is \langle x, y \rangle")
        return self.sum(first)

    def sum(self, branch: Branch) -> Node:
        whole = lone_factor(branch)
        if whole and not whole.scripts and (group := whole.branch("group")):
            return self.single(group.branches[0])
        summands = []
        is_negated = False
        for part in branch.children:
            if isinstance(part, Token):
                is_negated ^= part.text == "-"
                continue
            term = _product(self._operands(deque(factors_of(part))))
            summands.append(Node(Op.NEGATIVE, term.place, (term,)) if is_negated else term)
            is_negated = False
        return joined(Op.SUM, summands)

    def _operands(self, rest: Rest) -> list[_Operand]:
        """Read all of `rest`."""
        operands: list[_Operand] = []
        while rest:
            factor = rest[0]
            first, *trailing = self._next(rest)
            if factor.joint == "/" and (trailing or (rest and not rest[0].joint)):
                raise factor.place.to(rest[0].place if rest else trailing[0].node.place).refusal(
                    r"the denominator can end after its first factor, or go on. Write \frac, or set brackets"
                )
            node = Node(Op.NEGATIVE, factor.place, (first.node,)) if factor.is_negated else first.node
            operands += [_Operand(factor.joint, node), *trailing]
            if rest and not rest[0].joint:
                self._require_a_product(factor, node, rest[0])
        return operands

    def _require_a_product(self, factor: Factor, node: Node, following: Factor) -> None:
        """Two factors stand side by side."""
        both = factor.place.to(following.place)
        if factor.is_a(Terminal.NUMBER) and not factor.scripts:
            fraction = following.branch("fraction")
            is_numeric = fraction and all(_is_numeral(token) for token in leaves(fraction))
            if following.is_a(Terminal.NUMBER) or is_numeric or node.text == "0":
                raise both.refusal(r"this can be one number or a product. Write \cdot or + between them")
        if (_is_a_word(following) and not factor.is_a(Terminal.NUMBER)) or _is_a_word(factor):
            raise both.refusal(
                r"a word beside a term can be an operator or a remark. For a product, write \cdot"
            )
        if not factor.is_a(Terminal.LETTER):
            return
        if following.is_a(Terminal.NUMBER) and not following.scripts and not factor.scripts:
            raise both.refusal(r"this can be a subscript, a power or a product. Write _, ^ or \cdot")
        letter = next(part for part in node.walk() if part.op in (Op.LETTER, Op.CALL, Op.TRANSPOSE))
        if letter.is_letter("Delta") and following.is_a(Terminal.LETTER):
            self.doubts.applied.append(letter)
        if letter.is_letter() and (bracket := following.bracket(*_ROUND)):
            is_call = following.is_braced and not letter.is_letter("e", "euler", "pi")
            if is_call or (not following.scripts and _needs_no_bracket(bracket.branches[0])):
                raise function_or_factor(letter)
            if not letter.is_letter("e", "euler", "pi"):
                self.doubts.applied.append(letter)

    def _next(self, rest: Rest) -> list[_Operand]:
        """The next operand, and any factors after it that a sum sign turned out not to reach."""
        factor = rest.popleft()
        with self.nested(factor.place):
            if factor.is_a(Terminal.BINDER) or (factor.is_a(Terminal.FUNCTION, "max") and factor.script("_")):
                return self._binder(factor, rest)
            function = self._function_named(factor, rest)
            return [_Operand("", self._applied(function, factor, rest) if function else self._factor(factor))]

    def _function_named(self, factor: Factor, rest: Rest) -> str | None:
        atom = factor.atom
        if not isinstance(atom, Token):
            return None
        if atom.terminal == Terminal.FUNCTION:
            return atom.text
        bracket = rest[0].bracket(*_ROUND) if rest and not rest[0].joint else None
        if not bracket or factor.script("_"):
            return None
        has_capital = any(
            token.text.isupper() and token.terminal == Terminal.LETTER for token in leaves(bracket)
        )
        if atom.text == "E" and (has_capital or bracket.tokens[0].text == "["):
            function = "expectation"
        elif atom.text == "P" and holds_a_relation(bracket):
            function = "probability"
        elif atom.text == "Gamma":
            function = "gamma"
        else:
            return None
        self.doubts.operators[atom.text] = factor.place
        return function

    def _applied(self, function: str, head: Factor, rest: Rest) -> Node:
        base = head.script("_")
        if function == "indicator" and isinstance(base, Branch):
            return self._scripted(self._indicator(base), head.without("_"))
        if base and function != "log":
            raise head.place.refusal(
                f"{function} with a subscript is not read. Name its value by a letter, and give what is known"
            )
        if not rest or rest[0].joint:
            raise head.place.refusal(f"{function} lacks an argument. Put that in brackets")
        argument = rest[0]
        bracket = argument.bracket(*_ROUND)
        if bracket:
            value = self._on_bracket(function, head, rest.popleft(), bracket)
            if function == "expectation" and bracket.tokens[0].text == "(" and _is_next(rest, "("):
                raise rest[0].place.refusal("the expectation can end before this, or after it. Write E[...]")
        elif function in _ALWAYS_BRACKETED or function == "indicator":
            raise head.place.refusal(f"put the argument of {function} in brackets")
        else:
            value = call(function, head.place.to(argument.place), self._bare_argument(function, rest))
        if base:
            value = quotient(value, call("log", base.place, self.single(base)), value.place)
        if bracket:
            value = self._scripted(value, argument)
        power = head.script("^")
        if power and (next(leaves(power)).text == "-" or (power.place.text.strip("{}")[:1] == "(")):
            raise power.place.refusal(
                "this can be a power, an inverse or an iterate. Write a power after brackets"
            )
        return self._scripted(value, head.without("_"))

    def _on_bracket(self, function: str, head: Factor, argument: Factor, bracket: Branch) -> Node:
        block = _content(bracket)
        place = head.place.to(bracket.place)
        if function == "indicator":
            return self._indicator(block)
        if function == "probability":
            return call(function, place, self.condition(block))
        arguments = [self.sum(term) for term in listed(block)]
        if len(arguments) not in _ARGUMENTS.get(function, (1,)):
            raise bracket.place.refusal(f"{function} does not take this number of arguments")
        is_closed = function == "expectation" and bracket.tokens[0].text == "[" and arguments[0].op != Op.SUM
        if argument.scripts and not (function in _ALWAYS_BRACKETED or is_closed or _is_atom(block)):
            raise argument.place.refusal(
                f"this script can act on the argument of {function}, or on its value. Set brackets"
            )
        return call(function, place, *arguments)

    def _bare_argument(self, function: str, rest: Rest) -> Node:
        """The x of log x. It ends for certain only at a dot, a function or a sum sign."""
        first = rest[0]
        if first.is_braced and first.scripts:
            raise _open_argument(function, first.scripts[0].place)
        operands = self._next(rest)
        is_coefficient = (
            first.is_a(Terminal.NUMBER) or first.is_a(Terminal.LETTER, "pi")
        ) and not first.scripts
        if (
            function in _WAVES
            and is_coefficient
            and rest
            and rest[0].is_a(Terminal.LETTER)
            and not rest[0].joint
        ):
            return self._ended(function, _product([*operands, *self._next(rest)]), rest)
        if len(operands) > 1:
            raise _open_argument(function, operands[1].node.place)
        return self._ended(function, operands[0].node, rest)

    def _ended(self, function: str, argument: Node, rest: Rest) -> Node:
        if not rest or rest[0].joint in ("·", "×") or (function == "sqrt" and rest[0].joint):
            return argument
        if rest[0].is_a(Terminal.FUNCTION) or rest[0].is_a(Terminal.BINDER):
            return argument
        raise _open_argument(function, rest[0].place)

    def _indicator(self, block: Branch) -> Node:
        braces = lone_factor(block)
        bracket = braces.bracket(*_ROUND) if braces and not braces.scripts else None
        event = self.condition(_content(bracket) if bracket else block)
        return Node(Op.CASES, block.place, (number(1, block.place), event, number(0, block.place)))

    def _binder(self, sign: Factor, rest: Rest) -> list[_Operand]:
        assert isinstance(sign.atom, Token)
        kind = sign.atom.text
        if not rest or rest[0].joint or any(isinstance(script, Token) for script in sign.scripts):
            raise sign.place.refusal(f"this {kind} lacks a term after it. Put that in brackets")
        if kind == "integral":
            return [_Operand("", self._integral(sign, rest))]
        ranges = self._ranges(sign)
        operands = self._operands(rest)
        indices = {index.name for index, _, _ in ranges}
        reached = [place for place, (_, node) in enumerate(operands, start=1) if node.names() & indices]
        end = max(reached, default=1)
        trailing = operands[end:]
        is_sibling = (
            trailing and trailing[0].node.op == Op.BINDER and trailing[0].node.parts[0].name in indices
        )
        if kind != "sum" and trailing and not is_sibling:
            raise trailing[0].node.place.refusal(f"the {kind} can end before this, or after it. Set brackets")
        node = _product(operands[:end])
        for index, low, high in reversed(ranges):
            node = Node(Op.BINDER, sign.place.to(node.place), (index, low, high, node), kind)
        return [_Operand("", node), *trailing]

    def _ranges(self, sign: Factor) -> list[tuple[Node, Node, Node]]:
        """Each index, with its first and last value."""
        below = sign.script("_")
        above = sign.script("^")
        unclear = sign.place.refusal(r"write the limits as in \sum_{i=1}^n or \sum_{1 \le i \le n}")
        items = below.only("items") if isinstance(below, Branch) else None
        if not items or any(item.tokens for item in items.branches[:-1]):
            raise unclear
        *others, last = items.branches
        signs = [token.text for token in last.tokens]
        terms = last.branches
        one = number(1, sign.place)
        count = lone_factor(terms[-1])
        if above and signs == ["=="]:
            index, low, high = self.sum(terms[0]), self.sum(terms[1]), self.single(above)
        elif not above and not others and signs == ["<=", "<="]:
            low, index, high = map(self.sum, terms)
            if sign.is_a(Terminal.FUNCTION) and index.text not in INDEX_LETTERS:
                raise sign.place.refusal("a maximum is read only over integers. Call its index i, j, k or l")
        elif (
            not above and signs == ["in"] and count and not count.scripts and (bracket := count.bracket("["))
        ):
            index, low, high = self.sum(terms[0]), one, self.single(_content(bracket))
        elif not above and not signs and sign.is_a(Terminal.BINDER):
            index, low, high = self.sum(terms[0]), one, Node(Op.LETTER, sign.place, text="n")
            self.doubts.unlimited += [index, *map(self.single_item, others)]
        else:
            raise unclear
        indices = [*map(self.single_item, others), index]
        if not all(index.is_letter() and not index.subscript for index in indices):
            raise unclear
        return [(index, low, high) for index in indices]

    def single_item(self, item: Branch) -> Node:
        return self.sum(item.branches[0])

    def _integral(self, sign: Factor, rest: Rest) -> Node:
        low = sign.script("_")
        high = sign.script("^")
        if not low or not high:
            raise sign.place.refusal("an integral needs both its limits")
        body: Rest = deque()
        while len(rest) > 1 and not (rest[0].is_a(Terminal.LETTER, "d") and _is_differential(rest)):
            body.append(rest.popleft())
        if len(rest) < 2:
            raise sign.place.refusal(
                "an integral has to end in dx or the like. Put a sum before that in brackets"
            )
        rest.popleft()
        variable = self._factor(rest.popleft())
        integrand = _product(self._operands(body)) if body else number(1, sign.place)
        parts = (variable, self.single(low), self.single(high), integrand)
        return Node(Op.BINDER, sign.place.to(variable.place), parts, "integral")

    def _factor(self, factor: Factor) -> Node:
        atom = factor.atom
        if isinstance(atom, Branch):
            if factor.bracket("‖"):
                return self._scripted(self._norm(factor, atom), factor.without("_"))
            return self._scripted(self._compound(atom, factor), factor)
        if atom.terminal == Terminal.LETTER:
            return self._letter(factor, atom)
        if atom.terminal == Terminal.DOTS:
            raise atom.place.refusal(_DOTS)
        if atom.terminal == Terminal.SET:
            raise atom.place.refusal(r"a set can only follow \in")
        op = Op.NUMBER if atom.terminal == Terminal.NUMBER else Op.INFINITY
        return self._scripted(Node(op, atom.place, text=atom.text), factor)

    def _letter(self, factor: Factor, token: Token) -> Node:
        """Primes, a star and a subscript belong to the name."""
        primes = [part for part in factor.scripts if isinstance(part, Token) and part.text == "'"]
        factor = replace(factor, scripts=[part for part in factor.scripts if part not in primes])
        text = token.text + "prime" * len(primes)
        mark = factor.script("^")
        if isinstance(mark, Token) and mark.text in ("*", "'", "''"):
            text += "^*" if mark.text == "*" else "prime" * len(mark.text)
            factor = factor.without("^")
        if isinstance(mark, Branch) and token.text not in ("e", "euler"):
            self._doubt_a_raised_word(mark)
        below = factor.script("_")
        if any(isinstance(part, Token) and part.text in ("+", "-") for part in (mark, below)):
            raise factor.place.refusal(
                r"this sign can be a part of a name, or a positive part. Write \max(x, 0)"
            )
        subscripts = [self.sum(term) for term in listed(below)] if isinstance(below, Branch) else []
        if len(subscripts) == 1 and subscripts[0].op == Op.PRODUCT and not subscripts[0].text.strip():
            side_by_side = subscripts[0].parts
            subscripts = list(side_by_side) if all(part.is_letter() for part in side_by_side) else subscripts
        place = token.place.to(below.place) if below else token.place
        letter = Node(Op.LETTER, place, tuple(subscripts), text, spelling(below) if below else "")
        return self._scripted(letter, factor.without("_"))

    def _doubt_a_raised_word(self, exponent: Branch) -> None:
        tokens = list(leaves(exponent))
        if not all(token.terminal == Terminal.LETTER for token in tokens):
            return
        if any(_is_a_word(Factor(token, token.place)) for token in tokens):
            raise label_or_power(exponent.place)
        if len(tokens) > 1 and exponent.place.text.isascii() and exponent.place.text.isalpha():
            self.doubts.raised.append(exponent.place)

    def _scripted(self, node: Node, factor: Factor) -> Node:
        factor.script("^")  # refuses a second one
        place = node.place.to(factor.place)
        for script in factor.scripts:
            if isinstance(script, Token):
                if script.text != "!" or node.text == "factorial":
                    raise script.place.refusal("derivatives and double factorials are not read")
                node = call("factorial", place, node)
                continue
            content = script.children[2]
            label = content.text if isinstance(content, Token) else None
            is_raised = script.tokens[0].text == "^"
            if label == "+" and factor.bracket(*_ROUND):
                node = call("relu", place, node)
            elif label == "T" and is_raised:
                node = Node(Op.TRANSPOSE, place, (node,))
            elif label or not is_raised:
                raise script.place.refusal("this script is read only on a letter, as a part of its name")
            else:
                node = Node(Op.POWER, place, (node, self._exponent(content)))
        return node

    def _exponent(self, block: Part) -> Node:
        whole = lone_factor(block)
        if whole and not whole.scripts and whole.bracket("(", "["):
            raise block.place.refusal(
                "a raised bracket can be a power or a label. Drop the bracket, or use a subscript"
            )
        return self.single(block)

    def _norm(self, factor: Factor, bracket: Branch) -> Node:
        below = factor.script("_")
        kind = spelling(below) if below else ""
        if kind not in _NORMS:
            raise factor.place.refusal(
                r"only the norms 2, op, F and * are read. Write another as a sum, as in \sum_{i=1}^n |x_i|"
            )
        return call(_NORMS[kind], bracket.place, self.single(_content(bracket)))

    def _compound(self, atom: Branch, factor: Factor) -> Node:
        if atom.rule == "bracket":
            return self._bracket(atom)
        if atom.rule == "cases":
            return self._cases(atom)
        if atom.rule == "group":
            inner = self.single(atom.branches[0])
            is_one_factor = atom.branches[0].only("factor") is not None
            if not is_one_factor and (inner.op in (Op.SUM, Op.NEGATIVE) or factor.scripts):
                raise atom.place.refusal(
                    "braces are not printed, so a reader sees another term. Write ( and )"
                )
            return inner
        parts = [
            self.sum(part) if part.rule == "sum" else self.single(part.branches[0]) for part in atom.branches
        ]
        if atom.rule == "root":
            return call("sqrt" if len(parts) == 1 else "root", atom.place, *reversed(parts))
        if any(token.text == "binomial" for token in atom.tokens):
            return call("binomial", atom.place, *parts)
        if all(_starts_with_d(part) for part in parts) and parts[1].op == Op.PRODUCT:
            raise atom.place.refusal("derivatives are not read. Name this one by a letter")
        return quotient(parts[0], parts[1], atom.place)

    def _bracket(self, bracket: Branch) -> Node:
        opening = bracket.tokens[0].text
        block = _content(bracket)
        if opening == "⟨":
            pair = listed(block)
            if len(pair) != 2:
                raise bracket.place.refusal("an inner product has two terms, with a comma between them")
            return call("inner", bracket.place, *map(self.sum, pair))
        if opening == "{" and _is_atom(block):
            raise bracket.place.refusal("this can be a set or a fractional part. Write ( and ), or \\lfloor")
        inner = self.single(block)
        return call(_AROUND[opening], bracket.place, inner) if opening in _AROUND else inner

    def _cases(self, cases: Branch) -> Node:
        parts = []
        for case in cases.branches:
            value, *condition = case.branches
            if not condition and case is not cases.branches[-1]:
                raise case.place.refusal("only the last case can hold otherwise")
            parts += [self.sum(value), *map(self.condition, condition)]
        return Node(Op.CASES, cases.place, tuple(parts))


def _content(bracket: Branch) -> Branch:
    opening, closing = bracket.tokens
    if opening.text != closing.text:
        raise bracket.place.refusal(r"these brackets do not match. An interval can only follow \in")
    return bracket.branches[0]


def _product(operands: list[_Operand]) -> Node:
    if len(operands) == 1:
        return operands[0].node
    parts = [Node(Op.RECIPROCAL, node.place, (node,)) if joint == "/" else node for joint, node in operands]
    return replace(joined(Op.PRODUCT, parts), text="".join(joint or " " for joint, _ in operands))


def _open_argument(function: str, place: Place) -> ValueError:
    return place.refusal(f"the argument of {function} can end before this, or after it. Put it in brackets")


def _is_next(rest: Rest, opening: str) -> bool:
    return bool(rest) and not rest[0].joint and rest[0].bracket(opening) is not None


def _is_differential(rest: Rest) -> bool:
    letter = rest[1]
    is_plain = not (rest[0].scripts or letter.scripts or letter.joint or rest[0].joint == "/")
    is_last = len(rest) == 2 or not rest[2].is_a(Terminal.LETTER)
    return is_plain and letter.is_a(Terminal.LETTER) and is_last


def _is_atom(block: Branch) -> bool:
    """A number or a letter, with at most a subscript."""
    factor = lone_factor(block)
    return factor is not None and isinstance(factor.atom, Token) and not factor.without("_").scripts


def _needs_no_bracket(block: Branch) -> bool:
    """Whether brackets around this would be idle in a product, and so suggest an argument."""
    product = block.only("product")
    if product is None:
        return block.only("item") is None
    return not any(
        factor.joint == "/"
        or factor.branch("fraction")
        or factor.is_a(Terminal.BINDER)
        or factor.is_a(Terminal.FUNCTION)
        for factor in factors_of(product)
    )


def _is_a_word(factor: Factor) -> bool:
    """A name of several upright letters."""
    atom = factor.atom
    if not isinstance(atom, Token) or atom.terminal != Terminal.LETTER or atom.style in ("", r"\mathit"):
        return False
    return len(atom.text) > 1 and atom.text not in {*GREEK, "euler", "Id"}


def _is_numeral(token: Token) -> bool:
    return token.terminal in (Terminal.NUMBER, Terminal.FRACTION, Terminal.BEGIN, Terminal.END)


def _starts_with_d(node: Node) -> bool:
    first = next((part for part in node.walk() if part.op not in (Op.PRODUCT, Op.POWER)), node)
    return first.is_letter("d")
