"""`--scheduler` on a real Dask cluster of processes on loopback."""

import json
import socket
import sys

import pytest
from distributed import LocalCluster
from typer.testing import CliRunner

from lemmacheck.cli import app
from lemmacheck.commands import workers

DRAFT = """
import os, pathlib, random, signal
import sympy, numerics, theory

x, size = sympy.symbols("x size")
claims = [theory.Claim(f"power {k}", x**k >= 0, expect="refuted" if k % 2 else "proved") for k in range(2, 7)]
measured = theory.Claim("measured", size <= 1, quantities={size: "a random number"})

@numerics.study(measured)
def draws(run):
    fuse = pathlib.Path(__file__).with_name("fuse")
    if fuse.exists():
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    yield numerics.Case({size: random.Random(run.seed).random()})
"""


def verify(folder, *options):
    result = CliRunner().invoke(app, ["verify", str(folder / "draft.py"), "--out", str(folder), *options])
    assert result.exit_code == 0, result.output
    return json.loads((folder / "results.json").read_text())


def test_a_cluster_gives_the_serial_results_even_if_a_worker_is_killed(tmp_path):
    (tmp_path / "draft.py").write_text(DRAFT)
    serial = verify(tmp_path)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        assert verify(tmp_path, "--scheduler", cluster.scheduler_address) == serial
        (tmp_path / "fuse").touch()
        assert verify(tmp_path, "--scheduler", cluster.scheduler_address) == serial
    assert not (tmp_path / "fuse").exists()


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(ValueError, match=f"no Dask scheduler answers at {address}"),
            workers.workers(1, address),
        ):
            pass


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r'pip install ".\[dask\]"'), workers.workers(1, "unused"):
        pass
