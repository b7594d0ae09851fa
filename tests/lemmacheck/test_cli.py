import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from lemmacheck.cli import app


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_every_command_has_help(command):
    result = CliRunner().invoke(app, [command, "--help"])
    assert result.exit_code == 0 and "Usage" in result.output


@pytest.mark.parametrize(("encoding", "shown"), [("cp1252", r"\u03b5 \u2264 é"), ("utf-8", "ε ≤ é")])
def test_output_is_printed_under_any_code_page(tmp_path, encoding, shown):
    draft = "import sympy, theory\nc = theory.Claim('ε ≤ é', sympy.Symbol('θ') ** 2 + 1 >= 0)"
    (tmp_path / "draft.py").write_text(draft, encoding="utf-8")
    command = [sys.executable, "-c", "from lemmacheck.cli import app; app()", "verify", "draft.py"]
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment)
    assert f"proved  {shown}" in printed.decode(encoding)
    assert "ε ≤ é" in (tmp_path / "reports" / "README.md").read_text(encoding="utf-8")


def test_certify_prints_its_bounds_when_the_disk_is_full_and_keeps_the_users_page(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    np.savez(tmp_path / "chain.npz", W0=[[3.0, 4.0]], b0=[0.0], W1=[[1.0]], b1=[0.0])
    command = ["certify", str(tmp_path / "chain.npz"), "--seconds", "0", "--out", str(tmp_path)]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        result = CliRunner().invoke(app, command)
    assert result.exit_code == 2 and "<= Lipschitz constant <= 5" in result.output
    assert CliRunner().invoke(app, command).exit_code == 0
    assert str(tmp_path / "certificate.npz") in (tmp_path / "README.md").read_text(encoding="utf-8")
    (tmp_path / "README.md").write_text("mine")
    assert CliRunner().invoke(app, command).exit_code == 2
    assert (tmp_path / "README.md").read_text() == "mine"
