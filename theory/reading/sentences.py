"""Sentences: which part is claimed, which parts are its conditions, and which letters are quantified."""

from dataclasses import dataclass, field

from theory.reading.nodes import Node, Op
from theory.reading.parsing import Branch
from theory.reading.statements import Clause, Statements
from theory.reading.tokens import Token


@dataclass
class Sentence:
    """
    Attributes:
        claimed: what it asserts.
        conditions: what follows 'for', 'if' or a quantifier, or stands before an implication.
        universal: the conditions that follow 'for all'.
        constants: the letters that follow 'there is'.
        definitions: the conditions that follow 'where'.
    """

    claimed: list[Clause] = field(default_factory=list)
    conditions: list[Node] = field(default_factory=list)
    universal: list[Node] = field(default_factory=list)
    constants: list[Node] = field(default_factory=list)
    definitions: list[Node] = field(default_factory=list)


def sentence_of(tree: Branch, statements: Statements) -> Sentence:
    sentence = Sentence()
    segments = _segments(tree)
    previous = ""
    for number, (keyword, block) in enumerate(segments):
        role = keyword.text if keyword else ":"
        if role == "such":
            role = ":" if previous == "exists" else "if"
        if role == ":":
            if sentence.claimed:
                raise (keyword or block).place.refusal("a second statement starts here. Give one at a time")
            sentence.claimed = _claimed(block, statements)
        else:
            assert keyword is not None
            _require_a_clear_scope(sentence, keyword, role)
            may_claim = not sentence.claimed and number == len(segments) - 1
            _add_conditions(sentence, role, block, statements, may_claim=may_claim)
        previous = role
    return sentence


def is_a_range(condition: Node) -> bool:
    """Whether it only compares letters with numbers, as 0 < x < 1 and n ∈ ℕ do."""
    if condition.op == Op.AND:
        return all(map(is_a_range, condition.parts))
    if condition.op == Op.PROPERTY:
        return condition.parts[0].is_letter()
    sides = [side for side in condition.parts if side.names() - {"e", "euler", "pi"}]
    return condition.op == Op.RELATION and len(sides) == 1 and sides[0].is_letter()


def subjects(conditions: list[Node]) -> list[Node]:
    """The letters that the conditions after a quantifier introduce."""
    found: dict[str, Node] = {}
    for part in (part for condition in conditions for part in condition.conjuncts()):
        sides = part.parts[:1] if part.op == Op.PROPERTY else part.parts
        letters = [side for side in sides if side.is_letter()]
        if letters and not any(letter.name in found for letter in letters):
            found[letters[0].name] = letters[0]
    return list(found.values())


def _segments(tree: Branch) -> list[tuple[Token | None, Branch]]:
    """Each block, with the last keyword before it."""
    segments = []
    keyword = None
    for part in tree.children:
        if isinstance(part, Token):
            keyword = part
        else:
            segments.append((keyword, part))
    return segments


def _claimed(block: Branch, statements: Statements) -> list[Clause]:
    if block.tokens:
        return [Clause("", statements.formula(block))]
    clauses = statements.clauses(block.branches[0])
    return [Clause("", statements.whole(clauses))] if "or" in dict(clauses) else clauses


def _require_a_clear_scope(sentence: Sentence, keyword: Token, role: str) -> None:
    if role == "exists" and (sentence.claimed or (sentence.conditions and not sentence.constants)):
        raise keyword.place.refusal(
            "a constant is read only if it depends on nothing. If so, say that it exists before all else"
        )
    if role == "exists" and sentence.universal:
        raise keyword.place.refusal("a constant is read only if it depends on nothing")
    if not sentence.claimed or role == "where":
        return
    has_lines = any(clause.separator == "line" for clause in sentence.claimed)
    follows_claim = [
        part for part in sentence.conditions if part.place.start > sentence.claimed[0].node.place.start
    ]
    if has_lines or (keyword.text != "such" and not all(map(is_a_range, follows_claim))):
        raise keyword.place.refusal(
            "this can belong to one statement, or to all. Give one statement at a time"
        )


def _add_conditions(
    sentence: Sentence, role: str, block: Branch, statements: Statements, *, may_claim: bool
) -> None:
    if block.tokens:
        raise block.place.refusal("the condition can end at the arrow, or go on. Put a colon after it")
    clauses = statements.clauses(block.branches[0], may_name=role != "where")
    if may_claim and len(clauses) > 1 and clauses[-1].separator in (",", ";", "line"):
        sentence.claimed = [Clause("", clauses.pop().node)]  # as in: for all x > 0, ...
    for clause in clauses[1:]:
        if clause.separator == "line" and not is_a_range(clause.node):
            raise clause.node.place.refusal(
                "this can be one more condition, or a new statement. Give one at a time"
            )
    conditions = statements.whole(clauses).conjuncts()
    sentence.conditions += conditions
    if role == "all":
        sentence.universal += conditions
    if role == "where":
        sentence.definitions += conditions
    if role == "exists":
        sentence.constants += subjects(conditions)
        for condition in conditions:
            if not is_a_range(condition):
                raise condition.place.refusal("give a constant only its sign or its range, as in C > 0")
