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

from lemmacheck.certification.biases import Biases
from lemmacheck.certification.maps import Map
from lemmacheck.certification.saved import CERTIFICATE, HeldOut, Saved
from lemmacheck.certification.statements import Limit, bracket_line, declared_lines, outside_line, risk_line
from lemmacheck.markdown import render
from numerics.files import write_atomically
from numerics.lipschitz_bounds import Bracket
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.kinds import scope_of
from numerics.loading.model_source import ModelSource
from numerics.risk.generalisation import Covering, Risk, RiskOptions
from numerics.risk.losses import LOSSES

_LAYERS_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class Findings:
    """All that `certify` found. `files` were read, and `notes` say how.

    `outside` counts the inputs of the pairs of which the Lipschitz bound does not speak.
    """

    source: ModelSource
    files: list[Path]
    notes: list[str]
    bracket: Bracket
    biases: Biases
    noise: float
    limit: Limit | None
    options: RiskOptions
    data: Path | None
    risk: Risk | None
    covering: Covering | None
    mapping: Map
    outside: int

    @property
    def scope(self) -> Scope:
        return scope_of(self.bracket.certificate)

    @property
    def held_out(self) -> HeldOut | None:
        """The risk bound, if it is one that `recheck` can repeat."""
        return HeldOut(self.risk.upper, self.options) if self.risk and self.risk.bounds else None

    def summary(self) -> list[str]:
        """The results as lines of plain text."""
        lines = [bracket_line(self.bracket.lower, self.bracket.upper, self.scope, self.biases, self.mapping)]
        lines += declared_lines(self.bracket.certificate)
        if self.risk and self.outside:
            lines.append(outside_line(self.outside, self.risk.count, self.scope))
        if self.risk:
            lines.append(risk_line(self.risk, self.biases))
        if self.limit:
            lines.append(str(self.limit))
        return lines

    def write(self, out: Path, destination: Path) -> None:
        """Write the files in `out`, from where they will move to `destination`."""
        files = {str(path): _digest(path) for path in self.files}
        saved = Saved(
            proof=self.bracket.certificate,
            lower=self.bracket.lower,
            witness=torch.stack(self.bracket.witness),
            chain={"activation": self.source.activation, "padding": self.source.padding},
            risk=self.held_out,
            biases=self.biases,
            mapping=self.mapping,
        )
        saved.write(out / CERTIFICATE)
        results = _finite(saved.header | self._results(files))
        write_atomically(out / "results.json", json.dumps(results, indent=1) + "\n")
        write_atomically(out / "README.md", self._page(files, self._recheck_command(destination)))

    def _recheck_command(self, folder: Path) -> str:
        command = ["lemmacheck", "recheck", folder / CERTIFICATE, self.source.name]
        if self.source.weights:
            command += ["--weights", self.source.weights]
        if self.source.weights_key:
            command += ["--weights-key", self.source.weights_key]
        if self.held_out:
            command += ["--data", self.data]
        return shlex.join(map(str, command))

    def _page(self, files: dict[str, str], command: str) -> str:
        return render(
            "certify.md.j2",
            **vars(self) | {"files": files},
            summary=self.summary(),
            scope=self.scope,
            loosest=sorted(self.bracket.layers, key=lambda layer: -layer.slack)[:_LAYERS_SHOWN],
            noises=self._noises(),
            command=command,
            versions={name: version(name) for name in ("lemmacheck", "torch")},
            definitions=LOSSES,
            up=rounded_up,
            down=rounded_down,
            inf=math.inf,
        )

    def _noises(self) -> dict[str, float]:
        """Readings of the noise level, each with the norm that such noise stays within.

        Two need a fixed size.
        """
        scope = self.scope
        confidence = self.options.confidence
        level = f"{self.noise:.15g}"
        gaussian = (
            f"Gaussian, of standard deviation {level} in each entry (with probability {confidence:.15g})"
        )
        plain = {f"of {scope.norm.name} norm at most {level}": self.noise}
        if scope.open_axes:
            return plain
        return plain | {
            f"of at most {level} in each entry": self.noise * math.sqrt(math.prod(scope.shape)),
            gaussian: self.noise * scope.norm.of_gaussian(scope.shape, confidence),
        }

    def _results(self, files: dict[str, str]) -> dict[str, Any]:
        bracket = self.bracket
        return {
            "model": self.source.name,
            "files": files,
            "input_shape": bracket.certificate.metadata["input_shape"],
            "lipschitz": {
                "lower": bracket.lower,
                "upper": bracket.upper,
                "method": bracket.method,
                "radius": bracket.certificate.metadata["radius"],
                "guarantee": bracket.guarantee,
                "inputs_outside": self.outside if self.data else None,
            },
            "gate": self.limit and {"limit": self.limit.value, "passed": self.limit.passed},
            "risk": self.risk and {"upper": self.risk.upper} | asdict(self.risk),
            "covering": self.covering and asdict(self.covering),
        }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _finite(value: Any) -> Any:
    """JSON has no infinity: a bound that is not finite becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
