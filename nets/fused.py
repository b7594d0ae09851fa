"""A whole basic ORNN as one autograd node of torch's own operations, with its backward pass written out.

It serves networks whose B matrices are wholly learned, where no kernel is installed or a kernel is slower: on
large X, which it reads a few times in all, and on long Toeplitz columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from nets import readers
from nets.fixed import add_product
from nets.operators import stored_operator
from nets.recurrence import Structure, arrange, by_layer, differentiable_gradients, unroll

_TAPED = 4
"""Tensors on the tape for each layer: h, the coefficients outside and inside φ, and φ's value."""


def applies(factors: Tensor, structure: Structure) -> bool:
    """Whether a basic network has learned parts, no fixed B and a fixed slope."""
    rank = factors.shape[-2]
    has_fixed_b = any(B0[0] or B1[0] for ((_, B0, _, B1),) in structure.table)
    return rank > 0 and not has_fixed_b and not isinstance(structure.leak, Tensor)


def last_state(inputs: Tensor, h0: Tensor, factors: Tensor, biases: Tensor, structure: Structure) -> Tensor:
    """h_L, (batch, n), for matrices (batch, n, n) or first columns (batch, n)."""
    factors = by_layer(factors, structure.sharing)
    biases = by_layer(biases, structure.sharing)
    return _Fused.apply(factors, biases, inputs, h0, replace(structure, sharing=range(len(biases))))


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, factors: Tensor, biases: Tensor, inputs: Tensor, h0: Tensor, structure: Structure
    ) -> Tensor:
        right_A, right_B, left = arrange(factors[:, 0])
        left = torch.cat([left, biases.unsqueeze(2)], dim=2)  # a bias is a term with coefficient 1
        reader = readers.choose(inputs, right_B)
        lefts = left.flatten(0, 1).unbind()
        h = h0.expand(len(inputs), -1).contiguous()
        ones = inputs.new_ones(1, len(inputs))
        tape = []
        # Coefficients have the batch as their last axis, which makes the thin products a third faster.
        for layer, (right, ((A0, _, A1, _),)) in enumerate(zip(right_A, structure.table, strict=True)):
            from_A = (right @ h.mT).chunk(2)
            from_B = reader.read(layer, h).chunk(2)
            outer_terms, inner_terms = (torch.cat([from_A[i], from_B[i], ones]) for i in (0, 1))
            inner = add_product(inner_terms.mT @ lefts[2 * layer + 1], A1, h, structure.dense, in_place=True)
            torch.nn.functional.leaky_relu_(inner, float(structure.leak))
            tape += [h, outer_terms, inner_terms, inner]
            # The tape keeps `inner`, and adding a zero A0 would not copy it.
            h = add_product(inner if A0[0] else inner.clone(), A0, h, structure.dense)
            h.addmm_(outer_terms.mT, lefts[2 * layer])
        ctx.save_for_backward(factors, biases, inputs, h0, right_A, right_B, left, *tape)
        ctx.reader = reader
        ctx.structure = structure
        return h

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        (g,) = outer
        if not torch.is_grad_enabled():
            return *_backward(ctx, g), None, None, None
        factors, biases, inputs, h0, *_ = ctx.saved_tensors
        states = unroll(stored_operator(inputs).product(), h0.expand(g.shape), factors, biases, ctx.structure)
        return *differentiable_gradients(states[-1], (factors, biases), g), None, None, None


def _backward(ctx: Any, g: Tensor) -> tuple[Tensor, Tensor]:
    factors, _, inputs, _, right_A, right_B, left, *tape = ctx.saved_tensors
    states = tape[::_TAPED]
    reader = ctx.reader or _replay(inputs, right_B, states)
    ctx.reader = None  # freed with the saved tensors, even if the caller keeps the loss
    structure = ctx.structure
    rank = factors.shape[-2]
    transposed = structure.dense.mT
    lefts = left[:, :, :-1].unbind(1)
    rows = []
    for layer in reversed(range(len(left))):
        h, outer_terms, inner_terms, inner = tape[_TAPED * layer : _TAPED * (layer + 1)]
        g_inner = torch.ops.aten.leaky_relu_backward(g, inner, structure.leak, True)
        to_A0, to_B0 = (lefts[0][layer] @ g.mT).split(rank)
        to_A1, to_B1 = (lefts[1][layer] @ g_inner.mT).split(rank)
        g_A = torch.cat([to_A0, to_A1])
        g_B = torch.cat([to_B0, to_B1])
        rows.append((outer_terms @ g, inner_terms @ g_inner, g_A @ h, g_B))
        if layer:
            ((A0, _, A1, _),) = structure.table[layer]
            earlier = reader.adjoint(layer, g_B).addmm_(g_A.mT, right_A[layer])
            add_product(earlier, A0, g, transposed, in_place=True)
            g = add_product(earlier, A1, g_inner, transposed, in_place=True)
    *g_left, g_right_A, g_readings = zip(*reversed(rows), strict=True)
    g_right_B = reader.gradient(states, g_readings)
    del reader  # at large n, it and the gradients below are most of the memory in use
    return _collect(g_left, g_right_A, g_right_B)


def _collect(
    left: Sequence[Sequence[Tensor]], right_A: Sequence[Tensor], right_B: Tensor
) -> tuple[Tensor, Tensor]:
    """The inverse of `arrange`, and the biases that were appended to the left vectors."""
    depth, terms, n = right_B.shape
    rank = terms // 2
    pair = (depth, 2, rank, n)
    # Axes: layer, outer or inner, A or B, left or right, rank, n.
    factors = right_B.new_empty(depth, 2, 2, 2, rank, n)
    biases = right_B.new_empty(depth, 2, n)
    factors[:, :, 0, 1] = torch.stack(list(right_A)).reshape(pair)
    factors[:, :, 1, 1] = right_B.reshape(pair)
    for i in (0, 1):
        stacked = torch.stack(list(left[i]))
        factors[:, i, :, 0] = stacked[:, :-1].reshape(pair)
        biases[:, i] = stacked[:, -1]
    return factors.reshape(depth, 1, 4, 2, rank, n), biases


def _replay(inputs: Tensor, V: Tensor, states: list[Tensor]) -> readers.Reader:
    """The reader as the forward pass left it, for a second backward pass through a retained graph."""
    reader = readers.choose(inputs, V)
    for layer, h in enumerate(states):
        reader.read(layer, h)
    return reader
