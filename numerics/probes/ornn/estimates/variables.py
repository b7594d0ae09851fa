"""The values that the variables of the ORNN paper's section 3 take on a network and a pair of inputs."""

from functools import cached_property

import sympy
import torch
from torch import Tensor

from nets import factors as factored
from numerics.measurements import input_quotients, state_norms, weight_derivatives
from numerics.strategies import Trial
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import input_lipschitz as inputs
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims import weight_lipschitz as weights
from theory.papers.ornn.symbols import c0

Measured = dict[sympy.Expr, float]
L = states.depth
_SHORTEST_PARTNER = 1e-9  # added to a partner's norm, which may be zero, before dividing by it


def _norms(matrices: Tensor) -> Tensor:
    return torch.linalg.matrix_norm(matrices, 2)


class Estimates:
    """Measures an ORNN with independent layers, a basic one for `layer`. Methods take a number of layers."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.net = trial.net.requires_grad_(False)
        fixed = self.net.fixed.matrices()[:, 0]
        learned = factored.multiply_out(self.net.factors[:, 0])
        self.total = _norms(fixed + learned)
        self.fixed = _norms(fixed).sum(-1)
        self.learned = _norms(learned).sum(-1)
        self.biases = self.net.biases.norm(dim=-1).sum(-1)
        self.shares = self.net.penalties().sum(-1)
        self.lengths = state_norms(self.net, trial.X)
        self.common = {
            c0: float(self.net.c0()),
            states.input_norm: float(_norms(torch.stack([trial.X, trial.other])).max()),
            layer.largest: float(max(self.net.factor_norms().max(), self.net.biases.norm(dim=-1).max())),
        }

    def _along(self, depth: int, sequences: dict[sympy.FunctionClass, Tensor], *, skip: int = 0) -> Measured:
        """Each sequence (one value per state) at 0 and L, with the first `skip` layers left out."""
        listed = {name: values[skip:].tolist() for name, values in sequences.items()}
        listed[states.penalty] = [0.0, *self.shares[skip:].cumsum(0).tolist()]
        places = {0: 0, L: depth}
        values = {name(place): listed[name][at] for name in listed for place, at in places.items()}
        return {**self.common, L: depth, **values}

    def states(self, depth: int) -> Measured:
        """For (118) and Lemma 3.2."""
        return self._along(depth, {states.state: self.lengths, inputs.quotient: self._quotients})

    def weights(self, depth: int) -> Measured:
        """For Lemma 3.1, at the vector whose derivative is largest beside its partner's norm."""
        in_factors, in_biases = self._derivatives
        derivatives = torch.cat([in_factors.flatten(1), in_biases.flatten(1)], 1)
        partners = torch.cat([self._partners.flatten(), torch.ones_like(in_biases[0]).flatten()])
        worst = int((derivatives[depth] / (partners + _SHORTEST_PARTNER)).argmax())
        along = self._along(depth, {states.state: self.lengths, weights.derivative: derivatives[:, worst]})
        return {**along, weights.partner: float(partners[worst])}

    def propagation(self, depth: int) -> Measured:
        """For (114): the derivative in the first layer's bias b0, `depth` layers after that one."""
        _, in_biases = self._derivatives
        return self._along(depth, {weights.carried: in_biases[:, 0, 0]}, skip=1)

    def layer(self, index: int) -> Measured:
        """For the steps about one layer, counted from 0."""
        in_factors, _ = self._derivatives
        own = in_factors[index + 1, index].flatten()
        partners = self._partners[index].flatten()
        worst = int((own / (partners + _SHORTEST_PARTNER)).argmax())
        values = {
            layer.weights: self.total[index].sum(),
            layer.fixed: self.fixed[index],
            layer.learned: self.learned[index],
            layer.biases: self.biases[index],
            layer.layer_penalty: self.shares[index],
            states.before: self.lengths[index],
            states.after: self.lengths[index + 1],
            weights.own_derivative: own[worst],
            weights.partner: partners[worst],
            inputs.earlier: self._quotients[index],
            inputs.later: self._quotients[index + 1],
            inputs.a: self.total[index, 0::2].sum(),
            inputs.b: self.total[index, 1::2].sum(),
        }
        return {**self.common, **{name: float(value) for name, value in values.items()}}

    @cached_property
    def _quotients(self) -> Tensor:
        return input_quotients(self.net, self.trial.X, self.trial.other)

    @cached_property
    def _derivatives(self) -> tuple[Tensor, Tensor]:
        return weight_derivatives(self.net, self.trial.X)

    @cached_property
    def _partners(self) -> Tensor:
        return self.net.factor_norms().flip(-2)
