"""Collects claims from modules, selects them by id, and follows what rests on what."""

import difflib
import importlib
import pkgutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from theory.claim import Claim

Item = TypeVar("Item")
PAPERS = {"ornn": "ORNN paper", "regressors": "Regressors paper"}


@dataclass(frozen=True)
class Section:
    heading: str
    claims: tuple[Claim, ...]


def declared_in(namespace: Mapping[str, Any], kind: type[Item]) -> list[Item]:
    """The objects of a kind under a module's public names, alone or in a list, a tuple or a dict."""
    found: dict[int, Item] = {}
    for name, value in namespace.items():
        members = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple)
            else [value]
        )
        if not name.startswith("_"):
            found |= {id(member): member for member in members if isinstance(member, kind)}
    return list(found.values())


def modules_of(package: str) -> Iterator[ModuleType]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        yield importlib.import_module(f"{package}.{module.name}")


@cache
def sections() -> tuple[Section, ...]:
    """The papers' claims, file by file. A claim that several files import stands in the first."""
    found = []
    seen: set[Claim] = set()
    for paper, title in PAPERS.items():
        for module in modules_of(f"theory.papers.{paper}"):
            claims = tuple(claim for claim in declared_in(vars(module), Claim) if claim not in seen)
            seen.update(claims)
            if claims:
                found.append(
                    Section(f"{title}. {(module.__doc__ or '').splitlines()[0].rstrip('.')}", claims)
                )
    return tuple(found)


def by_id(claims: Sequence[Claim]) -> dict[str, Claim]:
    for name, count in Counter(claim.id for claim in claims).items():
        if count > 1:
            raise ValueError(f"{count} claims have the id {name!r}: give each its own")
    return {claim.id: claim for claim in claims}


def paper_claims() -> dict[str, Claim]:
    """Every claim of the two papers, by id."""
    return by_id([claim for section in sections() for claim in section.claims])


def paper_claim(name: str) -> Claim:
    """The papers' claim with this id. The error for an unknown one suggests near ones."""
    claims = paper_claims()
    claim = claims.get(name.strip().lower())
    if claim is None:
        raise unknown_id(list(claims), name)
    return claim


def holds(claim: Claim) -> bool:
    """Whether `claim` is one of the papers'. For most others, the ledger need not be loaded to tell."""
    return claim.id.partition(".")[0] in PAPERS and paper_claims().get(claim.id) is claim


def select(ids: Sequence[str], pattern: str) -> list[str]:
    """An id with its parts and repairs (`ornn.lemma-5.1.repaired`), or else every id that starts so."""
    pattern = pattern.strip().lower()
    prefix = f"{pattern}." if pattern in ids else pattern
    chosen = [name for name in ids if name == pattern or name.startswith(prefix)]
    if not chosen:
        raise unknown_id(ids, pattern)
    return chosen


def unknown_id(ids: Sequence[str], wanted: str) -> ValueError:
    inside = [name for name in ids if wanted.lower().replace(" ", "-") in name]
    near = inside[:4] or difflib.get_close_matches(wanted, ids, n=4, cutoff=0.5)
    advice = f"Did you mean {', '.join(near)}?" if near else f"Ids look like {ids[0]}."
    return ValueError(f"no claim has the id {wanted!r}. {advice}")


def foundations(claims: Mapping[str, Claim], name: str) -> list[str]:
    """The ids on which the printed proof of `name` rests, directly or not, the nearest first."""
    found = [name]
    for known in found:
        found += [step for step in (claims[known].rests_on if known in claims else ()) if step not in found]
    return found[1:]
