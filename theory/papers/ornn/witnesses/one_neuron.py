"""Learning problems with n = L = 1 and h0 = 1, for counterexamples about every minimiser.

The output b0 + A0 + B0 X + relu(b1 + A1 + B1 X) is monotone in each bias and weight, so two networks bracket
it over all of Theta. That bounds the loss from below without finding any minimiser.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from theory.claim import Values
from theory.papers.ornn.constants import R0, alpha, eps0, sigma
from theory.papers.ornn.setting import fixed_size, reference_size, start_size
from theory.papers.ornn.symbols import L, c0, m, n
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN, norm

Pairs = Sequence[tuple[Any, Any, Any]]
"""Rows of (probability, input, target)."""


@dataclass(frozen=True)
class OneNeuron:
    """The target f(X) = offset + slope X on equally likely `inputs`, with `noise` as {value: probability}."""

    alpha: sympy.Expr
    offset: int = 0
    slope: int = 0
    fixed: Mapping[str, int] = field(default_factory=dict)
    inputs: Sequence[Any] = (0,)
    noise: Mapping[Any, Any] = field(default_factory=lambda: {0: 1})

    def __post_init__(self) -> None:
        if sum(self.noise.values()) != 1:
            raise ValueError(f"the probabilities of the noise must sum to 1: {self.noise}")
        if any(2 * abs(value) > 1 for value in (*self.inputs, *self.noise)):
            raise ValueError("section 4.1.1 keeps inputs and noise within 1/2")

    @property
    def truncation(self) -> int:
        """The sup of |f| on [-1, 1]."""
        return abs(self.offset) + abs(self.slope)

    def network(self, b0: Any = 0, b1: Any = 0, **factors: tuple[Any, Any]) -> ExactORNN:
        learned = {name: [pair] for name, pair in factors.items()}
        return ExactORNN([ExactLayer({**self.fixed, "b0": b0, "b1": b1}, learned)])

    def pairs(self, *, noisy: bool) -> Pairs:
        """The distribution tau, or tau_0."""
        noise = self.noise if noisy else {0: 1}
        return [
            (sympy.S(probability) / len(self.inputs), X + error, self.offset + self.slope * X)
            for X in self.inputs
            for error, probability in noise.items()
        ]

    def output(self, network: ExactORNN, X: Any) -> sympy.Expr:
        return network(X, self.truncation)[0]

    def loss(self, network: ExactORNN, pairs: Pairs) -> sympy.Expr:
        return sympy.Add(*(weight * (self.output(network, X) - y) ** 2 for weight, X, y in pairs))

    def objective(self, network: ExactORNN, pairs: Pairs) -> sympy.Expr:
        return self.loss(network, pairs) + self.alpha * network.regulariser

    def output_range(self, X: Any, cap: Any = 1) -> tuple[sympy.Expr, sympy.Expr]:
        """Brackets the output on Theta with R <= cap, where |uv| <= min(1, cap^2). A cap of 1 is no cap."""

        def extreme(side: int) -> sympy.Expr:
            weight = side * sympy.Min(1, cap**2)
            plain = (weight, 1)
            with_input = (weight, sympy.sign(X))
            return self.output(self.network(side, side, A0=plain, A1=plain, B0=with_input, B1=with_input), X)

        return extreme(-1), extreme(1)

    def least_loss(self, pairs: Pairs, cap: Any = 1) -> sympy.Expr:
        """A lower bound on the loss of every network in Theta with R <= cap."""
        ranges = [(weight, y, *self.output_range(X, cap)) for weight, X, y in pairs]
        return sympy.Add(*(weight * sympy.Max(0, low - y, y - high) ** 2 for weight, y, low, high in ranges))

    def beats(self, rival: ExactORNN, pairs: Pairs, cap: Any) -> bool:
        """Whether `rival` lies in Theta and has a lower objective than every network with R <= cap."""
        return bool(
            rival.largest_parameter <= 1 and self.objective(rival, pairs) < self.least_loss(pairs, cap)
        )

    def regulariser_floor(self, rival: ExactORNN, pairs: Pairs, cap: Any) -> sympy.Expr:
        """A lower bound on R at every minimiser over a set that holds `rival`: `cap` if shown, else 0."""
        return sympy.S(cap if self.beats(rival, pairs, cap) else 0)

    def constants(self, reference: ExactORNN) -> Values:
        """The symbols of the setting, with `reference` as theta_0 and c0 valid on all of Theta."""
        widest = self.network(1, 1)
        errors = [abs(reference(X)[0] - y) for _, X, y in self.pairs(noisy=False)]
        return {
            n: 1,
            L: len(reference.layers),
            m: self.truncation,
            c0: widest.c0,
            fixed_size: widest.layers[0].fixed_size,
            start_size: norm(reference.h0),
            alpha: self.alpha,
            sigma: sympy.sqrt(sum(probability * error**2 for error, probability in self.noise.items())),
            eps0: sympy.Max(*errors),
            R0: reference.regulariser,
            reference_size: reference.largest_parameter,
        }
