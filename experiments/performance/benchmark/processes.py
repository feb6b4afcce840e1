"""Run one program on one job in a fresh process. As a script, this file is that process.

Inputs and answers are named arrays. For R they are files of doubles: the number of dimensions, the dimensions, and the
values in column order. A program does its timed work and returns a function that collects its answers.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, Any]

OURS = "pcs_drug"
_MODULES = {OURS: "with_pcs", "scikit-learn": "with_sklearn", "adelie": "with_adelie", "vflow": "with_vflow"}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_WARM_UP_COLUMNS = 40


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    answers: Arrays  # empty if the program was stopped


def write_inputs(folder: Path, inputs: Arrays) -> None:
    for name, value in inputs.items():
        array = np.asarray(value)
        np.save(folder / name, array)
        np.concatenate([[array.ndim], array.shape, array.ravel("F")], dtype=float).tofile(folder / f"{name}.bin")


def _read_from_r(path: Path) -> np.ndarray:
    values = np.fromfile(path)
    start = 1 + int(values[0])
    return values[start:].reshape(values[1:start].astype(int), order="F")


def _as_run(answers: Arrays) -> Run:
    return Run(answers.pop("seconds").item(), answers.pop("peak_kb").item() * 1024 / 1e6, answers)


def run_r(kind: str, folder: Path) -> Run:
    out = Path(tempfile.mkdtemp(dir=folder))
    command = ["Rscript", Path(__file__).with_name("with_r.R"), kind, folder, out]
    subprocess.run(command, env=os.environ | _ONE_THREAD, check=True)
    return _as_run({path.stem: _read_from_r(path) for path in out.iterdir()})


def run_python(program: str, kind: str, folder: Path, limit: float = 0.0) -> Run:
    """Stop the program after ``limit`` CPU seconds of timed work, unless that is 0."""
    command = [sys.executable, __file__, _MODULES[program], kind, folder, str(limit)]
    process = subprocess.run(command, env=os.environ | _ONE_THREAD, check=False)
    if process.returncode == -signal.SIGPROF:
        return Run(limit, np.nan, {})
    process.check_returncode()
    with np.load(folder / "answers.npz") as answers:
        return _as_run(dict(answers))


def _warm_up_inputs(inputs: Arrays) -> Arrays:
    """A sliver of the job, enough to load every module and kernel."""
    X, Y = inputs["X"][:, :_WARM_UP_COLUMNS].copy(), inputs["Y"][:, :1]
    return inputs | {"X": X, "Y": Y, "trees": 2, "bootstraps": 1, "sets": np.eye(X.shape[1], dtype=bool)}


def _work(module: str, kind: str, folder: Path, limit: float) -> None:
    program = getattr(import_module(module), kind)
    inputs = {path.stem: np.load(path)[()] for path in folder.glob("*.npy")}
    os.chdir(folder)
    program(_warm_up_inputs(inputs))
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    collect = program(inputs)
    seconds = time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    # getrusage would report the parent's peak, which a child inherits.
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    np.savez("answers", seconds=seconds, peak_kb=peak_kb, **collect())


if __name__ == "__main__":
    _work(sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve(), float(sys.argv[4]))
