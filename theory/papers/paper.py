"""The record of a paper."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Numbered:
    """A theorem, lemma or proposition. A report computes its status from the verdicts of its claims.

    Claims are named by what their ids add to this one's, such as "ii" for `ornn.theorem-5.5.ii`.

    Args:
        name: the id of its claim, without the paper's key.
        place: where it is printed, such as "section 3.1".
        setting: its hypotheses and what its symbols mean, in our words and the paper's symbols.
        printed: its conclusions in LaTeX, with the paper's own symbols and numbers. Only a reader uses them.
        change: what the authors would have to change.
        parts: further claims that belong to the printed statement.
        needs_proof: those of them that the printed proof does not reach, so that a test is not enough.
        unsettled: a part of the printed statement that no claim decides, in words.
        variants: claims that give evidence for a statement that is partly open.
    """

    name: str
    _: KW_ONLY
    place: str = ""
    setting: str = ""
    printed: tuple[str, ...] = ()
    change: str = "None."
    parts: tuple[str, ...] = ()
    needs_proof: tuple[str, ...] = ()
    unsettled: str = ""
    variants: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """Such as "Lemma 3.1"."""
        return self.name.replace("-", " ").capitalize()


@dataclass(frozen=True, kw_only=True)
class Paper:
    """What the ledger and the report know of a paper, as `PAPER` in `theory/papers/<key>/__init__.py`.

    The ids of its claims start with the key and a dot.

    Args:
        name: a few words for the headings of a report.
        authors: their names in full.
        title: the title in full.
        published: where and when the text that was checked appeared.
        url: where that text can be read.
        sections: the modules of its package `claims`, in the paper's order. The first line of each one's
            docstring is its heading in the report.
        numbered: the theorems, lemmas and propositions.
        caveat: what a reader must know about the text that was checked.
        lead: the findings with which a report opens, by their ids without the key.
        same_defect: groups of such ids, whose findings have one cause. The first stands for its group.
        unchecked: the statements that have no claim, as pairs of a place and the reason.
        misprints: slips that change no formula, and so have no claim, as pairs of a place and the correction.
        notation: returns the constants that the paper names, as pairs of a sympy symbol and its definition.
            A page shows the name wherever the definition occurs, and tries them in this order.
    """

    name: str
    authors: str
    title: str
    published: str
    url: str
    sections: tuple[str, ...]
    numbered: tuple[Numbered, ...]
    caveat: str = ""
    lead: tuple[str, ...] = ()
    same_defect: tuple[tuple[str, ...], ...] = ()
    unchecked: tuple[tuple[str, str], ...] = ()
    misprints: tuple[tuple[str, str], ...] = ()
    notation: Callable[[], Iterable[tuple[Any, Any]]] = tuple


def submodules(path: Iterable[str]) -> list[str]:
    """The names of the modules and packages in a package with this `__path__`."""
    return [module.name for module in pkgutil.iter_modules(path)]
