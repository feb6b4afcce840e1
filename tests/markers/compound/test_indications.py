import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from tests.markers.compound.jobs import Job


def by_tissue(job, *arguments, **options):
    return job.study(*arguments, **options).indications().set_index("tissue")


def with_small_tissues(job):
    job.samples["tissue"] = job.rng.choice([f"t{n}" for n in range(12)], len(job.lines), p=np.arange(1, 13) / 78)
    return job


def test_one_sensitive_tissue_leaves_the_others_typical(fitted):
    job = Job()
    job.y += 2 * job.is_in("t1")
    table = by_tissue(job)
    assert table.index[0] == "t1"
    assert table.index[table["q_value"] <= 0.1].tolist() == ["t1"]
    assert table.loc["t1", ["direction", "scope", "marker"]].tolist() == ["sensitive", "specific", ""]
    means = job.y[job.tried].groupby(job.samples["tissue"]).mean()
    assert (table["unshrunk"] - means).std() < 1e-9
    assert not fitted


def test_effects_are_in_the_units_of_the_response():
    job = Job()
    job.y += 2 * job.is_in("t1")
    table = by_tissue(job)
    job.y *= -10
    turned = by_tissue(job, "AUC")
    assert turned["direction"].equals(table["direction"])
    assert turned["effect"].to_numpy() == pytest.approx(-10 * table["effect"])
    assert by_tissue(job, "score").loc["t1", "direction"] == "lower response"


def test_the_three_reasons_for_a_sensitive_tissue_are_told_apart():
    job = pcs.datasets.simulate_compound(400)
    table = pcs.discover(job.data, reference=job.reference, progress=False).indications().set_index("tissue")
    assert table.loc[["tissue_B", "tissue_C", "tissue_E"], ["direction", "scope", "marker"]].to_numpy().tolist() == [
        ["sensitive", "specific", job.markers["feature"][0]],
        ["sensitive", "general", ""],
        ["sensitive", "specific", ""],
    ]


def test_only_other_drugs_can_show_that_a_tissue_is_sensitive_to_everything():
    job = Job()
    job.y += 2 * job.is_in("t1")
    job.screen += 2 * job.is_in("t1").to_numpy()[:, None]
    assert by_tissue(job).loc["t1", "scope"] == "general"
    job.screen = -job.screen
    for reference in (None, job.reference("gene effect"), job.reference("score")):
        assert by_tissue(job, reference=reference).loc["t1", "scope"] == ""


def test_small_tissues_are_shrunk_most_and_intervals_cover():
    job = with_small_tissues(Job())
    truth = pd.DataFrame(job.rng.normal(0, 0.3, (12, 100)), [f"t{n}" for n in range(12)]).add_prefix("d")
    job.y = truth.loc[job.samples["tissue"]].set_axis(job.lines) + job.rng.normal(size=(len(job.lines), 100))
    table = job.study(reference=None).indications()
    true = (truth - truth.mean()).stack()[list(zip(table["tissue"], table["drug"], strict=True))].to_numpy()
    assert table["lower"].le(true).mul(table["upper"] >= true).mean() >= 0.92
    assert table["effect"].between(table["lower"], table["upper"]).all()
    assert np.mean((table["effect"] - true) ** 2) < 0.6 * np.mean((table["unshrunk"] - true) ** 2)
    kept = (table["effect"] / table["unshrunk"]).groupby(table["n_lines"]).mean()
    assert kept.iloc[0] < 0.5 * kept.iloc[-1]


@pytest.mark.parametrize("shape", [lambda y: y, lambda y: np.exp(1.5 * y), lambda y: 1.0 * (y > 1.2)])
def test_a_drug_without_tissue_effects_seldom_gets_one(shape):
    job = with_small_tissues(Job())
    job.y = shape(pd.DataFrame({f"d{n}": job.noise() for n in range(80)}))
    study = job.study(reference=None)
    found = [(study.select(drugs=drug).indications()["q_value"] <= 0.1).any() for drug in study.drugs]
    assert np.mean(found) <= 0.12


def test_a_batch_stays_held_fixed():
    job = Job()
    is_late = job.rng.random(len(job.lines)) < 0.15 + 0.7 * job.is_in("t2")
    job.samples["week"] = np.where(is_late, "late", "early")
    job.y += 3 * is_late
    assert by_tissue(job).loc["t2", "q_value"] < 0.01
    assert by_tissue(job, adjust="week")["q_value"].min() > 0.1
    job.samples["week"] = np.where(job.is_in("t2"), "late", "early")
    assert "t2" not in by_tissue(job, adjust="week").index


def test_sealed_lines_and_unknown_tissues_take_no_part():
    job = Job()
    job.samples["split"] = np.where(np.arange(len(job.lines)) < 40, "test", "train")
    job.samples.iloc[40:48, 0] = None
    job.y.iloc[:48] = 100.0
    table = by_tissue(job)
    assert table["n_lines"].tolist() == [28] * 4
    assert table["effect"].abs().max() < 0.5


def test_without_two_tissues_the_table_is_empty_and_says_why():
    job = Job()
    job.samples["tissue"] = "lung"
    assert "No two tissues" in job.study().indications().attrs["reason"]
    job.samples = None
    table = job.study().indications()
    assert table.empty and "q_value" in table and "No tissues" in table.attrs["reason"]
