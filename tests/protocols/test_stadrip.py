import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.protocols import stadrip_pipelines

TABLE_2 = {"lasso": 0.121, "lasso_escv": 0.129, "elastic_net": 0.126, "kernel_ridge": 0.168, "random_forest": 0.123}


@pytest.fixture(scope="module")
def published(real_data):
    return pcs.stadrip(pcs.datasets.load_stadrip(real_data / "stadrip"), as_published=True)


def test_table_2_is_reproduced(published):
    r2 = published.scores().groupby("model")["r2"].mean()
    assert r2.to_dict() == pytest.approx(TABLE_2, abs=0.02)
    assert r2["kernel_ridge"] == pytest.approx(0.168, abs=0.005)


def test_the_authors_signatures_are_reproduced(published, real_data):
    theirs = pd.read_csv(real_data / "stadrip/published/protein_signatures.csv")
    both = theirs.merge(published.signature(alpha=None), left_on=["drug", "protein"], right_on=["drug", "feature"])
    assert len(both) >= 54
    assert ((both["rank_x"] == 1) & (both["rank_y"] == 1)).sum() >= 17


def test_the_signature_fits_only_its_three_models(small):
    study = pcs.stadrip(small, n_boot=3, views="protein")
    study.signature(alpha=None)
    status = study.status()
    assert set(status["model"][status["stored"] > 0]) == {"lasso_escv", "elastic_net", "random_forest"}


def test_copies_that_share_a_fold_select_fewer_features(small):
    ours, theirs = (
        pcs.stadrip(small, n_boot=6, as_published=mode, views="rna").select(models="lasso").stability()["score"].mean()
        for mode in (False, True)
    )
    assert ours < 0.8 * theirs


def test_the_alternative_pipelines_keep_different_features(small):
    study = pcs.Study(small, views="rna", preprocessing=stadrip_pipelines(small, genes=6), models=pcs.models.RidgeCV())
    kept = (
        study.select(drugs=small.drugs[0]).importances().groupby("preprocessing", sort=False)["feature"].agg(frozenset)
    )
    assert kept.map(len).tolist() == [6, 12, 6, 6, 6]
    assert kept.nunique() == 5
