import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pcs_drug as pcs
from tests.engine.toys import JointToy, Toy, toy_study

AWKWARD = 'it\'s "x"; DROP TABLE results; -- é\0.'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "study.pcs"
    study = toy_study(path, {AWKWARD: Toy(), "joint": JointToy()}, bootstraps=100)
    study.scores()
    study.stability()
    return study


@pytest.mark.parametrize(
    ("table", "name", "value"), [("predictions", "cell_line", "prediction"), ("importances", "feature", "weight")]
)
def test_a_store_gives_what_the_study_gave(study, table, name, value):
    keys = ["drug", "view", "split", "preprocessing", "model", name]
    stored = getattr(pcs.read_store(study.grid.store.path), table)(purpose="validation")
    found, expected = (t.set_index(keys)[[value]].sort_index() for t in (stored, getattr(study, table)()))
    assert len(found) > 20
    assert_frame_equal(found.astype(float), expected, check_exact=True)


def test_labels_filter_as_text(study):
    stored = pcs.read_store(study.grid.store.path)
    assert len(stored.tasks()) == 2 * 3 * 101
    assert len(stored.tasks(model=AWKWARD, drug="B", purpose="stability", shuffle=None)) == 100
    assert stored.predictions(drug="x' OR 1 --").empty
    assert stored.importances(view="none").empty
    with pytest.raises(pcs.InputError, match="Cannot filter by"):
        stored.tasks(colour="red")


def test_reading_needs_neither_the_models_nor_vflow(study, tmp_path):
    script = (
        "import sys, pcs_drug as pcs; stored = pcs.read_store(sys.argv[1]); "
        "counts = len(stored.importances()), len(stored.predictions()) > 0; "
        "loaded = {'vflow', 'sklearn', 'tests'} & set(sys.modules); "
        "print(*counts, loaded)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, study.grid.store.path], cwd=tmp_path, text=True)
    assert printed.split() == [str(2 * 3 * 101 * 4), "True", "set()"]


def test_a_missing_store_is_not_made_by_reading(tmp_path):
    with pytest.raises(pcs.StoreError, match="no store at"):
        pcs.read_store(tmp_path / "study.pcs")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def format_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.pcs")) as connection:
        connection.executescript(Path(__file__).with_name("store_format_1.sql").read_text())
    return tmp_path / "old.pcs"


def test_format_1_opens_whole(format_1):
    stored = pcs.read_store(format_1)
    tasks, predictions, importances = stored.tasks(), stored.predictions(), stored.importances()
    assert tasks["purpose"].tolist() == ["validation", "validation", "stability", "test", "null", "shuffled table"]
    assert tasks.iloc[-1].tolist()[2:] == [
        *("MarkerDrug1", "protein", "split 1", "log, top 5000", "none", 1, "protein", "ridge", 0.006835, {})
    ]
    assert tasks["summary"][1] == {"max_features": 1, "min_samples_split": 4}
    assert predictions[["cell_line", "prediction"]].iloc[0].tolist() == ["SIM005", 4.952056475362135]
    assert (len(predictions), predictions["prediction"].sum()) == (50, pytest.approx(239.30394175))
    assert importances[["kind", "feature", "weight"]].iloc[2].tolist() == [
        "coefficient",
        "PROT003",
        np.float32(-0.09966041),
    ]
    assert (len(importances), importances["weight"].sum()) == (18, pytest.approx(1.6406267))
    assert stored.failures(model="broken")["error"].item().startswith("InvalidParameterError: The 'alpha'")
    ((time, lines, drugs, models),) = stored.openings().to_numpy()
    assert (time, len(lines), drugs, models) == ("2027-01-01T04:17:17+00:00", 10, ["MarkerDrug1"], ["ridge"])


def test_a_study_adds_to_format_1(format_1):
    before = pcs.read_store(format_1).predictions()
    toy_study(format_1).scores()
    after = pcs.read_store(format_1).predictions()
    assert len(after) > len(before)
    assert_frame_equal(after[: len(before)], before)
