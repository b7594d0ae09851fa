"""The saved certificate, an .npz archive without pickles, and its recheck. docs/certify.md has the layout."""

import io
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from lemmacheck.certification.archives import read_npz, real_tensor
from lemmacheck.certification.biases import Biases
from lemmacheck.certification.domain import Domain
from lemmacheck.certification.generalisation import Evaluation, Risk, RiskOptions
from lemmacheck.certification.losses import Region
from lemmacheck.certification.pairs import Pairs
from numerics.files import write_atomically
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, recheck
from numerics.lipschitz_bounds.capture import Replica, checked_shape
from numerics.lipschitz_bounds.witness import length

# A file takes the second format only if its model lacks biases, which a reader of the first would misread.
FORMAT = 1
BIASES_FORMAT = 2
_PROOF = "proof_"
# How far another machine's rounding may move a replayed quotient, and a loss computed in float32.
_QUOTIENT_AGREEMENT, _RISK_AGREEMENT = 1e-6, 1e-4


@dataclass(frozen=True)
class Saved:
    """A bracket's evidence. `chain` has the options that a weight chain was read with.

    `risk` is the held-out bound with the options that define it, if there is one.
    """

    proof: Certificate
    lower: float
    witness: Tensor
    chain: dict[str, str | None]
    risk: tuple[float, RiskOptions] | None
    biases: Biases = Biases.GIVEN

    def write(self, path: Path) -> None:
        record = {
            "format": FORMAT,
            "proof": dict(self.proof.metadata),
            "lower": self.lower,
            "chain": self.chain,
            "risk": self.risk and {"upper": self.risk[0], **asdict(self.risk[1])},
        }
        if self.biases is not Biases.GIVEN:
            record |= {"format": BIASES_FORMAT, "biases": self.biases}
        arrays: dict[str, Any] = {_PROOF + name: array for name, array in self.proof.arrays.items()}
        archive = io.BytesIO()
        np.savez_compressed(archive, record=json.dumps(record), witness=self.witness.numpy(), **arrays)
        write_atomically(path, archive.getvalue())

    @staticmethod
    def read(path: Path) -> "Saved":
        arrays = read_npz(path)
        try:
            record = json.loads(str(arrays["record"]))
            if record["format"] in (FORMAT, BIASES_FORMAT):
                return _parsed(record, arrays)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise ValueError(
                f"{path} is not a certificate, or is damaged ({type(error).__name__}: {error})"
            ) from error
        raise ValueError(
            f"{path} has format {record['format']!r}, and this lemmacheck reads up to {BIASES_FORMAT}: "
            "upgrade it"
        )

    def recheck_upper(self, model: nn.Module) -> float:
        return recheck(model, self.proof)

    def recheck_lower(self, model: nn.Module, upper: float) -> float:
        """The stated lower bound, if the witness reaches it on a float64 copy of the model."""
        domain = Domain.of(self.proof)
        replica = Replica(model, domain.shape)
        first, second = (replica(point.reshape(1, -1)) for point in self.witness)
        distance = float(domain.lengths(self.witness[:1] - self.witness[1:]))
        quotient = length(first - second) / distance if distance else 0.0
        if not domain.holds(self.witness, slack=0):
            raise InvalidCertificate(f"the witness does not lie {domain}")
        if not quotient >= self.lower * (1 - _QUOTIENT_AGREEMENT):
            raise InvalidCertificate(f"the witness gives {quotient:.9g} on this model, not {self.lower:.9g}")
        if self.lower > upper * (1 + _QUOTIENT_AGREEMENT):
            raise InvalidCertificate(
                f"its lower bound {self.lower:.9g} exceeds the proved upper one, {upper:.9g}"
            )
        return min(quotient, self.lower, upper)

    def recheck_risk(self, model: nn.Module, pairs: Pairs) -> Risk:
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
    shape = checked_shape(Domain.of(proof).shape)
    witness = real_tensor(arrays["witness"], "the witness")
    if witness.shape != (2, *shape) or not 0 <= record["lower"] < math.inf:
        raise ValueError(f"it needs a lower bound, and a witness of shape {(2, *shape)}")
    risk = None
    if record["risk"]:
        options = dict(record["risk"])
        regions: dict[str, Any] = {
            name: options[name] and Region(**options[name]) for name in ("inputs", "outputs")
        }
        risk = float(options.pop("upper")), RiskOptions(**(options | regions))
    chain = {name: record["chain"][name] for name in ("activation", "padding")}
    if not all(isinstance(option, str | None) for option in chain.values()):
        raise ValueError(f"the chain's options must be names, not {chain}")
    biases = Biases(record["biases"]) if record["format"] == BIASES_FORMAT else Biases.GIVEN
    return Saved(proof, float(record["lower"]), witness, chain, risk, biases)
