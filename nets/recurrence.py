"""The recurrence (15) with the weights kept factored, in operations that all torch transforms know."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nets.fixed import Part, add_product
from nets.operators import Product


@dataclass(frozen=True)
class Structure:
    """What is not learned by the factors and biases: see `FixedParts` and `ORNN`."""

    table: Sequence[Sequence[Sequence[Part]]]
    dense: Tensor
    sharing: Sequence[int]
    leak: Tensor | float


def check_activation(leak: float, truncation: float | None) -> None:
    if not 0 <= leak <= 1:
        raise ValueError(f"leak must lie in [0, 1], got {leak}")
    if truncation is not None and not truncation > 0:
        raise ValueError(f"truncation must be positive or None, got {truncation}")


def rectify(z: Tensor, leak: Tensor | float) -> Tensor:
    """The activation (11): max(z, leak·z)."""
    if isinstance(leak, Tensor):
        return torch.where(z > 0, z, leak * z)
    return torch.nn.functional.leaky_relu(z, leak) if leak else z.relu()


def by_layer(sets: Tensor, sharing: Sequence[int]) -> Tensor:
    """`sets[list(sharing)]`, without the copy of an index to the device, which a CUDA graph cannot hold."""
    if list(sharing) == list(range(sets.shape[0])):
        return sets
    rows = sets.unbind()
    return torch.stack([rows[index] for index in sharing])


def arrange(factors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Factors (..., 4, 2, rank, n) regrouped, so that two matrices share each product.

    Returns the right vectors of A0 and A1, and of B0 and B1, each (..., 2·rank, n); and the left vectors of
    A0 and B0 stacked on those of A1 and B1, (..., 2, 2·rank, n).
    """
    left, right = factors.unflatten(-4, (2, 2)).unbind(-3)
    right_A, right_B = right.unbind(-3)
    return right_A.flatten(-3, -2), right_B.flatten(-3, -2), left.flatten(-3, -2)


def unroll(
    multiply: Product, h0: Tensor, factors: Tensor, biases: Tensor, structure: Structure
) -> list[Tensor]:
    """h_0, ..., h_L, each (*batch, n). X h is computed once per state, and only where a layer reads it."""
    _, level, _, _, rank, _ = factors.shape
    # Unbinding once keeps the backward pass from filling a whole gradient for every slice.
    right_A, right_B, left = (part.flatten(0, -3).unbind() for part in arrange(factors))
    offsets = biases.flatten(0, 1).unbind()
    states = [h0]
    products: dict[int, Tensor] = {}
    for layer, (shared, lags) in enumerate(zip(structure.sharing, structure.table, strict=True)):
        sums = [offsets[2 * shared], offsets[2 * shared + 1]]
        for lag, (A0, B0, A1, B1) in enumerate(lags[: layer + 1]):
            h = states[layer - lag]
            if layer - lag not in products and (rank or B0[0] or B1[0]):
                products[layer - lag] = multiply(h)
            Xh = products.get(layer - lag, h)
            for i, part, vector in ((0, A0, h), (0, B0, Xh), (1, A1, h), (1, B1, Xh)):
                sums[i] = add_product(sums[i], part, vector, structure.dense)
            if rank:
                at = shared * level + lag
                from_A = (h @ right_A[at].mT).chunk(2, -1)
                from_B = (Xh @ right_B[at].mT).chunk(2, -1)
                for i in (0, 1):
                    sums[i] = sums[i] + torch.cat([from_A[i], from_B[i]], -1) @ left[2 * at + i]
        states.append((sums[0] + rectify(sums[1], structure.leak)).expand(h0.shape))
    return states


def differentiable_gradients(output: Tensor, weights: Sequence[Tensor], outer: Tensor) -> list[Tensor | None]:
    """What a faster route answers to `create_graph=True`, once `unroll` has computed `output` again."""
    wanted = [each for each in weights if each.requires_grad]
    found = iter(torch.autograd.grad(output, wanted, outer, create_graph=True, allow_unused=True))
    return [next(found) if each.requires_grad else None for each in weights]
