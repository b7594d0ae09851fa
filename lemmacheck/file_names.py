"""Names for pages and figures, made from users' text."""

import re

_LONGEST = 80  # leaves room for the folder within the 260 characters of a path on Windows
# Windows reserves these for devices, whatever follows the first dot.
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")


class FileNames:
    """Gives out names that every file system accepts and tells apart.

    They hold only small ASCII letters, digits, dots and hyphens, so it does not matter whether a system
    ignores case or normalises Unicode.

    >>> names = FileNames("claim")
    >>> [names.new(text) for text in ("Lemma 1", "lemma-1", "aux", "ε")]
    ['lemma-1', 'lemma-1-2', 'aux-claim', 'claim']
    """

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._taken: set[str] = set()

    def new(self, text: str) -> str:
        """A name without a suffix that resembles `text`, and differs from those given out before."""
        stem = re.sub(r"[^a-z0-9.]+", "-", text.lower()).strip(".-")[:_LONGEST] or self._kind
        if device := _DEVICE.match(stem):
            stem = f"{device[0]}-{self._kind}{stem[device.end() :]}"
        name = stem
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._taken.add(name)
        return name
