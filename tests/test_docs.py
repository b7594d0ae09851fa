"""The Python blocks of the docs run, their links lead somewhere, and the reference names every export."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(blocks(page), start=1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!http|#)([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", ["theory", "nets", "numerics", "lemmacheck.testing"])
def test_the_reference_names_every_export(package):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    module = importlib.import_module(package)
    assert [
        name for name in module.__all__ if f"`{name}`" not in reference or not hasattr(module, name)
    ] == []


@pytest.mark.parametrize(
    "package", ["numerics.strategies", "numerics.measurements", "numerics.probing", "lemmacheck.testing"]
)
def test_every_export_has_an_example_and_documents_its_arguments(package):
    """pytest runs the examples, as doctests."""
    module = importlib.import_module(package)
    for name in module.__all__:
        target = getattr(module, name)
        listed = re.findall(r"^ +\*{0,2}(\w+):", target.__doc__.partition("Args:")[2], re.MULTILINE)
        assert ">>>" in target.__doc__, name
        assert set(inspect.signature(target).parameters) <= set(listed), name
