import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pcs_drug as pcs
from pcs_drug.engine import writer
from tests.engine.toys import JointToy, Toy, n_stored, toy_study

PAGE = 4096


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def study_on(path):
    return toy_study(path, {"toy": Toy(), "joint": JointToy()}, bootstraps=10)


def tables(path):
    stored = pcs.read_store(path)
    return [stored.tasks(), stored.predictions(), stored.importances(), stored.openings()]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("filled") / "study.pcs"
    study_on(path).test()
    study_on(path).stability()
    return path.read_bytes()


@pytest.fixture
def store(tmp_path, filled):
    (path := tmp_path / "study.pcs").write_bytes(filled)
    return path


def assert_refused(path, message):
    before = path.read_bytes()
    for use in (lambda: study_on(path).stability(), lambda: tables(path)):
        with pytest.raises(pcs.StoreError, match=message):
            use()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_nothing_is_written_until_something_is_fitted(tmp_path):
    study = toy_study(tmp_path / "new folder" / "what? #1 100%.pcs")
    study.status()
    assert not list(tmp_path.iterdir())
    study.scores()
    assert [path.name for path in (tmp_path / "new folder").iterdir()] == ["what? #1 100%.pcs"]


def test_an_empty_file_is_a_new_store(tmp_path):
    (path := tmp_path / "study.pcs").touch()
    assert len(toy_study(path).scores()) == n_stored(path) == 3


@pytest.mark.parametrize("content", [b"x", b"line,drug\n" * 5, b"line,drug\n" * 5000], ids=len)
def test_another_kind_of_file_is_refused(store, content):
    store.write_bytes(content)
    assert_refused(store, "not a pcs_drug store")


def test_another_programs_database_is_refused(tmp_path):
    run_sql(tmp_path / "theirs.db", "CREATE TABLE results (x)")
    assert_refused(tmp_path / "theirs.db", "another program's database")


def test_a_newer_format_is_refused(store):
    run_sql(store, "PRAGMA user_version = 99")
    assert_refused(store, "newer store format 99.*Upgrade")


@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9])
def test_a_truncated_store_is_refused(store, filled, share):
    store.write_bytes(filled[: int(share * len(filled))])
    assert_refused(store, "damaged")


def test_garbage_pages_are_refused(store, filled):
    store.write_bytes(filled[:PAGE] + np.random.default_rng(0).bytes(len(filled) - PAGE))
    assert_refused(store, "damaged")


@pytest.mark.parametrize("column", ["prediction", "weights"])
def test_a_flipped_bit_inside_a_result_is_refused(store, filled, column):
    ((blob,),) = run_sql(store, f"SELECT {column} FROM results ORDER BY rowid DESC LIMIT 1")
    store.write_bytes(filled.replace(blob, bytes([blob[0] ^ 1]) + blob[1:]))
    assert run_sql(store, "PRAGMA integrity_check") == [("ok",)]
    assert_refused(store, "damaged.*checksum")


def test_a_joint_task_that_lost_a_drug_is_refused(store):
    run_sql(store, "DELETE FROM results WHERE model = 'joint' AND drug = 'B'")
    with pytest.raises(pcs.StoreError, match="damaged"):
        study_on(store).stability()


def test_a_changed_byte_anywhere_never_changes_an_answer(store, filled):
    study, rng, refused = study_on(store), np.random.default_rng(0), 0
    questions = [study.stability, lambda: pcs.read_store(store).importances()]
    expected = [ask() for ask in questions]
    for position in rng.choice(np.flatnonzero(np.frombuffer(filled, np.uint8)), 40):
        damaged = bytearray(filled)
        damaged[position] ^= rng.integers(1, 256)
        for ask, answer in zip(questions, expected, strict=True):
            store.write_bytes(damaged)
            try:
                assert_frame_equal(ask(), answer, check_exact=True)
            except pcs.StoreError:
                refused += 1
    assert refused > 10


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(pcs.StoreError, match="is a folder"):
        toy_study(tmp_path)


def test_a_path_through_a_file_is_refused_before_any_fit(store, tmp_path):
    with pytest.raises(pcs.StoreError, match="Cannot open or write"):
        toy_study(store / "study.pcs", {"toy": Toy(log=str(tmp_path / "log"))}).scores()
    assert not (tmp_path / "log").exists()


@contextmanager
def bound_by_permissions():
    """They do not bind root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_read_only_store_answers_what_it_holds(filled):
    with tempfile.TemporaryDirectory() as folder:  # unlike tmp_path, within any user's reach
        (path := Path(folder, "study.pcs")).write_bytes(filled)
        study, elsewhere = study_on(path), study_on(Path(folder, "new.pcs"))
        expected = [study.stability(), *tables(path)]
        path.chmod(0o444)
        path.parent.chmod(0o555)
        with bound_by_permissions():
            found = [study.stability(), *tables(path)]
            for ask in (study.scores, study.test, elsewhere.scores):
                with pytest.raises(pcs.StoreError, match="permissions"):
                    ask()
        assert path.read_bytes() == filled
    for table, answer in zip(found, expected, strict=True):
        assert_frame_equal(table, answer)


def test_a_write_that_fails_part_way_leaves_nothing_of_itself(store, filled, monkeypatch):
    def insert_one_result(connection, table, rows, insert=writer.insert):
        insert(connection, table, rows[:1])
        if table == "results":
            raise MemoryError

    monkeypatch.setattr(writer, "insert", insert_one_result)
    with pytest.raises(MemoryError):
        study_on(store).scores()
    assert store.read_bytes() == filled
