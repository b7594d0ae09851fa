"""The results as sentences, each with all that it is conditional on."""

from dataclasses import dataclass

from lemmacheck.certification.biases import AT_ZERO, Biases
from lemmacheck.certification.maps import Map
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up
from numerics.lipschitz_bounds.core.certificate import Certificate
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.risk.generalisation import Risk


@dataclass(frozen=True)
class Limit:
    """The test of --max-lipschitz against a bracket. Only a proved upper bound passes it."""

    value: float
    lower: float
    upper: float
    scope: Scope
    biases: Biases
    mapping: Map = Map.NETWORK
    option: str = "--max-lipschitz"

    @property
    def passed(self) -> bool:
        return self.upper <= self.value

    def __str__(self) -> str:
        return f"{self.option} {'passed' if self.passed else 'failed'}: {self._reason()}"

    def _reason(self) -> str:
        value = f"{self.value:.15g}"
        if self.passed:
            inputs = self.scope.inputs + self.biases.of_upper
            return f"the constant{self.mapping.words} is at most {value}, for {inputs}"
        if self.lower > self.value:
            return (
                f"the witness shows that the constant{self.mapping.words} exceeds {value}{self.biases.of_run}"
            )
        if self.scope.any_biases:
            return (
                f"{value} is neither proved nor refuted. For any biases the bound is "
                f"{rounded_up(self.upper)}; if the missing ones are zero, give --zero-biases"
            )
        return f"{value} lies inside the bracket, so it is neither proved nor refuted"


def bracket_line(lower: float, upper: float, scope: Scope, biases: Biases, mapping: Map) -> str:
    line = f"{rounded_down(lower)} <= Lipschitz constant{mapping.words} <= {rounded_up(upper)}"
    line += f", for {scope.inputs}"
    if biases is Biases.ANY:
        return f"{line}: the upper bound whatever the missing biases are, the lower one only {AT_ZERO}"
    return line + biases.of_run


def declared_lines(proof: Certificate) -> list[str]:
    return [
        f"This rests on the declared norm {norm:.15g} of {name}, which is not proved"
        for name, norm in proof.metadata.get("declared", [])
    ]


def outside_line(outside: int, count: int, scope: Scope) -> str:
    return (
        f"Warning: {outside} of the {count} inputs ({outside / count:.0%}) lie outside the certified region, "
        f"so the Lipschitz bound says nothing about them. It holds {scope.place}"
    )


def risk_line(risk: Risk, biases: Biases) -> str:
    loss = risk.loss
    whose = " of the randomised model" if risk.pac_bayes else ""
    moved = f" with its outputs kept in {loss.region}" if loss.region else ""
    return (
        f"Expected {loss.name} loss{whose}{moved}{biases.of_run}, clipped at {loss.maximum:.15g}: "
        f"at most {rounded_up(risk.upper, 4)} with confidence {risk.confidence:.15g} "
        f"(mean {risk.mean:.4g} on {risk.count} pairs, {risk.clipped} clipped)"
    )
