"""The GPU's kernel, without a GPU: Triton's interpreter runs it, and its compiler builds it.

The interpreter must be chosen before Triton is imported, so its tests run in a process of their own.
"""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import nets

triton = pytest.importorskip("triton", reason="Triton is not installed; `make triton` runs these tests")
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"
runs = pytest.mark.skipif(
    not (INTERPRETED or torch.cuda.is_available()), reason="no GPU; test_in_the_interpreter runs it instead"
)
compiles = pytest.mark.skipif(INTERPRETED, reason="the interpreter replaces the compiler")


@pytest.fixture(scope="module")
def launch():
    from nets.kernels.gpu import launch

    return launch


@compiles
def test_in_the_interpreter():
    command = [sys.executable, "-m", "pytest", "-q", __file__]
    done = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout


@runs
@pytest.mark.parametrize(("widths", "examples"), [((1, 5, 16), 20), ((130,), 6)], ids=["on chip", "tiled"])
def test_values_and_gradients(assert_route_is_plain, widths, examples):
    @settings(max_examples=examples)
    @given(data=st.data())
    def check(data):
        assert_route_is_plain(data, "triton", widths=widths, batches=(2, 1), device=DEVICE, ranks=(3, 0))

    check()


@runs
@pytest.mark.parametrize("program", ["forward", "backward"])
def test_a_wrong_kernel_is_caught_on_first_use(launch, monkeypatch, program):
    right = getattr(launch, program)
    monkeypatch.setattr(launch, "_checked", set())
    monkeypatch.setattr(launch, program, lambda call, *rest: right(call._replace(dense=call.dense.mT), *rest))
    for _ in range(2):
        with nets.kernels.using("triton"), pytest.raises(RuntimeError, match="failed its check"):
            nets.ORNN(3, 1, device=DEVICE)(torch.ones(3, 3, device=DEVICE))


@compiles
@pytest.mark.parametrize("program", ["forward", "backward"])
@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize(
    ("n", "rank", "dtype"), [(1, 1, torch.float32), (128, 4, torch.float32), (100, 3, torch.float64)]
)
def test_it_compiles(launch, program, capability, n, rank, dtype):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    function = getattr(launch.programs, program)
    pointer = {torch.float32: "*fp32", torch.float64: "*fp64"}[dtype]
    pointers = "tape adjoint output gradient entries factors biases h0 leak scales dense".split()  # noqa: SIM905
    constants = launch.block_sizes(n, rank, dtype)
    if n == 1:  # At a launch, Triton turns arguments that equal 1 into constants.
        constants |= {"n": 1, "rank": 1, "stride": 1, "down": 1}
    kinds = dict.fromkeys(pointers, pointer) | {"indices": "*i64"} | dict.fromkeys(constants, "constexpr")
    source = ASTSource(function, {name: kinds.get(name, "i32") for name in function.arg_names}, constants)
    built = triton.compile(source, GPUTarget("cuda", capability, 32), {"num_warps": launch.warps(n, dtype)})
    assert f"sm_{capability}" in built.asm["ptx"] and built.asm["cubin"]
    assert built.metadata.shared <= 64 * 1024  # the least that a block gets on a GPU that Triton supports
