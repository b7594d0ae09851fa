"""The saved certificate, an .npz archive without pickles, and its recheck. docs/certify.md has the layout."""

import io
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from lemmacheck.certification.biases import Biases
from lemmacheck.certification.maps import Map
from numerics.files import write_atomically
from numerics.lipschitz_bounds import Certificate, InvalidCertificate
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.outward import length
from numerics.lipschitz_bounds.kinds import scope_of
from numerics.loading.arrays import read_arrays, real_tensor
from numerics.loading.pairs import Pairs
from numerics.risk.generalisation import Evaluation, Risk, RiskOptions
from numerics.risk.losses import ValueRange

CERTIFICATE = "certificate.npz"
# A file takes the second format only if its model lacks biases, which a reader of the first would misread.
FORMAT = 1
BIASES_FORMAT = 2
# The third names the map whose constant is bounded.
MAP_FORMAT = 3
_PROOF = "proof_"
# How far another machine's rounding may move a replayed quotient, and a loss computed in float32.
_QUOTIENT_AGREEMENT = 1e-6
_RISK_AGREEMENT = 1e-4


class HeldOut(NamedTuple):
    """A bound on the risk from held-out pairs, with the options that define it."""

    upper: float
    options: RiskOptions


@dataclass(frozen=True)
class Saved:
    """A bracket's evidence. `chain` has the options that a chain of weights was read with."""

    proof: Certificate
    lower: float
    witness: Tensor
    chain: dict[str, str | None]
    risk: HeldOut | None
    biases: Biases
    mapping: Map = Map.NETWORK

    @property
    def header(self) -> dict[str, Any]:
        """The fields that open both the record and results.json."""
        if self.mapping is not Map.NETWORK:
            return {"format": MAP_FORMAT, "biases": self.biases, "map": self.mapping}
        if self.biases is Biases.GIVEN:
            return {"format": FORMAT}
        return {"format": BIASES_FORMAT, "biases": self.biases}

    def write(self, path: Path) -> None:
        record = self.header | {
            "proof": dict(self.proof.metadata),
            "lower": self.lower,
            "chain": self.chain,
            "risk": self.risk and {"upper": self.risk.upper, **asdict(self.risk.options)},
        }
        arrays: dict[str, Any] = {_PROOF + name: array for name, array in self.proof.arrays.items()}
        archive = io.BytesIO()
        np.savez_compressed(archive, record=json.dumps(record), witness=self.witness.numpy(), **arrays)
        write_atomically(path, archive.getvalue())

    @staticmethod
    def read(path: Path) -> "Saved":
        arrays = read_arrays(path)
        try:
            record = json.loads(str(arrays["record"]))
            if record["format"] in (FORMAT, BIASES_FORMAT, MAP_FORMAT):
                return _parsed(record, arrays)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise ValueError(
                f"{path} is not a certificate, or is damaged ({type(error).__name__}: {error})"
            ) from error
        raise ValueError(
            f"{path} has format {record['format']!r}, and this lemmacheck reads up to {MAP_FORMAT}: "
            "upgrade it"
        )

    def recheck_lower(self, model: nn.Module, upper: float) -> float:
        """The stated lower bound, if the witness reaches it on a float64 copy of the model."""
        scope = scope_of(self.proof)
        replica = Replica(model, tuple(self.witness.shape[1:]), signature=scope.signature)
        first, second = (replica(point.reshape(1, -1)) for point in self.witness)
        distance = float(scope.norm.lengths(self.witness[:1] - self.witness[1:]))
        quotient = length(first - second) / distance if distance else 0.0
        if not scope.holds(self.witness, slack=0):
            raise InvalidCertificate(f"the witness does not lie {scope.place}")
        if not quotient >= self.lower * (1 - _QUOTIENT_AGREEMENT):
            raise InvalidCertificate(f"the witness gives {quotient:.9g} on this model, not {self.lower:.9g}")
        if self.lower > upper * (1 + _QUOTIENT_AGREEMENT):
            raise InvalidCertificate(
                f"its lower bound {self.lower:.9g} exceeds the proved upper one, {upper:.9g}"
            )
        return min(quotient, self.lower, upper)

    def recheck_risk(self, model: nn.Module, pairs: Pairs) -> Risk:
        """The risk on `pairs`, if it bears out the stated bound."""
        if self.risk is None:
            raise ValueError("this certificate has no held-out risk bound: leave out --data")
        stated, options = self.risk
        risk = Evaluation(model, pairs, options).risk()
        if not risk.upper <= stated * (1 + _RISK_AGREEMENT):
            raise InvalidCertificate(f"these pairs give a risk bound of {risk.upper:.9g}, not {stated:.9g}")
        return risk


def _parsed(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> Saved:
    evidence = {name.removeprefix(_PROOF): array for name, array in arrays.items() if name.startswith(_PROOF)}
    proof = Certificate(dict(record["proof"]), evidence)
    scope = scope_of(proof)
    witness = real_tensor(arrays["witness"], "the witness")
    if (
        witness.shape[:1] != (2,)
        or not scope.admits(witness.shape[1:])
        or not 0 <= record["lower"] < math.inf
    ):
        raise ValueError(f"it needs a lower bound, and a witness of shape {(2, *scope.open_shape)}")
    chain = {name: record["chain"][name] for name in ("activation", "padding")}
    if not all(isinstance(option, str | None) for option in chain.values()):
        raise ValueError(f"the chain's options must be names, not {chain}")
    risk = _held_out(dict(record["risk"])) if record["risk"] else None
    biases = Biases.GIVEN if record["format"] == FORMAT else Biases(record["biases"])
    mapping = Map(record["map"]) if record["format"] == MAP_FORMAT else Map.NETWORK
    return Saved(proof, float(record["lower"]), witness, chain, risk, biases, mapping)


def _held_out(fields: dict[str, Any]) -> HeldOut:
    upper = float(fields.pop("upper"))
    for name in ("inputs", "outputs"):
        fields[name] = fields[name] and ValueRange(**fields[name])
    return HeldOut(upper, RiskOptions(**fields))
