import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp
from sklearn.decomposition import PCA

from pcs_drug.errors import InputError
from pcs_drug.markers.compound.pairs import chance_to_confirm
from tests.markers.compound.jobs import Job


def with_a_marker(slope=1.0):
    job = Job()
    rna = job.omics["rna"]
    rna["g0"] += 2 * job.is_in("t1")
    rna["g1"] = 0.8 * rna["g0"] + 0.6 * rna["g1"]
    job.y += slope * rna["g0"]
    return job


def contrast(table, values):
    """Each pair's sensitive line less its resistant one."""
    return -np.diff(values[table["cell_line"]].to_numpy().reshape(-1, 2))[:, 0]


@pytest.mark.parametrize("slope", [1.0, -1.0])
def test_pairs_share_a_tissue_and_differ_in_the_marker_but_not_in_its_rival(slope, fitted):
    job = with_a_marker(slope)
    table = job.study().lines_to_test()
    assert table["expected"].tolist() == ["sensitive", "resistant"] * 6
    assert table["cell_line"].is_unique and not table["cell_line"].isin(job.tried).any()
    assert (table.groupby("pair")["tissue"].nunique() == 1).all() and table["tissue"].nunique() > 2
    assert table["level"].tolist() == job.omics["rna"]["g0"][table["cell_line"]].tolist()
    marker, rival = (slope * contrast(table, job.omics["rna"][gene]) for gene in ("g0", "g1"))
    assert marker.min() > 1 and marker.mean() > 3
    assert rival.mean() < 0.6 * marker.mean()
    assert table.loc[0, ["feature", "told_from", "not_told_from"]].tolist() == ["g0", "g1", ""]
    assert contrast(table, job.y).mean() > 2
    assert table["chance"][0] > 0.9
    assert not fitted


def test_a_twin_of_the_marker_is_admitted_to():
    job = with_a_marker()
    job.omics["rna"]["g1"] = job.omics["rna"]["g0"] + 0.01 * job.noise()
    assert job.study().lines_to_test()["not_told_from"][0] in ("g0", "g1")


def test_the_chance_is_that_of_simulated_experiments():
    rng = np.random.default_rng(0)
    differences = np.array([4.0, 3.5, 3, 2, 2, 1.5])
    results = rng.normal(0.5, 0.15, (20000, 1)) * differences + np.sqrt(2) * rng.normal(size=(20000, 6))
    confirmed = ttest_1samp(results, 0, axis=1, alternative="greater").pvalue < 0.05
    assert chance_to_confirm(differences, 0.5, 0.15, 1) == pytest.approx(confirmed.mean(), abs=0.02)


def test_neither_sealed_lines_nor_relatives_of_tried_ones_are_chosen():
    job = with_a_marker()
    job.tried = job.lines[:200]
    job.samples["split"] = np.where(np.arange(len(job.lines)) // 40 == 4, "test", "train")
    job.samples["group"] = [f"P{n % 300}" for n in range(len(job.lines))]
    job.samples.iloc[200:300, -1] = [f"Q{n // 2}" for n in range(100)]
    for options in ({}, {"omics": job.omics, "samples": job.samples}):
        table = job.study().lines_to_test(40, **options)
        assert len(table) == 40
        assert table["cell_line"].isin(job.lines[200:300]).all()
        assert job.samples["group"][table["cell_line"]].is_unique


def test_without_a_reference_each_drug_gets_the_lines_that_it_lacks():
    job = with_a_marker()
    job.tried = job.lines
    job.y = pd.DataFrame({"early": job.y[:200], "late": job.y[200:] + job.noise()[200:] / 9})
    table = job.study(reference=None).lines_to_test(5)
    assert table.groupby("drug").size().tolist() == [4, 4]
    assert job.y.stack().dropna().index.intersection(list(zip(table["cell_line"], table["drug"], strict=True))).empty


def test_tables_on_another_scale_give_the_same_experiment():
    job = with_a_marker(0.5)
    study = job.study(reference=None)
    plain = study.lines_to_test(omics=job.omics, samples=job.samples)
    renamed = np.exp(job.omics["rna"] + 5).rename(columns=str.upper)
    table = study.lines_to_test(omics={"tpm": renamed}, samples=job.samples)
    assert contrast(table, job.omics["rna"]["g0"]).mean() > 0.85 * contrast(plain, job.omics["rna"]["g0"]).mean()
    assert table["chance"][0] == pytest.approx(plain["chance"][0], abs=0.1)


def test_candidates_pass_through_the_preprocessing():
    job = Job()
    job.omics["rna"]["g0"] *= 5
    job.y += job.omics["rna"]["g0"] / 3
    table = job.study(preprocessing={"levels": PCA(2)}).lines_to_test()
    assert table["feature"][0] == "pca0"
    assert contrast(table, job.omics["rna"]["g0"]).min() > 10


def test_an_event_pairs_a_carrier_with_a_wild_type():
    job = Job()
    job.omics = {"mutations": pd.DataFrame({f"m{n}": 1.0 * (job.noise() > 1) for n in range(4)})}
    job.y -= 3 * job.omics["mutations"]["m0"]
    assert job.study().lines_to_test(4)["level"].tolist() == [0, 1, 0, 1]


def test_without_tissues_or_a_direction_it_gives_what_it_can():
    job = with_a_marker()
    job.samples = None
    with pytest.warns(UserWarning, match="No tissues"):
        table = job.study("score", reference=None).lines_to_test(2, omics=job.omics)
    assert table["expected"].tolist() == ["higher response", "lower response"]


def test_what_cannot_be_answered_is_said():
    job = with_a_marker()
    study = job.study(reference=None)
    assert "no untested line" in study.lines_to_test().attrs["reason"]
    lacking = {"rna": job.omics["rna"].drop(columns="g0")}
    assert "lack it" in study.lines_to_test(omics=lacking, samples=job.samples).attrs["reason"]
    assert Job().study().lines_to_test().attrs["reason"] == "No marker was found."
    with pytest.raises(InputError, match="have no tissues"):
        study.lines_to_test(omics=job.omics)
    with pytest.raises(InputError, match="from 2 up"):
        study.lines_to_test(1)
    with pytest.raises(InputError, match="dict of tables"):
        study.lines_to_test(omics=job.omics["rna"])


def test_the_levels_of_sealed_lines_change_nothing():
    job = with_a_marker(0.6)
    job.samples["split"] = np.where(np.arange(len(job.lines)) < 60, "test", "train")
    table = job.study().lines_to_test()
    job.omics["rna"].iloc[:60] += 20
    pd.testing.assert_frame_equal(job.study().lines_to_test(), table)
