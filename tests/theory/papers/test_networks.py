"""The symbolic networks that the proofs are about compute what the modules of `nets` do."""

import functools
import itertools

import hypothesis
import pytest
import sympy
import torch
from hypothesis import strategies as st
from torch.nn.functional import pad

from numerics import strategies
from theory.layers import Activated, Labelled
from theory.norms import norm
from theory.notions import for_every
from theory.papers.ornn import network as ornn
from theory.papers.ornn.claims.hidden_states import h
from theory.papers.ornn.claims.weight_lipschitz import rates
from theory.papers.ornn.symbols import L, m, n
from theory.papers.regressors import network as regressors

FEW = hypothesis.settings(max_examples=12)


class Run:
    """Carries out defining equations. `known` holds values by name, or by name and subscripts."""

    def __init__(self, known, activation=None):
        self.known = known
        self.activation = activation

    def define(self, *formulas, **at):
        for formula in formulas:
            if isinstance(formula, for_every):
                for inner in self._within(formula.limits, at):
                    self.define(formula.args[0], **inner)
            else:
                self.known[self._key(formula.lhs, at)] = self.value(formula.rhs, **at)

    def value(self, part, **at):
        if isinstance(part, Labelled | sympy.Indexed):
            return self.known[self._key(part, at)]
        if isinstance(part, sympy.Symbol | sympy.MatrixSymbol):
            return at[part.name] if part.name in at else self.known[part.name]
        if isinstance(part, sympy.ZeroMatrix):
            return torch.zeros(*map(self.value, part.shape), dtype=torch.float64)
        if isinstance(part, sympy.Sum):
            return sum(self.value(part.function, **inner) for inner in self._within(part.limits, at))
        if isinstance(part, Activated):
            inner = self.value(part.args[1], **at)
            if len(part.args) == 2:
                return self.activation(inner)
            return self.value(part.args[2].expr, **at, t=inner)
        if part.is_Number:
            return int(part) if part.is_Integer else float(part)
        values = [self.value(argument, **at) for argument in part.args]
        if isinstance(part, norm):
            return torch.linalg.matrix_norm(*values, 2)
        if isinstance(part, sympy.Transpose):
            return values[0].T
        if isinstance(part, sympy.Max | sympy.Min):
            values = [torch.as_tensor(value, dtype=torch.float64) for value in values]
        return functools.reduce(JOINS[type(part)], values)

    def _key(self, part, at):
        label = getattr(part, "label", part)
        return label.base.name, *(self.value(index, **at) for index in label.indices)

    def _within(self, limits, at):
        ranges = [range(self.value(first), self.value(last) + 1) for _, first, last in limits]
        names = [index.name for index, _, _ in limits]
        return (at | dict(zip(names, values, strict=True)) for values in itertools.product(*ranges))


JOINS = {
    sympy.Add: lambda a, b: a + b,
    sympy.MatAdd: torch.add,
    sympy.Mul: lambda a, b: a * b,
    sympy.MatMul: torch.matmul,
    sympy.Max: torch.maximum,
    sympy.Min: torch.minimum,
}


def vectors(names, factors, biases):
    """The factor vectors and the biases under the symbolic names. Pairs beyond the rank are zero."""
    left, right, bias = names
    depth, _, width = biases.shape
    padded = pad(factors[:, 0], (0, 0, 0, width - factors.shape[-2]))
    known = {}
    for layer in range(depth):
        known |= {(bias, layer + 1, place): biases[layer, place, :, None] for place in (0, 1)}
        for matrix, pair in itertools.product(range(4), range(width)):
            known[left, layer + 1, matrix + 1, pair + 1] = padded[layer, matrix, 0, pair, :, None]
            known[right, layer + 1, matrix + 1, pair + 1] = padded[layer, matrix, 1, pair, :, None]
    return known


def symbolic(net, X):
    known = {n.name: net.n, L.name: net.depth, m.name: 0.3, "X": X, "h_0": net.h0[:, None]}
    for layer, fixed in enumerate(net.fixed.matrices()[:, 0], start=1):
        known |= {("F", layer, place): matrix for place, matrix in enumerate(fixed, start=1)}
        known["eta", layer] = net.leak
    run = Run(known | vectors("uvb", net.factors.detach(), net.biases.detach()))
    run.define(*ornn.WEIGHTS.values(), *h.definition.values())
    return run


TRIALS = strategies.trials(strategies.ornns(n=(2, 3), depth=(1, 3)))


@FEW
@hypothesis.given(TRIALS)
def test_the_symbolic_ornn_is_the_module(trial):
    net = trial.net.requires_grad_(False)
    run = symbolic(net, trial.X)
    torch.testing.assert_close(run.value(h[L])[:, 0], net(trial.X))
    assert float(run.value(ornn.regulariser)) == pytest.approx(float(net.penalty()))
    sizes = [run.value(ornn.fixed_norms(at) + ornn.bias_norms(at)) for at in range(1, net.depth + 1)]
    assert float(max(1, *sizes)) == pytest.approx(float(net.c0()))
    net.truncation = run.known[m.name]
    torch.testing.assert_close(run.value(ornn.truncate(h[L]))[:, 0], net(trial.X))


@FEW
@hypothesis.given(TRIALS, st.integers(0, 99))
def test_the_symbolic_derivative_is_that_of_autograd(trial, seed):
    net = trial.net
    generator = torch.Generator().manual_seed(seed)
    parameters = (net.factors, net.biases)
    direction = [torch.randn(each.shape, generator=generator, dtype=each.dtype) for each in parameters]
    with torch.no_grad():  # away from the kinks of the activation
        net.biases += direction[1] / 7
    run = symbolic(net, trial.X)
    run.known |= vectors(("du", "dv", "db"), *direction)
    (inner,) = h.step.atoms(Activated)
    for layer in range(1, net.depth + 1):
        is_active = run.value(inner.args[1], l=layer)[:, 0] > 0
        run.known["D", layer] = torch.diag(net.leak + (1 - net.leak) * is_active.double())
    run.define(*ornn.DIRECTION.values(), *rates.definition.values())
    weights = torch.randn(net.n, generator=generator, dtype=torch.float64)
    gradients = torch.autograd.grad(net.requires_grad_()(trial.X) @ weights, parameters)
    expected = sum((gradient * rate).sum() for gradient, rate in zip(gradients, direction, strict=True))
    torch.testing.assert_close(run.value(rates[L])[:, 0] @ weights, expected)


@FEW
@hypothesis.given(strategies.mlps(), st.integers(0, 99))
def test_the_symbolic_regressor_is_the_module_padded_with_zeros(net, seed):
    width = max(net.widths)
    y = torch.randn(net.widths[0], generator=torch.Generator().manual_seed(seed), dtype=torch.float64)

    def padded(matrix, columns):
        return pad(matrix.detach(), (0, columns - matrix.shape[1], 0, width - matrix.shape[0]))

    known = {"n": width, "d": len(net.linears), "y_1": padded(y[:, None], 1)}
    for layer, linear in enumerate(net.linears, start=1):
        known["W", layer] = padded(linear.weight.T, width)
        known["b", layer] = padded(linear.bias[:, None], 1)
    run = Run(known, activation=net.layers[1] if len(net.linears) > 1 else None)
    run.define(*regressors.FIXED.states[0].definition.values())
    output = net(y[None]).detach().T
    torch.testing.assert_close(run.value(regressors.FIXED.outputs[0]), padded(output, 1))
