"""Every way to compute an ORNN gives the values and gradients of the plain transcription."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("route", ["general", "fused"])
@settings(max_examples=50)
@given(data=st.data())
def test_torchs_own_operations(assert_route_is_plain, route, device, data):
    assert_route_is_plain(data, route, widths=(1, 2, 7, 24), batches=(3,), device=device)


@pytest.mark.parametrize("widths", [(1, 2, 7, 16, 32), (33, 48, 70)], ids=["samples in lanes", "one by one"])
@settings(max_examples=60)
@given(data=st.data())
def test_the_kernel_for_the_cpu(assert_route_is_plain, widths, data):
    pytest.importorskip("numba")
    assert_route_is_plain(data, "numba", widths=widths, batches=(1, 3, 16, 17, 35))
