"""The proofs of the papers' claims that come with the package. `python -m theory.shipped` renews them.

A shipped proof is only a shortcut: the kernel checks it on every run, and the search takes over if it fails.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import theory
from theory import ledger
from theory.claim import Claim
from theory.result import Result
from theory.verdict import Verdict

FOLDER = Path(__file__).parent / "papers" / "proofs"


def rechecked(claim: Claim, stored: Iterable[Path] = ()) -> Result | None:
    """The result of the first proof that is accepted: the shipped one, or one in the files `stored`."""
    shipped = [_path(claim)] if ledger.paper_of(claim) else []
    for path in [*shipped, *stored]:
        with suppress(OSError, theory.InvalidProof), path.open("rb") as file:
            return theory.recheck(claim, file.read(theory.Proof.LONGEST + 1))
    return None


def _path(claim: Claim) -> Path:
    return FOLDER / f"{claim.id}.json"


def renew() -> None:
    """Keep each proof that still holds, search for those that are missing, and drop the rest."""
    claims = [claim for claim in ledger.paper_claims().values() if claim.expect == Verdict.PROVED]
    for path in set(FOLDER.glob("*.json")) - set(map(_path, claims)):
        path.unlink()
    for claim in claims:
        if rechecked(claim) is None:
            proof = theory.check(claim).proof or theory.check(claim, effort="full").proof
            _path(claim).unlink(missing_ok=True)
            print(f"{claim.id}: {'a new proof' if proof else 'no certificate was found'}", flush=True)
            if proof is not None:
                _path(claim).write_text(proof.to_json(), encoding="utf-8")


if __name__ == "__main__":
    renew()
