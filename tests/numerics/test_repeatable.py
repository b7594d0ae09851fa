import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from numerics.repeatable import repeatable, seeded

BACKENDS = torch.backends
CUDNN, MKLDNN = BACKENDS.cudnn, BACKENDS.mkldnn
OPERATIONS = (BACKENDS.cuda.matmul, CUDNN.conv, CUDNN.rnn, MKLDNN.matmul, MKLDNN.conv, MKLDNN.rnn)
CHOICES = {
    "none": lambda: None,
    "new matmul": lambda: setattr(BACKENDS.cuda.matmul, "fp32_precision", "tf32"),
    "new convolution": lambda: setattr(CUDNN.conv, "fp32_precision", "ieee"),
    "new, on the CPU": lambda: setattr(MKLDNN.conv, "fp32_precision", "bf16"),
    "new, for all": lambda: setattr(BACKENDS, "fp32_precision", "tf32"),
    "old matmul": lambda: setattr(BACKENDS.cuda.matmul, "allow_tf32", True),
    "old, for all products": lambda: torch.set_float32_matmul_precision("medium"),
    "old convolution": lambda: setattr(CUDNN, "allow_tf32", False),
    "benchmark": lambda: setattr(CUDNN, "benchmark", True),
}


def switches():
    found = [operation.fp32_precision for operation in OPERATIONS] + [CUDNN.benchmark, CUDNN.deterministic]
    for read in (lambda: CUDNN.allow_tf32, torch.get_float32_matmul_precision):
        try:
            found.append(read())
        except RuntimeError:
            found.append("mixed")
    return found


@pytest.fixture
def default_switches():
    yield
    torch.set_float32_matmul_precision("highest")
    for operation in (BACKENDS, *OPERATIONS):
        operation.fp32_precision = "none"
    CUDNN.allow_tf32 = True
    CUDNN.benchmark = False


@pytest.mark.parametrize("choice", CHOICES)
def test_precision_is_full_inside_and_the_users_outside(choice, default_switches):
    CHOICES[choice]()
    before = switches()
    with repeatable(0):
        assert switches() == ["ieee"] * 6 + [False, True, False, "highest"]
    assert switches() == before


def test_the_generator_and_the_threads_come_back_after_an_error():
    state = torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        with pytest.raises(ZeroDivisionError), repeatable(3), repeatable(4):
            assert torch.get_num_threads() == 1
            assert torch.rand(3).equal(torch.rand(3, generator=torch.Generator().manual_seed(4)))
            raise ZeroDivisionError
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert torch.get_rng_state().equal(state)


def test_a_block_on_the_cpu_reseeds_no_accelerator(monkeypatch):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("CUDA was reseeded"))
    with repeatable(1):
        assert torch.initial_seed() == 1


def test_the_generator_of_a_device_is_seeded_and_put_back(monkeypatch):
    second = torch.device("cuda:1")
    generator = torch.Generator().manual_seed(5)
    generators = {second: generator}
    imitation = SimpleNamespace(
        get_rng_state=lambda device: generators[device].get_state(),
        set_rng_state=lambda state, device: generators[device].set_state(state),
    )
    monkeypatch.setattr(torch, "get_device_module", lambda device: imitation)
    monkeypatch.setattr(torch, "Generator", lambda device: type(generator)())
    with seeded(9, "cuda:1"):
        assert generator.initial_seed() == 9
    assert generator.initial_seed() == 5


def test_torch_is_not_imported_for_a_block_that_does_without():
    program = "import sys, numerics.repeatable as r\nwith r.repeatable(0): sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
