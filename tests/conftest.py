import hypothesis
import pytest
import torch
from typer.testing import CliRunner

from lemmacheck.cli import app

hypothesis.settings.register_profile(
    "suite",
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("suite")
torch.set_num_threads(1)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
