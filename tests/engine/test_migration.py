import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import pcs_drug as pcs
from pcs_drug.engine import schema
from pcs_drug.engine.store import Store
from tests.engine.screens import restore, screen, study
from tests.engine.test_store import bound_by_permissions, run_sql


def everything(path):
    stored = pcs.read_store(path)
    return [stored.tasks(), stored.predictions(), stored.importances(), stored.failures(), stored.openings()]


def layout(path):
    tables = run_sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    columns = {name: run_sql(path, f"PRAGMA table_info({name})") for (name,) in tables if name != "observations"}
    return columns, run_sql(path, "PRAGMA user_version")


def write_nothing(path):
    with Store(path).writing():
        pass


@pytest.fixture
def old(tmp_path):
    return restore("store_format_1.sql", tmp_path)


@pytest.mark.parametrize("sample", ["store_format_1.sql", "opened_format_2.sql"])
def test_the_first_write_migrates_a_store_whole(sample, tmp_path):
    old = restore(sample, tmp_path)
    before = everything(old)
    for path in (old, tmp_path / "new.pcs"):
        write_nothing(path)
    assert layout(old) == layout(tmp_path / "new.pcs")
    for found, expected in zip(everything(old), before, strict=True):
        assert len(found)
        assert_frame_equal(found, expected)


def test_a_read_only_format_1_store_is_read_and_left_as_it_is():
    with tempfile.TemporaryDirectory() as folder:
        old = restore("store_format_1.sql", folder)
        content, expected = old.read_bytes(), everything(old)
        old.chmod(0o444)
        Path(folder).chmod(0o555)
        with bound_by_permissions():
            assert_frame_equal(pcs.read_store(old).predictions(response="as measured"), expected[1])
            assert pcs.read_store(old).learnt_from() == []
        assert old.read_bytes() == content


def test_a_migration_that_fails_part_way_changes_nothing(old, monkeypatch):
    content, store = old.read_bytes(), Store(old)
    monkeypatch.setitem(schema.TABLES, "sealed", "no, such, , table")
    with pytest.raises(pcs.StoreError), store.writing():
        pass
    assert old.read_bytes() == content


def test_a_migration_does_not_give_a_damaged_row_a_good_checksum(old):
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute("UPDATE contexts SET view = 'proteim'")
    with pytest.raises(pcs.StoreError, match="checksum"):
        write_nothing(old)


def test_format_2_opens_whole(tmp_path):
    path = restore("store_format_2.sql", tmp_path)
    stored = pcs.read_store(path)
    assert stored.tasks()["response"].tolist() == ["as measured", "ranks"] * 2
    ranks = stored.predictions(purpose="test", response="ranks")["prediction"]
    assert (len(ranks), ranks.sum(), len(stored.learnt_from())) == (19, pytest.approx(10.054122), 61)
    kept = study(screen().with_split(stored.roles(screen())), path, seed=5, views="rna")
    assert kept.test()["n_lines"].item() == 19
    assert [len(run_sql(path, f"SELECT * FROM {table}")) for table in ("arrays", "observations")] == [1, 1]


def test_format_3_opens_whole(tmp_path):
    path = restore("store_format_3.sql", tmp_path)
    assert [len(table) for table in everything(path)] == [3, 57, 9, 3, 1]
    assert pcs.read_store(path, all_runs=True).tasks(model="mine")["run"].nunique() == 2
    with pytest.warns(UserWarning, match="Keeping the test set"):
        assert study(screen(), path, seed=5, views="rna").test()["n_lines"].item() == 19
