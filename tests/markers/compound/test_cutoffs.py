import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.decomposition import PCA

import pcs_drug as pcs
from pcs_drug.errors import InputError
from tests.markers.compound.jobs import Job


def with_a_step(**size):
    job = Job(**size)
    job.y += 2.5 * (job.omics["rna"]["g0"] > 0.5)
    return job


def first(job, *arguments, responder=None, **options):
    return job.study(*arguments, reference=None, **options).cutoffs(responder).iloc[0]


def test_the_cutoff_is_at_the_step_and_its_rates_come_true(fitted):
    job = with_a_step(n_tried=300, n_lines=3000)
    row = first(job)
    assert row[["feature", "side", "units"]].tolist() == ["g0", "above", "as in the table"]
    assert row["cutoff"] == pytest.approx(0.5, abs=0.1)
    assert (job.y[job.tried] >= row["responder"]).mean() == pytest.approx(1 / 3, abs=0.01)
    positive = job.omics["rna"]["g0"] > row["cutoff"]
    rates = (job.y >= row["responder"]).groupby(positive).mean()
    assert row["prevalence"] == positive[job.tried].mean()
    assert row["rate_positive_lower"] < rates[True] < row["rate_positive_upper"]
    assert row["rate_negative_lower"] < rates[False] < row["rate_negative_upper"]
    assert not fitted


def test_the_side_and_the_threshold_follow_the_measure():
    job = with_a_step()
    row = first(job, responder=1.5)
    job.y = -job.y
    job.omics["rna"] = -job.omics["rna"]
    turned = first(job, "ln IC50", responder=-1.5)
    assert (turned["side"], turned["cutoff"]) == ("below", -row["cutoff"])
    assert turned["rate_positive"] == pytest.approx(row["rate_positive"])


def test_a_logged_table_gets_its_cutoff_in_its_own_units():
    job = with_a_step()
    job.omics["rna"] = np.exp(job.omics["rna"] + 5)
    row = first(job)
    assert np.log(row["cutoff"]) - 5 == pytest.approx(0.5, abs=0.2)
    assert row["units"] == "as in the table"


def test_a_feature_that_a_step_made_says_so():
    job = Job()
    job.omics["rna"]["g0"] *= 5
    job.y += job.omics["rna"]["g0"] / 3
    assert first(job, preprocessing={"levels": PCA(2)})["units"] == "after the preprocessing 'levels'"


def test_an_event_with_two_classes_and_its_prevalence_by_tissue():
    job = Job()
    carries = 1.0 * (job.rng.random(len(job.lines)) < 0.1 + 0.5 * job.is_in("t2"))
    job.omics = {"mutations": pd.DataFrame({"TP53": carries, "KRAS": 1.0 * (job.noise() > 1)})}
    job.y = 1.0 * (job.y - 3 * carries > 0)
    study = job.study("responder", reference=None)
    row = study.cutoffs().iloc[0]
    assert row[["feature", "cutoff", "side", "units"]].tolist() == ["TP53", 0.5, "below", "event"]
    assert row["rate_positive"] == pytest.approx(job.y[job.tried][carries == 0].mean(), abs=0.03)
    last = study.cutoffs(by_tissue=True).iloc[-1]
    n_wild = int((1 - carries[job.tried])[job.is_in("t2") == 1].sum())
    assert last[["tissue", "n_positive", "n_lines"]].tolist() == ["t2", n_wild, 40]
    interval = binomtest(n_wild, 40).proportion_ci(method="wilson")
    assert last[["prevalence_lower", "prevalence_upper"]].tolist() == pytest.approx(list(interval))
    with pytest.raises(InputError, match="two classes"):
        study.cutoffs(3)


def test_lines_at_a_cap_are_not_responders():
    job = with_a_step()
    job.y = job.y.clip(lower=job.y.quantile(0.8))
    row = first(job)
    assert row["responder"] > job.y.min()
    assert row["rate_negative"] < 0.1


def test_sealed_lines_change_nothing():
    job = with_a_step()
    job.samples["split"] = np.where(np.arange(len(job.lines)) < 40, "test", "train")
    row = first(job)
    job.y.iloc[:40] = 99.0
    job.omics["rna"].iloc[:40] -= 3
    pd.testing.assert_series_equal(first(job), row)


def test_what_cannot_be_answered_is_said():
    job = with_a_step()
    study = job.study(reference=None)
    assert "all lines respond or none" in study.cutoffs(99).attrs["reason"]
    with pytest.raises(InputError, match="must be a number"):
        study.cutoffs("top")
    with pytest.raises(InputError, match="which end of score is sensitive"):
        job.study("score").cutoffs()
    none = Job().study(reference=None).cutoffs()
    assert none.empty and list(none) == list(study.cutoffs()) and none.attrs["reason"] == "No marker was found."


def test_a_gene_set_gets_a_cutoff_on_its_score():
    job = Job()
    job.y += job.omics["rna"].iloc[:, :6].sum(axis=1)
    study = pcs.discover(job.study().data, gene_sets={"SIX": [f"g{n}" for n in range(6)]}, progress=False)
    assert "standardised" in study.cutoffs().set_index("feature").loc["SIX", "units"]


def test_the_rates_of_weak_markers_are_not_flattered_by_the_search():
    job = Job(n_tried=120, n_lines=1500)
    rna = job.omics["rna"] = pd.DataFrame({f"g{n}": job.noise() for n in range(400)})
    job.y = pd.DataFrame({f"d{n}": job.noise() + job.rng.normal(0, 0.25) * rna[f"g{n}"] for n in range(150)})
    gaps = []
    for row in job.study(reference=None).cutoffs().itertuples():
        positive = (rna[row.feature] > row.cutoff) == (row.side == "above")
        responds = job.y[row.drug] >= row.responder
        seen, new = (responds[lines].groupby(positive).mean().diff()[True] for lines in (job.tried, job.lines[120:]))
        gaps.append((row.rate_positive - row.rate_negative, seen, new))
    stated, seen, new = np.mean(gaps, axis=0)
    assert seen > new + 0.08
    assert stated == pytest.approx(new, abs=0.05)
