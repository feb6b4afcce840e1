import ast
import os
import re
import shutil
import subprocess
import sys

import pytest

import pcs_drug as pcs
from pcs_drug.engine import libraries
from pcs_drug.engine.fingerprint import fingerprint
from pcs_drug.engine.source import LOADED, PACKAGE, Sources
from pcs_drug.protocols.sgsr_nulls import RandomGenes
from tests.engine.toys import toy_study

FITTING_CODE = libraries.version("pcs_drug")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "site-packages/pcs_drug", ignore=shutil.ignore_patterns("__pycache__"))


def edit(file, line="TOLERANCE = 1"):
    file.write_text(f"{file.read_text(encoding='utf-8')}{line}\n", encoding="utf-8")


def fitting_code(package):
    sources = Sources(package)
    return sources.digest(sources.fitting())


def test_only_an_edit_to_the_fitting_code_changes_the_hash(copy):
    (copy / "solvers/.#path.py").touch()
    for file in ("report/writing", "plot/style", "cli/commands", "io/omics", "engine/store", "__init__"):
        edit(copy / f"{file}.py")
    text = (file := copy / "engine/attempt.py").read_text()
    file.write_text("# A note\n" + text.replace('"""Fit', '"""Do\n\n# or fit').replace(":\n", ":  # why\n\n"))
    hashes = [fitting_code(copy)]
    assert hashes == [FITTING_CODE]
    for file in ("solvers/path", "models/linear", "preprocessing/values", "engine/training", "data/folds"):
        edit(copy / f"{file}.py")
        hashes.append(fitting_code(copy))
    assert len(set(hashes)) == 6


def test_a_new_file_counts_once_a_fit_imports_it(copy):
    (new := copy / "metrics/new.py").touch()
    edit(copy / "engine/attempt.py", "def late():\n    from pcs_drug.metrics import (\n        new,\n    )")
    before = fitting_code(copy)
    edit(new)
    assert fitting_code(copy) != before


def test_nothing_but_comments_and_docstrings_is_left_out():
    def statements(text):
        return [
            (type(node), getattr(node, "value", None) if isinstance(node, ast.Constant) else None)
            for node in ast.walk(WithoutDocstrings().visit(ast.parse(text)))
        ]

    class WithoutDocstrings(ast.NodeTransformer):
        def visit_Expr(self, node):
            return None if isinstance(getattr(node.value, "value", None), str) else node

    for module in LOADED.fitting():
        text = LOADED._texts[module]
        # A body that was only a docstring is empty now.
        code = re.sub(r"(?m)^( *)((?:class|def) .*:)$(?!\n\1 )", r"\1\2 ''", LOADED.code(module))
        assert statements(code) == statements(text), module
        assert '"""' not in code


def test_an_installed_copy_has_the_checkouts_hash(copy):
    for file in copy.rglob("*.py"):
        file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    script = "from pcs_drug.engine import libraries; print(libraries.__file__, libraries.version('pcs_drug'))"
    environment = os.environ | {"PYTHONPATH": str(copy.parent)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=copy.parent, env=environment, text=True)
    assert printed.strip() == f"{copy / 'engine/libraries.py'} {FITTING_CODE}"


@pytest.fixture
def load(monkeypatch):
    """Act as if this process had loaded another copy of the package."""

    def replace(package):
        monkeypatch.setattr(libraries, "LOADED", Sources(package))
        libraries.version.cache_clear()

    yield replace
    libraries.version.cache_clear()


def test_results_of_other_source_are_never_served(copy, load, fitted):
    edit(copy / "solvers/path.py")
    study, fits = toy_study(models={"ridge": pcs.models.RidgeCV()}), []
    for package in (PACKAGE, copy, PACKAGE):
        load(package)
        study.scores()
        fits.append(len(fitted))
    assert fits[0] > 0 and fits[1:] == [2 * fits[0]] * 2


def test_an_estimator_from_elsewhere_in_the_package_counts_by_its_own_file(copy, load):
    before = fingerprint(RandomGenes)
    edit(copy / "protocols/sgsr_nulls.py")
    load(copy)
    assert fingerprint(RandomGenes) != before
