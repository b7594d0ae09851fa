"""The forward and the backward pass in Triton: one program takes one sample through all layers.

N and R are n and the rank, rounded up to powers of two. With ON_CHIP, X is loaded into registers once.
Otherwise it is read in tiles of TILE columns, as stored fixed parts always are. A tiled product reads its
vector back from the tape, after a barrier, since other threads of the program wrote parts of it.

No program is specialised on the depth, so the check on first use runs the very code that the user gets.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from nets import fixed

IDENTITY = tl.constexpr(fixed.IDENTITY)


@triton.jit
def _load_matrix(
    M: tensor, down: tensor, right: tensor, rows: tensor, n: tensor, ROWS: constexpr, N: constexpr
) -> tensor:
    """(rows, n) entries, padded with zeros."""
    i = tl.arange(0, ROWS)[:, None]
    j = tl.arange(0, N)[None, :]
    return tl.load(M + i * down + j * right, mask=(i < rows) & (j < n), other=0.0)


@triton.jit
def _tiled_product(
    M: tensor, down: tensor, right: tensor, v: tensor, n: tensor, N: constexpr, TILE: constexpr
) -> tensor:
    """M v for a stored v, where M[i, j] lies at i·down + j·right."""
    i = tl.arange(0, N)[:, None]
    total = tl.zeros((N,), v.dtype.element_ty)
    for first in range(0, n, TILE):
        j = first + tl.arange(0, TILE)[None, :]
        tile = tl.load(M + i * down + j * right, mask=(i < n) & (j < n), other=0.0)
        total += tl.sum(tile * tl.load(v + j, mask=j < n, other=0.0), axis=1)
    return total


@triton.jit
def _apply_weight(
    factors: tensor,
    scales: tensor,
    indices: tensor,
    dense: tensor,
    matrix: tensor,
    v: tensor,
    stored_v: tensor,
    terms: tensor,
    n: tensor,
    rank: tensor,
    TRANSPOSED: constexpr,
    N: constexpr,
    R: constexpr,
    TILE: constexpr,
) -> tensor:
    """W v or Wᵀ v for the matrix with this index among all layers'. Its coefficients go to `terms`."""
    left = factors + 2 * matrix * rank * n
    right = left + rank * n
    reading = _load_matrix(left if TRANSPOSED else right, n, 1, rank, n, R, N)
    writing = _load_matrix(right if TRANSPOSED else left, n, 1, rank, n, R, N)
    coefficients = tl.sum(reading * v[None, :], axis=1)
    tl.store(terms + tl.arange(0, R), coefficients, mask=tl.arange(0, R) < rank)

    index = tl.load(indices + matrix)
    fixed_product = v
    if index != IDENTITY:
        M = dense + index * n * n
        if TRANSPOSED:
            fixed_product = _tiled_product(M, 1, n, stored_v, n, N, TILE)
        else:
            fixed_product = _tiled_product(M, n, 1, stored_v, n, N, TILE)
    return tl.sum(writing * coefficients[:, None], axis=0) + tl.load(scales + matrix) * fixed_product


@triton.jit(do_not_specialize=["depth", "records"])
def forward(
    output: tensor,
    h0: tensor,
    biases: tensor,
    tape: tensor,
    entries: tensor,
    factors: tensor,
    leak: tensor,
    scales: tensor,
    indices: tensor,
    dense: tensor,
    depth: tensor,
    n: tensor,
    rank: tensor,
    stride: tensor,
    down: tensor,
    records: tensor,
    length: tensor,
    width: tensor,
    ON_CHIP: constexpr,
    N: constexpr,
    R: constexpr,
    TILE: constexpr,
) -> None:
    """Fill the sample's records, each of `length` numbers. A tape of two records is used in turns."""
    sample = tl.program_id(0).to(tl.int64)
    own = tape + sample * records * length
    X = entries + sample * stride
    if ON_CHIP:
        held = _load_matrix(X, down, 1, n, n, N, N)
    j = tl.arange(0, N)
    inside = j < n
    slope = tl.load(leak)
    h = tl.load(h0 + j, mask=inside, other=0.0)
    for layer in range(depth):
        record = own + layer % records * length
        tl.store(record + j, h, mask=inside)
        if ON_CHIP:
            Xh = tl.sum(held * h[None, :], axis=1)
        else:
            tl.debug_barrier()
            Xh = _tiled_product(X, down, 1, record, n, N, TILE)
        tl.store(record + width + j, Xh, mask=inside)
        tl.debug_barrier()

        outer = tl.load(biases + 2 * layer * n + j, mask=inside, other=0.0)
        inner = tl.load(biases + (2 * layer + 1) * n + j, mask=inside, other=0.0)
        for matrix in tl.static_range(4):
            product = _apply_weight(
                factors,
                scales,
                indices,
                dense,
                matrix=4 * layer + matrix,
                v=Xh if matrix % 2 else h,
                stored_v=record + matrix % 2 * width,
                terms=record + 3 * width + matrix * rank,
                n=n,
                rank=rank,
                TRANSPOSED=False,
                N=N,
                R=R,
                TILE=TILE,
            )
            if matrix // 2:
                inner += product
            else:
                outer += product
        tl.store(record + 2 * width + j, inner, mask=inside)
        h = outer + tl.where(inner > 0, inner, slope * inner)
    tl.store(output + sample * n + j, h, mask=inside)


@triton.jit(do_not_specialize=["depth", "records"])
def backward(
    adjoint: tensor,
    gradient: tensor,
    tape: tensor,
    entries: tensor,
    factors: tensor,
    leak: tensor,
    scales: tensor,
    indices: tensor,
    dense: tensor,
    depth: tensor,
    n: tensor,
    rank: tensor,
    stride: tensor,
    down: tensor,
    records: tensor,
    length: tensor,
    width: tensor,
    ON_CHIP: constexpr,
    N: constexpr,
    R: constexpr,
    TILE: constexpr,
) -> None:
    """Fill the sample's records of `adjoint`, from the gradient at the output. `to_v` is that at v.

    The coefficients' gradients go A0, A1, B0, B1, so that those which meet the same vector lie together.
    """
    sample = tl.program_id(0).to(tl.int64)
    X = entries + sample * stride
    if ON_CHIP:
        transposed = _load_matrix(X, 1, down, n, n, N, N)
    j = tl.arange(0, N)
    inside = j < n
    slope = tl.load(leak)
    to_outer = tl.load(gradient + sample * n + j, mask=inside, other=0.0)
    for turn in range(depth):
        layer = depth - 1 - turn
        offset = (sample * records + layer) * length
        record = adjoint + offset
        inner = tl.load(tape + offset + 2 * width + j, mask=inside, other=0.0)
        to_inner = tl.where(inner > 0, to_outer, slope * to_outer)
        tl.store(record + length + j, to_outer, mask=inside)
        tl.store(record + 2 * width + j, to_inner, mask=inside)
        tl.debug_barrier()

        to_h = tl.zeros_like(to_outer)
        to_Xh = tl.zeros_like(to_outer)
        for matrix in tl.static_range(4):
            product = _apply_weight(
                factors,
                scales,
                indices,
                dense,
                matrix=4 * layer + matrix,
                v=to_inner if matrix // 2 else to_outer,
                stored_v=record + 2 * width if matrix // 2 else record + length,
                terms=record + 3 * width + (matrix % 2 * 2 + matrix // 2) * rank,
                n=n,
                rank=rank,
                TRANSPOSED=True,
                N=N,
                R=R,
                TILE=TILE,
            )
            if matrix % 2:
                to_Xh += product
            else:
                to_h += product

        if ON_CHIP:
            to_outer = to_h + tl.sum(transposed * to_Xh[None, :], axis=1)
        else:
            tl.store(record + width + j, to_Xh, mask=inside)
            tl.debug_barrier()
            to_outer = to_h + _tiled_product(X, 1, down, record + width, n, N, TILE)
