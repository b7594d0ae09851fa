"""No file of the user's is lost to a report, and no stale file of ours is left."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from lemmacheck import folders
from lemmacheck.folders import MANIFEST, ReportFolder

RELEASED = Path(__file__).parent.parent / "release" / "reports"
COMMANDS = ("verify", "certify", "experiment")


def write(folder, files, command="verify"):
    with ReportFolder(folder, command).replaced() as stage:
        for name, content in files.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def released(command, tmp_path):
    return Path(shutil.copytree(RELEASED / command, tmp_path / "out"))


def test_stale_files_go_unless_the_user_has_changed_them(tmp_path):
    write(tmp_path, {"README.md": b"1", "claims/a.md": b"a", "claims/b.md": b"b", "figures/a.png": b"a"})
    (tmp_path / "claims/b.md").write_bytes(b"mine")
    (tmp_path / "claims/copy.md").write_bytes(b"a")
    write(tmp_path, {"README.md": b"2"})
    assert contents(tmp_path) == {"README.md": b"2", "claims/b.md": b"mine", "claims/copy.md": b"a"}


@pytest.mark.parametrize("name", ["README.md", "results.json", "claims/a.md", "figures/a.png"])
@pytest.mark.parametrize("reported_before", [False, True])
def test_a_users_file_in_the_way_stops_the_whole_report(tmp_path, name, reported_before):
    report = {"errata.md": b"ours", name: b"ours"}
    if reported_before:
        write(tmp_path, report)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"ours, with a note of mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="would be lost"):
        ReportFolder(tmp_path, "verify").check(report)
    with pytest.raises(ValueError, match="would be lost"):
        write(tmp_path, report | {"errata.md": b"newer"})
    assert contents(tmp_path) == before


def test_a_link_is_the_users_even_if_it_leads_nowhere(tmp_path):
    (tmp_path / "README.md").symlink_to("elsewhere")
    with pytest.raises(ValueError, match="would be lost"):
        write(tmp_path, {"README.md": b"ours"})


def test_a_report_that_git_checked_out_on_windows_is_still_ours(tmp_path):
    write(tmp_path, {"README.md": b"one\ntwo\n"})
    for name in ("README.md", MANIFEST):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"\n", b"\r\n"))
    write(tmp_path, {"README.md": b"new"})
    assert contents(tmp_path) == {"README.md": b"new"}


def test_a_full_disk_leaves_the_last_report_whole(tmp_path):
    write(tmp_path, {"README.md": b"1"})
    with (
        pytest.raises(ValueError, match=r"cannot be written in .*: No space"),
        ReportFolder(tmp_path, "verify").replaced() as stage,
    ):
        (stage / "README.md").write_bytes(b"2")
        raise OSError(28, "No space left on device")
    assert contents(tmp_path) == {"README.md": b"1"}


def test_the_next_run_mends_an_interrupted_one(tmp_path, monkeypatch):
    write(tmp_path, {"README.md": b"1", "a.md": b"1"})
    move = Path.replace

    def interrupted(path, target):
        if target.name == "README.md":
            raise KeyboardInterrupt
        move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        write(tmp_path, {"README.md": b"2", "a.md": b"2", "b.md": b"2"})
    assert contents(tmp_path) == {"README.md": b"1", "a.md": b"2", "b.md": b"2"}
    write(tmp_path, {"README.md": b"3"})
    assert contents(tmp_path) == {"README.md": b"3"}


def test_a_folder_that_cannot_be_written_is_found_before_the_work(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions would not stop root
    with pytest.raises(ValueError, match=r"cannot be written in .*new: Read-only"):
        ReportFolder(tmp_path / "new", "verify").check()


def test_checking_leaves_nothing_behind(tmp_path):
    ReportFolder(tmp_path / "new" / "deep", "verify").check(["claims/a.md"])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("<<<<<<< HEAD", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1, "command": "verify", "files": []}', "is damaged"),
        ('{"format": 2}', "has format 2"),
        ('{"format": 1, "command": "certify", "files": {}}', "a report of lemmacheck certify"),
    ],
)
def test_a_manifest_that_is_not_for_this_run_is_refused(tmp_path, manifest, message):
    (tmp_path / MANIFEST).write_text(manifest)
    with pytest.raises(ValueError, match=message):
        ReportFolder(tmp_path, "verify").check()


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    write(tmp_path / "out", {"a.md": b"same"})
    (outside := tmp_path / "a.md").write_bytes(b"same")
    manifest = json.loads((tmp_path / "out" / MANIFEST).read_text())
    assert manifest["format"] == folders.FORMAT == 1
    manifest["files"] = dict.fromkeys(["../a.md", str(outside)], manifest["files"]["a.md"])
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(manifest))
    write(tmp_path / "out", {"b.md": b"b"})
    assert outside.exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_of_the_first_release_is_replaced_and_backed_up(tmp_path, command):
    out = released(command, tmp_path)
    before = contents(out)
    write(out, {"README.md": b"new"}, command)
    (backup,) = out.glob("earlier-report-*.zip")
    assert contents(out).keys() == {"README.md", backup.name}
    with zipfile.ZipFile(backup) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == before


@pytest.mark.parametrize("command", COMMANDS)
def test_each_file_of_such_a_report_is_the_users_once_it_has_their_text(tmp_path, command):
    out = released(command, tmp_path)
    for name, ours in contents(out).items():
        appended = [ours + b"\nMy note.\n"] if name.endswith(".md") else []
        for mine in (b"My notes.", *appended):
            (out / name).write_bytes(mine)
            with pytest.raises(ValueError, match="would be lost"):
                ReportFolder(out, command).check([name])
        (out / name).write_bytes(ours)


def test_copies_within_such_a_report_are_kept_and_leftovers_go(tmp_path):
    out = released("verify", tmp_path)
    (figure,) = out.rglob("*.png")
    shutil.copy(out / "claims/true.md", out / "claims/keep.md")
    shutil.copy(figure, figure.with_name("talk-1.png"))
    shutil.copy(figure, figure.with_name("true-3.png"))
    write(out, {"README.md": b"new"})
    assert {name for name in contents(out) if "/" in name} == {"claims/keep.md", "claims/figures/talk-1.png"}


@pytest.mark.parametrize(("command", "other"), list(zip(COMMANDS, COMMANDS[1:] + COMMANDS[:1], strict=True)))
def test_such_a_report_of_another_command_is_refused(tmp_path, command, other):
    with pytest.raises(ValueError, match="would be lost"):
        ReportFolder(released(other, tmp_path), command).check()
