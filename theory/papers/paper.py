"""The record of a paper."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass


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
        numbered: the theorems, lemmas and propositions as printed, by their ids without the key.
    """

    name: str
    authors: str
    title: str
    published: str
    url: str
    sections: tuple[str, ...]
    numbered: tuple[str, ...]


def submodules(path: Iterable[str]) -> list[str]:
    """The names of the modules and packages in a package with this `__path__`."""
    return [module.name for module in pkgutil.iter_modules(path)]
