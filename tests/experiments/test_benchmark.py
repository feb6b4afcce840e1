import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

BENCHMARK = Path(__file__).parents[2] / "experiments" / "performance" / "benchmark"


@pytest.fixture
def agreement(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK)
    return import_module("agreement")


@pytest.mark.parametrize(
    ("chosen", "error", "passed"), [(2.0, 1.0, [True, True]), (1.0, 1.2, [False, True]), (2.0, 1.1, [True, False])]
)
def test_a_worse_penalty_or_another_error_disagrees(agreement, chosen, error, passed):
    theirs = {"penalties": np.array([[3, 2, 1, np.nan]]), "errors": np.array([[2, 1, 1.2, np.nan]]), "chosen": [2.0]}
    checks = agreement.paths({"chosen": [chosen], "error": [error]}, theirs, slack=1)
    assert [check.passed for check in checks] == passed


def test_only_identical_columns_stand_in_for_each_other(agreement):
    ours, theirs = np.array([[1.0, 0, 0]]), np.array([[0, 1.0, 0]])
    assert agreement.selections("lasso", ours, theirs, np.array([0, 0, 1]), slack=1).passed
    assert not agreement.selections("lasso", ours, theirs, np.array([0, 1, 2]), slack=1).passed


def test_a_missing_answer_disagrees(agreement):
    assert not any(check.passed for check in agreement.sgsr_round(np.ones(2), np.full(2, np.nan)))


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("Rscript"), reason="needs Linux and Rscript")
def test_the_forest_agrees_with_both_peers(real_data, tmp_path):
    options = ["--job", "forest-sqrt", "--size", "small", "--drugs", "2"]
    subprocess.run([sys.executable, BENCHMARK, "--data", real_data, "--out", tmp_path, *options], check=True)
    verdicts = [line for line in (tmp_path / "benchmark.md").read_text().splitlines() if line.endswith("| yes |")]
    assert {line.split(" | ")[2] for line in verdicts} == {"ranger", "scikit-learn"}
