import hashlib
import socket

import pytest

from pcs_drug import InputError
from pcs_drug.datasets import download, load_ccle, load_stadrip

CONTENT = {"a.csv": b"id,x\nA,1\n" * 500, "b.csv": b"id,y\nB,2\n" * 500}


@pytest.fixture
def mirror(server, monkeypatch):
    server.files = {f"/toy/{name}": body for name, body in CONTENT.items()}
    toy = {
        name: download.Remote(f"{server.url}/origin/{name}", f"sha256:{hashlib.sha256(body).hexdigest()}")
        for name, body in CONTENT.items()
    }
    monkeypatch.setitem(download.FILES, "toy", toy)
    return server


def test_files_are_fetched_once_and_again_if_damaged(mirror, tmp_path):
    paths = download.fetch("toy")
    assert {name: path.read_bytes() for name, path in paths.items()} == CONTENT
    assert paths["a.csv"] == tmp_path / "toy" / "a.csv"
    paths["b.csv"].write_text("edited")
    assert download.fetch("toy")["b.csv"].read_bytes() == CONTENT["b.csv"]
    assert mirror.requests == ["/toy/a.csv", "/toy/b.csv", "/toy/b.csv"]


def test_without_a_mirror_files_come_from_their_origin(mirror, monkeypatch, tmp_path):
    monkeypatch.delenv("PCS_DRUG_MIRROR")
    mirror.files |= {f"/origin/{name}": body for name, body in CONTENT.items()}
    download.fetch("toy")
    download.fetch("toy", cache=tmp_path / "other", mirror=mirror.url)
    assert mirror.requests == ["/origin/a.csv", "/origin/b.csv", "/toy/a.csv", "/toy/b.csv"]


def test_a_cut_connection_keeps_only_finished_files(mirror, tmp_path):
    mirror.cut = ["/toy/b.csv"]
    with pytest.raises(download.DownloadError, match=r"Could not fetch .*b\.csv"):
        download.fetch("toy")
    assert [path.name for path in (tmp_path / "toy").iterdir()] == ["a.csv"]
    mirror.cut = []
    assert download.fetch("toy")["b.csv"].read_bytes() == CONTENT["b.csv"]


@pytest.mark.parametrize(("body", "message"), [(b"other", "SHA256 hash"), (None, "404")])
def test_a_wrong_or_absent_file_is_not_kept(mirror, tmp_path, body, message):
    mirror.files["/toy/a.csv"] = body
    with pytest.raises(download.DownloadError, match=message):
        download.fetch("toy")
    assert not list((tmp_path / "toy").iterdir())


def test_a_stalled_download_ends(mirror, monkeypatch):
    monkeypatch.setattr(download, "_STALLED_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(download.DownloadError, match=r"timeout=0\.1"):
        download.fetch("toy", mirror=f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_an_unknown_name(mirror):
    with pytest.raises(InputError, match="Choose from 'stadrip', 'ccle'"):
        download.fetch("other")


@pytest.mark.parametrize(("name", "load", "n_lines"), [("stadrip", load_stadrip, 370), ("ccle", load_ccle, 461)])
def test_the_real_files_pass_their_checksums_and_load(mirror, real_data, name, load, n_lines):
    mirror.files = {f"/{name}/{file}": (real_data / name / file).read_bytes() for file in download.FILES[name]}
    assert len(load().lines) == n_lines
