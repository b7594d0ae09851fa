"""Every export documents each of its arguments, and has an example."""

import inspect
import re

import pytest

import nets
from numerics.problems import wave

PACKAGES = (nets, nets.constructions, nets.kernels, nets.regularisers, wave)
EXPORTS = [getattr(package, name) for package in PACKAGES for name in package.__all__]


@pytest.mark.parametrize(
    "export", [each for each in EXPORTS if callable(each)], ids=lambda export: export.__name__
)
def test_arguments_and_an_example(export):
    entries = re.findall(r"^ +([\w, ]+): ", export.__doc__, re.MULTILINE)
    documented = {name for entry in entries for name in entry.split(", ")}
    assert set(inspect.signature(export).parameters) <= documented
    assert ">>>" in export.__doc__
