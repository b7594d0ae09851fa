"""Finds the papers and their claims, selects claims by id, and follows what rests on what."""

import difflib
import importlib
import pkgutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from theory.claim import Claim
from theory.papers.paper import Paper, submodules

Item = TypeVar("Item")
_PAPERS = "theory.papers"
_SUGGESTIONS = 4
_LEAST_LIKENESS = 0.5  # of a suggested id: half of the characters match


@dataclass(frozen=True)
class Subject:
    """The claims of one file, under their heading in a report."""

    heading: str
    claims: tuple[Claim, ...]


def declared_in(namespace: Mapping[str, Any], kind: type[Item]) -> list[Item]:
    """The objects of a kind under a module's public names, alone or in a list, a tuple or a dict."""
    public = [value for name, value in namespace.items() if not name.startswith("_")]
    found = {id(member): member for value in public for member in _members(value) if isinstance(member, kind)}
    return list(found.values())


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple) else [value]


def modules_of(package: str) -> Iterator[ModuleType]:
    """The modules of a package and of those within it, in the order of their names."""
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        yield importlib.import_module(module.name)


@cache
def papers() -> dict[str, Paper]:
    """The record of each package in `theory.papers`, by the package's name. This loads no claim."""
    found = {}
    for module in pkgutil.iter_modules(importlib.import_module(_PAPERS).__path__):
        if module.ispkg:
            package = importlib.import_module(f"{_PAPERS}.{module.name}")
            if "PAPER" not in vars(package):
                raise ValueError(f"{package.__file__} needs a record: PAPER = Paper(...)")
            found[module.name] = package.PAPER
    return found


@cache
def subjects() -> tuple[Subject, ...]:
    """The papers' claims, file by file. A claim that several files import stands in the first."""
    found = []
    seen: set[Claim] = set()
    for key, paper in papers().items():
        for module in _claim_modules(key, paper):
            claims = tuple(claim for claim in declared_in(vars(module), Claim) if claim not in seen)
            seen.update(claims)
            heading = (module.__doc__ or module.__name__).splitlines()[0].rstrip(".")
            found.append(Subject(f"{paper.name}. {heading}", claims))
    return tuple(found)


def _claim_modules(key: str, paper: Paper) -> list[ModuleType]:
    package = importlib.import_module(f"{_PAPERS}.{key}.claims")
    if differences := set(submodules(package.__path__)) ^ set(paper.sections):
        raise ValueError(
            f"the sections of the record in {_PAPERS}.{key} must be the modules of {package.__name__}, "
            f"and differ by {', '.join(sorted(differences))}"
        )
    return [importlib.import_module(f"{package.__name__}.{name}") for name in paper.sections]


def by_id(claims: Sequence[Claim]) -> dict[str, Claim]:
    for name, count in Counter(claim.id for claim in claims).items():
        if count > 1:
            raise ValueError(f"{count} claims have the id {name!r}: give each its own")
    return {claim.id: claim for claim in claims}


def paper_claims() -> dict[str, Claim]:
    """Every claim of the papers, by id, in the papers' order. It takes no arguments.

    >>> paper_claims()["ornn.lemma-5.1"].finding.repair
    'ornn.lemma-5.1.repaired'
    """
    return by_id([claim for subject in subjects() for claim in subject.claims])


def paper_claim(name: str) -> Claim:
    """The papers' claim with this id. The error for an unknown one suggests near ones."""
    claims = paper_claims()
    claim = claims.get(name.strip().lower())
    if claim is None:
        raise _unknown_id(list(claims), name)
    return claim


def paper_of(claim: Claim) -> Paper | None:
    """The paper to which this very claim belongs. For most claims of users, the ledger is not loaded."""
    paper = papers().get(claim.id.partition(".")[0])
    return paper if paper and paper_claims().get(claim.id) is claim else None


def numbered_ids() -> list[str]:
    """The ids of all papers' theorems, lemmas and propositions, as printed."""
    return [f"{key}.{result.name}" for key, paper in papers().items() for result in paper.numbered]


def select(ids: Sequence[str], pattern: str) -> list[str]:
    """An id with its parts and repairs (`ornn.lemma-5.1.repaired`), or else every id that starts so."""
    pattern = pattern.strip().lower()
    prefix = f"{pattern}." if pattern in ids else pattern
    chosen = [name for name in ids if name == pattern or name.startswith(prefix)]
    if not chosen:
        raise _unknown_id(ids, pattern)
    return chosen


def _unknown_id(ids: Sequence[str], wanted: str) -> ValueError:
    near = [name for name in ids if wanted.lower().replace(" ", "-") in name][:_SUGGESTIONS]
    if not near:
        near = difflib.get_close_matches(wanted, ids, n=_SUGGESTIONS, cutoff=_LEAST_LIKENESS)
    advice = f"Did you mean {', '.join(near)}?" if near else f"Ids look like {ids[0]}."
    return ValueError(f"no claim has the id {wanted!r}. {advice}")


def foundations(claims: Mapping[str, Claim], name: str) -> list[str]:
    """The ids on which the printed proof of `name` rests, directly or not, the nearest first."""
    found = [name]
    for known in found:  # which grows meanwhile
        if known in claims:
            found += [step for step in claims[known].rests_on if step not in found]
    return found[1:]
