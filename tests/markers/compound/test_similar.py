import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.errors import InputError
from tests.markers.compound.jobs import Job


def like_a():
    job = Job()
    job.y += job.classes["a"] + job.general
    return job


def alike(table):
    return sorted(table.loc[table["alike"], "similar"])


def test_the_class_is_found_and_names_the_mechanism(fitted):
    info = pd.DataFrame({"target": ["T1", "T1", "T2"], "pathway": ["P1", "P1", "P2"]}, ["A0", "A1", "b0"])
    table = like_a().study(drug_info=info).similar_drugs(7)
    assert table["rank"].tolist() == list(range(1, 8))
    assert alike(table) == sorted(table["similar"][:5]) == [f"a{n}" for n in range(5)]
    assert set(table["mechanism"]) == {"P1"}
    assert table.set_index("similar").loc["a1", "target"] == "T1"
    assert not fitted


def test_the_correlation_is_the_partial_one():
    job = like_a()
    first = job.study().similar_drugs().iloc[0]
    within = job.screen.loc[job.tried] - job.screen.loc[job.tried].groupby(job.samples["tissue"]).transform("mean")
    held = np.column_stack([pd.get_dummies(job.samples["tissue"][job.tried]), (within / within.std()).mean(axis=1)])
    pair = np.column_stack([job.y[job.tried], within[first["similar"]]])
    left = pair - held @ np.linalg.lstsq(held, pair, rcond=None)[0]
    assert first["correlation"] == pytest.approx(np.corrcoef(left.T)[0, 1], abs=0.01)
    assert first["n_lines"] == len(job.tried)


@pytest.mark.parametrize("shares", ["nothing", "general sensitivity", "the tissues", "extreme lines"])
def test_a_drug_that_is_like_none_seldom_gets_a_match(shares):
    job = Job()
    job.screen += 2 * job.is_in("t0").to_numpy()[:, None]
    common = {"general sensitivity": job.general, "the tissues": 2 * job.is_in("t0")}.get(shares, 0)
    job.y = pd.DataFrame({f"new{n}": common + job.noise() for n in range(150)})
    if shares == "extreme lines":
        job.y, job.screen = np.exp(2 * job.y), np.exp(job.screen)
    table = job.study().similar_drugs()
    matched = table.groupby("drug")["alike"].any()
    assert matched.mean() <= 0.12
    assert set(table.loc[~table["drug"].map(matched), "mechanism"]) == {"nothing alike"}


def test_a_drug_of_the_same_tissues_does_not_come_before_a_true_match():
    job = like_a()
    job.y += 4 * job.is_in("t1")
    job.screen["x0"] += 4 * job.is_in("t1")
    assert job.study().similar_drugs()["similar"][0].startswith("a")


def test_a_class_that_is_the_screens_first_factor_is_still_found():
    job = Job()
    job.screen = job.screen.sub(job.general, axis=0).drop(columns=job.screen.columns[5:15])
    job.y += job.classes["a"]
    assert alike(job.study().similar_drugs()) == [f"a{n}" for n in range(5)]


def test_opposite_measures_give_the_same_table():
    job = like_a()
    table = job.study().similar_drugs()
    job.screen = -job.screen
    pd.testing.assert_frame_equal(job.study(reference=job.reference("AUC")).similar_drugs(), table)


def test_with_an_unknown_direction_the_sign_is_as_measured():
    job = like_a()
    job.screen = -job.screen
    table = job.study(reference=job.reference("score")).similar_drugs(5)
    assert alike(table) == [f"a{n}" for n in range(5)]
    assert (table["correlation"] < 0).all()
    assert "direction is not stated" in table.attrs["notes"]


def test_a_knockout_is_its_own_target():
    job = like_a()
    job.screen = -job.screen.drop(columns=["a1", "a2", "a3", "a4"]).rename(columns={"a0": "EGFR (1956)"})
    first = job.study(reference=job.reference("gene effect")).similar_drugs().iloc[0]
    assert first[["similar", "target", "mechanism"]].tolist() == ["EGFR (1956)", "EGFR", "EGFR"]


def test_a_reference_drug_of_the_same_name_is_a_neighbour():
    job = Job()
    job.y = (job.screen["x3"] + job.noise() / 2).rename("x3")
    assert job.study().similar_drugs(1)[["drug", "similar", "alike"]].to_numpy().tolist() == [["x3", "x3", True]]


def test_without_a_reference_the_other_drugs_serve_also_after_select():
    study = pcs.discover(Job().reference())
    table = study.select(drugs="b2").similar_drugs()
    assert alike(table) == ["b0", "b1", "b3", "b4"]
    whole = study.similar_drugs()
    pd.testing.assert_frame_equal(whole[whole["drug"] == "b2"].reset_index(drop=True), table)


def test_sealed_lines_are_read_on_neither_side():
    job = like_a()
    job.samples["split"] = np.where(np.arange(len(job.lines)) < 40, "test", "train")
    table = job.study().similar_drugs()
    job.y.iloc[:40] = job.screen.iloc[:40, -1] = 50 * job.noise()[:40]
    pd.testing.assert_frame_equal(job.study().similar_drugs(), table)
    assert set(table["n_lines"]) == {120}


def test_too_little_to_compare_is_said():
    job = like_a()
    columns = list(job.study().similar_drugs())
    alone = job.study(reference=None).similar_drugs()
    assert alone.empty and list(alone) == columns and "reference=" in alone.attrs["reason"]
    job.screen = job.screen.iloc[152:]
    assert "at most 8 cell lines" in job.study().similar_drugs().attrs["reason"]
    with pytest.raises(InputError, match="top must be"):
        job.study().similar_drugs(0)


def test_two_classes_without_tissues():
    job = like_a()
    job.y, job.samples = 1.0 * (job.y > 0), None
    with pytest.warns(UserWarning, match="No tissues"):
        assert job.study("responder").similar_drugs()["similar"][0].startswith("a")


def test_a_screen_of_one_class_is_said_to_hide_its_mechanism():
    job = Job()
    job.y = pd.DataFrame({f"analogue {n}": 2 * job.classes["a"] + job.noise() for n in range(6)})
    table = job.study(reference=None).similar_drugs()
    assert table["plain_correlation"].min() > 0.7
    assert "one class" in table.attrs["notes"]
    assert not like_a().study().similar_drugs().attrs["notes"]
