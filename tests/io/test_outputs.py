import os
from pathlib import Path

import pandas as pd
import pytest

from pcs_drug import InputError
from pcs_drug.io.outputs import check_targets, protect, write_files


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def visible(folder):
    return {name: content for name, content in contents(folder).items() if ".pcs_drug" not in name}


def write(folder, text, names=("a.csv", "b.csv", "c.csv"), **options):
    write_files({folder / name: text.encode() for name in names}, **options)


def refused(folder, reason, **options):
    before = contents(folder)
    with pytest.raises(InputError, match=reason):
        write(folder, "new", **options)
    assert contents(folder) == before


def test_a_rerun_replaces_our_files_also_after_the_folder_has_moved(tmp_path):
    write(tmp_path / "out", "old")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    write_files({moved / "a.csv": pd.DataFrame({"drug": ["=1"]})})
    assert visible(moved) == {"a.csv": b"drug\r\n'=1\r\n", "b.csv": b"old", "c.csv": b"old"}


def test_the_users_files_are_all_named_before_any_work(tmp_path):
    (tmp_path / "b.csv").write_text("mine")
    (tmp_path / "c.csv").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"b\.csv exists, and pcs_drug did not write it; .*c\.csv exists"):
        check_targets(tmp_path / name for name in ("a.csv", "b.csv", "c.csv"))
    refused(tmp_path, "did not write it")
    refused(tmp_path, "a file is in its place", names=["b.csv/deeper/a.csv"])


def test_an_edited_file_is_the_users(tmp_path):
    write(tmp_path, "old")
    status = (tmp_path / "b.csv").stat()
    (tmp_path / "b.csv").write_text("own")
    os.utime(tmp_path / "b.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    refused(tmp_path, r"b\.csv has changed since")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_our_own_file_is_kept_once_it_is_an_input(tmp_path, link):
    write(tmp_path, "old")
    link(tmp_path / "input", tmp_path / "b.csv")
    protect(tmp_path / "input")
    refused(tmp_path, r"b\.csv is an input")
    write(tmp_path, "new", ["a.csv"], outdated=[tmp_path / "b.csv"])
    assert (tmp_path / "b.csv").read_text() == "old"


def test_outdated_files_go_only_if_they_are_ours(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "c.csv").write_text("edited")
    (tmp_path / "d.csv").write_text("mine")
    write(tmp_path, "new", ["a.csv"], outdated=[tmp_path / f"{name}.csv" for name in "abcde"])
    assert visible(tmp_path) == {"a.csv": b"new", "c.csv": b"edited", "d.csv": b"mine"}


@pytest.mark.parametrize("error", [PermissionError(13, "In use"), KeyboardInterrupt()])
def test_a_failure_at_any_move_leaves_the_old_files_and_never_a_mix(tmp_path, monkeypatch, error):
    write(tmp_path, "old")
    before, replace = contents(tmp_path), Path.replace
    for failing in range(8):
        moves = iter(range(99))

        def move(source, target, failing=failing, moves=moves):
            assert len(set(visible(tmp_path).values())) <= 1
            if next(moves) == failing:
                raise error
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", move)
        with pytest.raises((InputError, KeyboardInterrupt)) as raised:
            write(tmp_path, "new", ["a.csv", "b.csv", "d.csv"], outdated=[tmp_path / "c.csv"])
        assert raised.type is KeyboardInterrupt or "Excel" in str(raised.value)
        assert contents(tmp_path) == before
