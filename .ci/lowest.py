"""Runs a short suite with every dependency at the lowest version that pyproject.toml admits.

The packages go to a temporary folder, which comes first on the path. torch is left as it is installed,
since another version is a download of gigabytes.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = ("onnx", "notebooks", "dask")
INSTALL = (
    "install",
    "--quiet",
    "--ignore-installed",
    "--only-binary=:all:",
    "--no-compile",
    "--no-warn-conflicts",
    "--no-warn-script-location",
)
# Between them, these use every dependency. The whole is to take about two minutes.
SUITE = (
    "tests/test_dependencies.py",
    "tests/lemmacheck/test_cli.py::test_every_command_has_help",
    "tests/lemmacheck/test_figures.py",
    "tests/lemmacheck/test_lifeline.py",
    "tests/lemmacheck/test_pytest_plugin.py",
    "tests/lemmacheck/commands/test_workers.py",
    "tests/lemmacheck/commands/test_experiment.py::test_a_study_writes_its_report_and_repeats_no_run",
    "tests/lemmacheck/commands/test_check.py",
    "tests/numerics/images",
    "tests/numerics/probing",
)


def lowest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra in EXTRAS:
        requirements += project["optional-dependencies"][extra]
    if unbounded := [requirement for requirement in requirements if ">=" not in requirement]:
        sys.exit(f"give these a lower bound in pyproject.toml: {', '.join(unbounded)}")
    return [
        requirement.replace(">=", "==")
        for requirement in requirements
        if not requirement.startswith("torch>")
    ]


def main() -> int:
    pins = lowest_versions()
    print("The lowest admitted versions:", *pins, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", *INSTALL, "--prefix", folder, *pins], check=True)
        site = sysconfig.get_path("purelib", vars={"base": folder})
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([site, str(ROOT)])}
        tests = [sys.executable, "-m", "pytest", "-n", "2", *SUITE, *sys.argv[1:]]
        return subprocess.run(tests, cwd=ROOT, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
