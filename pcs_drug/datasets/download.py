"""Download public data from addresses that never change, with checksums and a cache."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_dir
from tqdm import tqdm

from pcs_drug.errors import InputError, PcsError
from pcs_drug.io.source import FilePath
from pcs_drug.wording import some

_GITHUB = "https://raw.githubusercontent.com"
_STADRIP = f"{_GITHUB}/Yu-Group/staDRIP/6d7fa531b193f17946856ffb7f400a921f2605dc/xvae/processed_data_for_xvae"
_DEEP_ONCO_AI = f"{_GITHUB}/sysbiolux/DeepOncoAI/17126f026ce5b2e5da5a755e39c58713c77bde14/data"
_DEEP_CDR = f"{_GITHUB}/kimmo1019/DeepCDR/4dc5a901d580511335b9a54ffce9fb188f9f068d/data/CCLE"
_FIGSHARE = "https://ndownloader.figshare.com/files"
_STALLED_SECONDS = 30


class Remote(NamedTuple):
    """Where a file is published, and its checksum as ``algorithm:digest``."""

    url: str
    checksum: str


def _on_github(folder: str, sha256: dict[str, str]) -> dict[str, Remote]:
    return {file: Remote(f"{folder}/{file}", f"sha256:{digest}") for file, digest in sha256.items()}


def _on_figshare(number: int, md5: str) -> Remote:
    return Remote(f"{_FIGSHARE}/{number}", f"md5:{md5}")


#: By dataset and file name.
FILES = {
    "stadrip": _on_github(
        _STADRIP,
        {
            "drug_resp.csv": "22e0e1f2aa956a248ed391c92a29fc4ee4cbd51574a11118f1b5bd33b133410f",
            "drug_resp_test.csv": "b83f70c3aa2f86c450748370edc761732eb9e017d6ae862b258e4ffecbacfe24",
            "drug_resp_valid.csv": "fa5c0fd8d8b3868f8564e5e0dc1a1e50c4da5620878910f9f663dee30a29ba20",
            "protein.csv": "4623d1ae23e4439d249d3bc274f4c125ab3e83376f1734c37469433b975a986b",
            "protein_test.csv": "414a458a6668d99534e91e6f9e9b67c924e66b72caeb5e501afa1a8d4f47a674",
            "protein_valid.csv": "ab73de705edead055556f0d69d8196641de4385c7b6368b423984bb8c9728a02",
        },
    ),
    "ccle": _on_github(
        _DEEP_ONCO_AI,
        {
            "CCLE_NP24.2009_Drug_data_2015.02.24.csv": (
                "501459d34153063dbcdfbcd51fe774d50b086ae3be7a00e524affcb98fe8fc1a"
            ),
            "CCLE_RPPA_20181003.csv": "a7654d87ea0d549d6345b9ccdea21a8bc193080b9fc778348b4f9f034cae9f49",
            "CCLE_RPPA_Ab_info_20181226.csv": "93c67bf92283516f84cd0529308de80968a95a8bfcdccba467c7577391485073",
        },
    )
    | _on_github(
        _DEEP_CDR,
        {"Cell_lines_annotations_20181226.txt": "77648d1cada2f325ba2c049a5fb5408434f73b963c8e1148fb82ba2653e469e1"},
    ),
    "depmap": {
        "Model.csv": _on_figshare(51065297, "675210d17675f3517b0ce39a3c274f16"),
        "OmicsExpressionProteinCodingGenesTPMLogp1.csv": _on_figshare(51065489, "71794802b750ce77c422dad0720a40af"),
        "OmicsSomaticMutationsMatrixHotspot.csv": _on_figshare(51065750, "a5aeb1deef897ead3c955c372148d840"),
        "OmicsSomaticMutationsMatrixDamaging.csv": _on_figshare(51065747, "cb20fdbe1cf3b9b0d8ed4f53e1f399b6"),
        "secondary-screen-dose-response-curve-parameters.csv": _on_figshare(
            20237739, "e629b9d505ad3d6bf65fde96f1c54bee"
        ),
        "CRISPRGeneEffect.csv": _on_figshare(51064667, "6edf7ade09b9b34199210b559d4745d3"),
    },
}


class DownloadError(PcsError):
    """A file could not be downloaded, or is not the file that was expected."""


class _Progress(tqdm):
    def reset(self, total: float | None = None) -> None:
        """Keep the clock running: pooch resets a bar only to fill it exactly, which would show an absurd speed."""
        self.n = 0


def cache_folder(name: str, cache: FilePath | None = None) -> Path:
    """Return the folder in which a dataset's files are kept."""
    root = cache or os.environ.get("PCS_DRUG_CACHE") or user_cache_dir("pcs_drug")
    return Path(root).expanduser() / name


def fetch(
    name: str, *, files: Iterable[str] | None = None, cache: FilePath | None = None, mirror: str | None = None
) -> dict[str, Path]:
    """Download a dataset's files, unless the cache holds them intact.

    Parameters
    ----------
    name
        ``"depmap"`` for DepMap's omics, sample table and gene effects, and PRISM's secondary screen (1.4 GB);
        ``"stadrip"`` for the paper's split of the proteins and responses; or ``"ccle"`` for CCLE's original drug,
        protein, antibody and sample files.
    files
        The names of the files to fetch. By default, all.
    cache
        Files are kept in ``<cache>/<name>/``. By default ``PCS_DRUG_CACHE``, or else the user's cache folder.
    mirror
        An address that serves ``<mirror>/<name>/<file>``. By default ``PCS_DRUG_MIRROR``, or else the publisher's.

    Returns
    -------
    dict
        The path of each file, by its name.

    Raises
    ------
    DownloadError
        If a download fails or has the wrong checksum. No part of that file is kept.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.datasets.fetch("stadrip")["protein.csv"].name  # doctest: +SKIP
    'protein.csv'
    """
    if name not in FILES:
        raise InputError(f"There is no dataset {name!r} to fetch. Choose from {some(FILES)}.")
    wanted = list(FILES[name] if files is None else files)
    unknown = [file for file in wanted if file not in FILES[name]]
    if unknown:
        raise InputError(f"{name!r} has no file {some(unknown)}. Its files are {some(FILES[name], 10)}.")
    folder = cache_folder(name, cache)
    mirror = mirror or os.environ.get("PCS_DRUG_MIRROR")
    for file in wanted:
        remote = FILES[name][file]
        if mirror:
            remote = remote._replace(url=f"{mirror.rstrip('/')}/{name}/{file}")
        _retrieve(remote, folder / file)
    return {file: folder / file for file in wanted}


def _retrieve(remote: Remote, path: Path) -> None:
    import pooch  # it loads requests, which nothing else needs

    def download(url: str, target: str, _: object) -> None:
        seconds = 0.3 if sys.stderr.isatty() or "ipykernel" in sys.modules else 15  # a log needs few lines
        with _Progress(total=1, desc=path.name, unit="B", unit_scale=True, delay=1, mininterval=seconds) as bar:
            # Without a timeout, pooch 1.8 would wait for ever.
            pooch.HTTPDownloader(progressbar=bar, chunk_size=2**18, timeout=_STALLED_SECONDS)(url, target, None)

    try:
        pooch.retrieve(remote.url, remote.checksum, path.name, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        raise DownloadError(
            f"Could not fetch {path.name} from {remote.url}. Try again: finished files are kept. If this computer is "
            f"offline, download it on another and save it as {path}, or name a folder that has the files (folder=, or "
            "--data-folder). PCS_DRUG_MIRROR names another server, and PCS_DRUG_CACHE another cache.\n"
            f"The cause: {error}"
        ) from error
