import unicodedata
from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from lemmacheck.file_names import FileNames

DEVICES = {
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{number}" for port in ("com", "lpt") for number in range(10)),
}
AWKWARD = st.sampled_from(
    [*sorted(DEVICES), "AUX", ".", " ", "-2", "a", "A", "é", "e\u0301", "K", "/", ":", "¹"]
)


@given(st.lists(st.lists(AWKWARD, max_size=3).map("".join) | st.text()))
@example(["a", "A", "a-2", "aux", "aux.1", "aux-claim", "Com1.x", "nul.", "x" * 300, "x" * 301, "", ".."])
def test_names_are_valid_and_distinct_on_every_file_system(texts):
    names = FileNames("claim")
    files = [f"{names.new(text)}.md" for text in texts]
    assert len({unicodedata.normalize("NFKD", file).casefold() for file in files}) == len(texts)
    for file in files:
        assert file.isascii() and len(file) < 100 and PureWindowsPath(file).name == file
        assert file.partition(".")[0].strip() not in {"", *DEVICES}
        assert not set(file) & set('<>:"|?* ')
