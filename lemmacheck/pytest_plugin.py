"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until it is used."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

from lemmacheck.folders import ReportFolder

_EXAMPLES = {"lemmacheck-ci": 50, "lemmacheck-deep": 5000}
_REPORT_NOTE = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lemmacheck")
    group.addoption("--lemmacheck-report", metavar="DIR", type=Path, help="write the Markdown report there")
    group.addoption("--lemmacheck-effort", choices=("quick", "full"), default="quick", help="default: quick")
    group.addoption("--lemmacheck-seed", metavar="N", type=int, default=0, help="default: 0")


@pytest.hookimpl(tryfirst=True)  # before Hypothesis' own plugin loads the profile
def pytest_configure(config: pytest.Config) -> None:
    if folder := config.getoption("lemmacheck_report"):
        if config.getoption("numprocesses", None):
            raise pytest.UsageError("--lemmacheck-report needs all claims in one process: run it without -n")
        try:
            ReportFolder(folder, "verify").check(["errata.md", "graph.md", "tightness.md"])
        except ValueError as error:
            raise pytest.UsageError(f"--lemmacheck-report: {error}") from error
    if not 0 <= config.getoption("lemmacheck_seed") < 2**31:
        raise pytest.UsageError("--lemmacheck-seed must lie between 0 and 2**31 - 1")
    if config.getoption("hypothesis_profile", None) in _EXAMPLES:
        register_profiles()


def register_profiles() -> None:
    """Hypothesis profiles: `lemmacheck-ci` is short and repeatable; `lemmacheck-deep` is neither."""
    import hypothesis

    for name, examples in _EXAMPLES.items():
        hypothesis.settings.register_profile(
            name,
            max_examples=examples,
            derandomize=name == "lemmacheck-ci",
            deadline=None,
            print_blob=True,
            suppress_health_check=[hypothesis.HealthCheck.too_slow],
        )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A paper is checked only if the command line or `testpaths` names it."""
    if file_path.suffix.lower() == ".tex" and parent.session.isinitpath(file_path):
        return Paper.from_parent(parent, path=file_path)
    return None


class Paper(pytest.Module):
    """A file of LaTeX, as a module with one test for each step that is marked in it."""

    def _getobj(self) -> ModuleType:
        module = ModuleType(self.path.name)
        try:
            vars(module)["test_step"] = import_module("lemmacheck.testing").claim_tests(self.path)
        except (ValueError, OSError) as error:
            raise self.CollectError(str(error)) from None
        return module


CONFIGS: list[pytest.Config] = []
"""The running session's configuration, last; `lemmacheck.testing` reads its options."""


def pytest_sessionstart(session: pytest.Session) -> None:
    CONFIGS.append(session.config)


def pytest_sessionfinish(session: pytest.Session) -> None:
    folder = session.config.getoption("lemmacheck_report")
    if folder is None:
        return
    testing = sys.modules.get("lemmacheck.testing")
    try:
        written = testing is not None and testing.write_report(folder)
        note = str(folder / "README.md") if written else "no claim was checked"
    except ValueError as error:  # the tests' results are still printed
        note = f"error: {error}"
        session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
    session.config.stash[_REPORT_NOTE] = note


# The annotation is text, since this module must load even under a pytest that is too old to have the name.
def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    if _REPORT_NOTE in config.stash:
        terminalreporter.write_line(f"lemmacheck report: {config.stash[_REPORT_NOTE]}")


def pytest_unconfigure(config: pytest.Config) -> None:
    if config in CONFIGS:
        CONFIGS.remove(config)
