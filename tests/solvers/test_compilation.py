import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pcs_drug

PROGRAM = """
import numpy as np
from pcs_drug.models import ElasticNetCV, RandomForest

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 200))
y = X[:, :10].sum(axis=1) + rng.normal(size=150)
for model in (ElasticNetCV(random_state=0), RandomForest(20, random_state=0)):
    print(model.fit(X, y).predict(X).tolist())
"""


def test_the_process_that_compiles_agrees_exactly_with_one_that_loads_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment) for _ in range(2))
    assert list(tmp_path.rglob("*.kernel"))
    assert compiled == loaded


PRODUCT = """
from pcs_drug.solvers.products import dot_all
import numpy as np
ones, out = np.ones((1, 16), np.float32), np.zeros((1, 1), np.float32)
dot_all(ones, ones, out, False)
print(out.item(), "loaded" if dot_all.stats.cache_hits else "compiled")
"""
#: An edit to what ``dot_all`` calls in another file, which halves its sums.
UPGRADE = "sums = args[0]", "sums = builder.fmul(args[0], args[0].type([0.5] * WIDTH))"


def install(folder):
    shutil.copytree(Path(pcs_drug.__file__).parent, folder / "pcs_drug", ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def edit(site, old, new):
    file = site / "pcs_drug/solvers/simd.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def product(site, home):
    unset = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    environment = unset | {"PYTHONPATH": str(site), "HOME": str(home)}
    return subprocess.check_output([sys.executable, "-c", PRODUCT], env=environment, cwd=site, text=True).strip()


@pytest.mark.skipif(sys.platform == "win32", reason="the cache is moved through HOME")
def test_kernels_are_kept_for_the_same_code_and_for_no_other(tmp_path):
    first, second, home = install(tmp_path / "first"), install(tmp_path / "second"), tmp_path / "home"
    assert product(first, home) == "16.0 compiled"
    edit(first, *UPGRADE)
    assert product(first, home) == "8.0 compiled"
    edit(second, "WIDTH = 16", "# A comment.\nWIDTH = 16")
    edit(second, "Add up the elements", "Sum the elements")
    assert product(second, home) == "16.0 loaded"


@pytest.mark.skipif(sys.platform == "win32", reason="the cache is moved through HOME")
def test_a_read_only_install_with_a_read_only_home_runs(tmp_path):
    site = install(tmp_path / "site")
    for blocked in (site / "pcs_drug/solvers/__pycache__", tmp_path / "home"):
        blocked.touch()  # no folder can be made there, even by root
    assert product(site, tmp_path / "home") == "16.0 compiled"


@pytest.fixture
def doubling(tmp_path, monkeypatch):
    """Run a small kernel from a file as a new process would, and return its result and whether it was loaded."""
    from pcs_drug.solvers import compiling

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (file := tmp_path / "doubling.py").write_text("def double(x):\n    return 2 * x\n")

    def run(x):
        names = {"__name__": __name__}
        exec(compile(file.read_text(), str(file), "exec"), names)
        double = compiling.kernel(names["double"])
        return double(x), bool(double.stats.cache_hits)

    monkeypatch.setitem(sys.modules, __name__, sys.modules.get(__name__, compiling))
    return run


def test_a_damaged_file_is_compiled_again(doubling, tmp_path):
    assert [doubling(1), doubling(1), doubling(0.25)] == [(2, False), (2, True), (0.5, False)]
    for file in tmp_path.rglob("*.kernel"):
        file.write_bytes(file.read_bytes()[:-100])
    assert [doubling(1), doubling(1)] == [(2, False), (2, True)]


def test_code_that_is_edited_and_reloaded_is_neither_served_nor_kept(doubling, tmp_path):
    doubling(1)
    original = (file := tmp_path / "doubling.py").read_text()
    file.write_text(original.replace("2 *", "3 *"))
    assert doubling(1) == (3, False)
    file.write_text(original)
    assert doubling(1) == (2, True)


def test_the_kernels_used_longest_ago_make_room(doubling, tmp_path, monkeypatch):
    doubling(1), doubling(1.0)
    files = list(tmp_path.rglob("*.kernel"))
    for file in files:
        os.utime(file, (0, 0))
    monkeypatch.setattr("pcs_drug.solvers.kernel_cache.CACHE_BYTES", 2.5 * files[0].stat().st_size)
    doubling(1), doubling(np.float32(1))
    assert len(list(tmp_path.rglob("*.kernel"))) == 2
    assert doubling(1) == (2, True)


def test_a_descent_that_makes_no_progress_ends():
    from pcs_drug.solvers.path import Path, Problem
    from pcs_drug.solvers.path_matrix import PathMatrix

    x = np.array([1.0, -1.0, 1.0, -1.0])
    path = Path(Problem(PathMatrix(x[:, None], np.arange(4)), x, np.ones((1, 4))), l1_ratio=0.5)
    path.advance(0, np.array([1.0]))
    fit = path._fits[0]
    # With this factor, each step leaves the slope exactly as it was.
    fit.state["factored_l2"], fit.factor[0, 0], fit.members["slope"][0] = 0.5625, 4.0, 1.0
    path.advance(0, np.array([1.0]))
    assert fit.members["slope"][0] == 1.0
