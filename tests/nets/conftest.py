import copy

import pytest
import torch
from hypothesis import strategies as st

import nets

NAMES = ("A0", "B0", "A1", "B1")


def plain(net, X):
    """(15), term by term."""
    weights = net.matrices()
    A0, B0, A1, B1 = (weights[name].view(net.depth, net.level, net.n, net.n) for name in NAMES)
    states = [net.h0.expand(len(X), -1)[..., None]]
    for l in range(net.depth):
        past = list(enumerate(states[::-1][: net.level]))
        outer = weights["b0"][l, :, None] + sum(A0[l, k] @ h + B0[l, k] @ (X @ h) for k, h in past)
        inner = weights["b1"][l, :, None] + sum(A1[l, k] @ h + B1[l, k] @ (X @ h) for k, h in past)
        states.append(outer + torch.where(inner > 0, inner, net.leak * inner))
    return states[-1][..., 0]


@pytest.fixture(scope="session")
def transcription():
    return plain


@pytest.fixture(scope="session")
def assert_route_is_plain():
    """Draws a network and a batch, and holds a route's values and gradients against the transcription's."""

    def check(data, route, *, widths, batches, device="cpu", ranks=(0, 1, 3, 4, 9)):
        draw = data.draw
        torch.manual_seed(draw(st.integers(0, 999)))
        n = draw(st.sampled_from(widths), label="n")
        depth = draw(st.integers(1, 4), label="depth")
        dtype = draw(st.sampled_from([torch.float64, torch.float32]))
        shapes = {"one matrix": (n, n), "a matrix for each layer": (depth, n, n)}
        fixed = {}
        for name in ("A0", "A1") if route == "fused" else NAMES:
            part = draw(st.sampled_from([0, 1, -0.5, *shapes]), label=name)
            fixed[name] = torch.randn(shapes[part]) / n**0.5 if part in shapes else part
        net = nets.ORNN(
            n,
            depth,
            draw(st.sampled_from(ranks[1:] if route == "fused" else ranks), label="rank"),
            level=draw(st.integers(1, 3)) if route == "general" else 1,
            fixed=fixed,
            leak=draw(st.sampled_from([0.0, 0.3, 1.0])),
            learn_leak=route != "fused" and draw(st.booleans()),
            shared=draw(st.sampled_from([False, True, [layer % 2 for layer in range(depth)]])),
            dtype=dtype,
            device=device,
        )
        batch = draw(st.sampled_from(batches), label="batch")
        entries = torch.randn(batch, n, n, dtype=dtype, device=device) / n**0.5
        kind = draw(st.sampled_from(["dense", "Toeplitz", "transposed"]))
        X = {"dense": entries, "Toeplitz": nets.Toeplitz(entries[:, 0]), "transposed": entries.mT}[kind]

        with nets.kernels.using(route if route in ("numba", "triton") else "torch"):
            output = net(X)
            with torch.no_grad():
                assert torch.equal(net(X), output)
        node = {"fused": "Fused", "numba": "Kernel", "triton": "Kernel"}.get(route)
        assert node is None or node in output.grad_fn.name()

        exact = copy.deepcopy(net).double()
        expected = plain(exact, (X.dense() if kind == "Toeplitz" else X).double())
        direction = torch.randn_like(output)
        found = [output, *torch.autograd.grad(output, list(net.parameters()), direction)]
        wanted = [expected, *torch.autograd.grad(expected, list(exact.parameters()), direction.double())]
        for one, other in zip(found, wanted, strict=True):
            tolerance = 1000 * torch.finfo(dtype).eps * (1 + other.abs().max().item())
            torch.testing.assert_close(one.double(), other, rtol=0, atol=tolerance)

    return check
