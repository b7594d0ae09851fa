"""The folder that `lemmacheck certify` writes: README.md, results.json and certificate.npz."""

import hashlib
import json
import math
import shlex
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from lemmacheck.certification.biases import AT_ZERO, Biases
from lemmacheck.certification.domain import Domain
from lemmacheck.certification.generalisation import Covering, Risk, RiskOptions
from lemmacheck.certification.losses import LOSSES
from lemmacheck.certification.saved import BIASES_FORMAT, FORMAT, Saved
from lemmacheck.certification.sources import Source
from lemmacheck.markdown import render
from numerics.files import write_atomically
from numerics.lipschitz_bounds import Bracket
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up

CERTIFICATE = "certificate.npz"
_LAYERS_SHOWN = 12


@dataclass(frozen=True)
class Gate:
    """The test of --max-lipschitz. Only a proved upper bound passes it."""

    limit: float
    lower: float
    upper: float
    domain: Domain
    biases: Biases

    @property
    def passed(self) -> bool:
        return self.upper <= self.limit

    def __str__(self) -> str:
        if self.passed:
            scope = self.domain.inputs + self.biases.of_upper
            return f"passed: the constant is at most {self.limit:.15g}, for {scope}"
        if self.lower > self.limit:
            return (
                f"failed: the witness shows that the constant exceeds {self.limit:.15g}{self.biases.of_run}"
            )
        if self.biases is Biases.ANY:
            return (
                f"failed: {self.limit:.15g} is neither proved nor refuted. For any biases the bound is "
                f"{rounded_up(self.upper)}; if the missing ones are zero, give --zero-biases"
            )
        return f"failed: {self.limit:.15g} lies inside the bracket, so it is neither proved nor refuted"


@dataclass(frozen=True)
class Findings:
    source: Source
    files: list[Path]
    notes: list[str]
    bracket: Bracket
    biases: Biases
    noise: float
    gate: Gate | None
    options: RiskOptions
    data: Path | None
    risk: Risk | None
    covering: Covering | None

    def summary(self) -> list[str]:
        """The results as lines of plain text."""
        bracket, risk = self.bracket, self.risk
        lines = [bracket_line(bracket.lower, bracket.upper, Domain.of(bracket.certificate), self.biases)]
        lines += [risk_line(risk, self.biases)] if risk else []
        return lines + ([f"--max-lipschitz {self.gate}"] if self.gate else [])

    def write(self, out: Path, destination: Path) -> None:
        """Write the files in `out`, from where they will move to `destination`."""
        source, bracket, risk = self.source, self.bracket, self.risk
        held_out = (risk.upper, self.options) if risk and risk.bounds else None
        files = {str(path): _digest(path) for path in self.files}
        command = ["lemmacheck", "recheck", destination / CERTIFICATE, source.name]
        for option, value in (
            ("--weights", source.weights),
            ("--weights-key", source.weights_key),
            ("--data", held_out and self.data),
        ):
            command += [option, value] if value else []
        page = self._page(files, shlex.join(map(str, command)))
        chain = {"activation": source.activation, "padding": source.padding}
        Saved(
            bracket.certificate, bracket.lower, torch.stack(bracket.witness), chain, held_out, self.biases
        ).write(out / CERTIFICATE)
        write_atomically(out / "results.json", json.dumps(_finite(self._results(files)), indent=1) + "\n")
        write_atomically(out / "README.md", page)

    def _page(self, files: dict[str, str], command: str) -> str:
        domain, layers = Domain.of(self.bracket.certificate), list(self.bracket.layers)
        if not domain.operators:
            layers = sorted(layers, key=lambda layer: -layer.slack)[:_LAYERS_SHOWN]
        return render(
            "certify.md.j2",
            **vars(self) | {"files": files},
            summary=self.summary(),
            domain=domain,
            layers=layers,
            command=command,
            versions={name: version(name) for name in ("lemmacheck", "torch")},
            definitions=LOSSES,
            up=rounded_up,
            down=rounded_down,
            inf=math.inf,
        )

    def _results(self, files: dict[str, str]) -> dict[str, Any]:
        bracket = self.bracket
        return {
            "format": FORMAT if self.biases is Biases.GIVEN else BIASES_FORMAT,
            "model": self.source.name,
            "files": files,
            **({} if self.biases is Biases.GIVEN else {"biases": self.biases}),
            "input_shape": bracket.certificate.metadata["input_shape"],
            "lipschitz": {
                "lower": bracket.lower,
                "upper": bracket.upper,
                "method": bracket.method,
                "radius": bracket.certificate.metadata["radius"],
                "guarantee": bracket.guarantee,
            },
            "gate": self.gate and {"limit": self.gate.limit, "passed": self.gate.passed},
            "risk": self.risk and {"upper": self.risk.upper} | asdict(self.risk),
            "covering": self.covering and asdict(self.covering),
        }


def bracket_line(lower: float, upper: float, domain: Domain, biases: Biases) -> str:
    """The bracket, with all that it is conditional on."""
    line = f"{rounded_down(lower)} <= Lipschitz constant <= {rounded_up(upper)}, for {domain.inputs}"
    if biases is Biases.ANY:
        return f"{line}: the upper bound whatever the missing biases are, the lower one only {AT_ZERO}"
    return line + biases.of_run


def risk_line(risk: Risk, biases: Biases) -> str:
    """The bound, with all that it is conditional on."""
    loss = risk.loss
    whose = " of the randomised model" if risk.pac_bayes else ""
    moved = f" with its outputs kept in {loss.region}" if loss.region else ""
    return (
        f"Expected {loss.name} loss{whose}{moved}{biases.of_run}, clipped at {loss.maximum:.15g}: "
        f"at most {rounded_up(risk.upper, 4)} with confidence {risk.confidence:.15g} "
        f"(mean {risk.mean:.4g} on {risk.count} pairs, {risk.clipped} clipped)"
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _finite(value: Any) -> Any:
    """JSON has no infinity: a bound that is not finite becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
