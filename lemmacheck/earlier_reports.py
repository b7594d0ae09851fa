"""Recognises the files of a report that has no manifest, as release 0.1.0 wrote them, by their content.

A change in the middle of such a page cannot be seen. So these files are backed up before they are replaced.
"""

import glob
import hashlib
import html
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

# Our figures have 110 dots per inch, which is 0x10eb per metre, and lack matplotlib's note of its version.
_FIGURE = rb"\x89PNG.{33}pHYs\0\0\x10\xeb.*"
_BACK = rb"\[All claims\]\(README\.md\)\.\n"
_LINE = rb"[^\n]*"

# For each command: a pattern of paths, and what the whole of such a file matches.
_CONTENTS = {
    "verify": {
        "README.md": rb'# Verification report\n.*that result "rests on a gap"\.\n',
        "results.json": rb'\{\n "format": 1,\n "effort": .*"as_expected":.*\}\n',
        "errata.md": rb"# Errata\n.*" + _BACK + rb"(.*Does the conclusion survive" + _LINE + rb"\n)?",
        "graph.md": rb"# What rests on what\n.*" + _BACK + rb".*(```|rests on another\.)\n",
        "tightness.md": rb"# Tightness\n.*" + _BACK + rb".*(\||was measured in this run\.)\n",
        "claims/*.md": rb"# .*\[All claims\]\(\.\./README\.md\)\.\n.*## Rerun\n\n`" + _LINE + rb"`\n",
        "claims/figures/*-[0-9]*.png": _FIGURE,
        "figures/tightness.png": _FIGURE,
    },
    "experiment": {
        "README.md": rb"# " + _LINE + rb"\n\nWritten by `lemmacheck experiment .*## Record\n.*\|\n",
        "results.json": rb'\{\n "format": 1,\n "experiment": .*"runs":.*\}\n',
        "figures/*.png": _FIGURE,
    },
    "certify": {
        "README.md": rb"# Certificate for .*holds the figures in full\.\n",
        "results.json": rb'\{\n "format": 1,\n "model": .*"lipschitz":.*\}\n',
        "certificate.npz": rb"PK.*record\.npy.*witness\.npy.*",
    },
}


def files(folder: Path, command: str) -> list[str]:
    """The paths within `folder` of the files that `command` wrote."""
    found = [
        path
        for paths, content in _CONTENTS[command].items()
        for path in sorted(folder.glob(paths))
        if _matches(path, content)
    ]
    # A page or a figure under a name that we did not give it is a copy that the user keeps.
    pages = {path: path.read_bytes() for path in found if path.suffix == ".md"}
    pages = {path: page for path, page in pages.items() if path.parent == folder or _is_named_for(path, page)}
    figures = {
        path.parent / figure.decode()
        for path, page in pages.items()
        for figure in re.findall(rb"\]\((figures/[\w.-]+\.png)\)", page)
    }
    # A claim that had more figures in an earlier run has left them behind.
    figures |= {
        figure
        for page in pages
        for figure in page.parent.glob(f"figures/{glob.escape(page.stem)}-*.png")
        if figure.stem.removeprefix(f"{page.stem}-").isdecimal()
    }
    ours = [path for path in found if path in pages or path in figures or path.parent == folder]
    return [path.relative_to(folder).as_posix() for path in ours]


def back_up(folder: Path, names: Iterable[str]) -> None:
    """Keep these files of `folder` in an archive there, which is named for its content."""
    from numerics.files import write_atomically  # pytest loads this module in every project

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(folder / name, name)
    digest = hashlib.sha256(content.getvalue()).hexdigest()
    write_atomically(folder / f"earlier-report-{digest[:12]}.zip", content.getvalue())


def _matches(path: Path, content: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    found = path.read_bytes()
    if path.suffix in (".md", ".json"):
        found = found.replace(b"\r\n", b"\n")
    return re.fullmatch(content, found, re.DOTALL) is not None


def _is_named_for(path: Path, page: bytes) -> bool:
    """Whether a claim's page has the name that comes from the id in its heading."""
    heading = html.unescape(page.partition(b"\n")[0].decode(errors="replace"))
    name = re.sub(r"(_\d+)+$", "", path.stem)
    return name == "claim" or _letters(heading).startswith(_letters(name))


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())
