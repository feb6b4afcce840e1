import numpy as np
import pandas as pd
import pytest

from pcs_drug import Dataset, read_response, read_samples
from pcs_drug.data.measure import Measure
from pcs_drug.datasets import load_ccle, load_stadrip


@pytest.fixture(scope="module")
def ccle(real_data):
    return load_ccle(real_data / "ccle")


def test_stadrip_carries_the_papers_split_and_measure(real_data):
    data = load_stadrip(real_data / "stadrip")
    assert data.samples["split"].value_counts().to_dict() == {"train": 180, "validation": 96, "test": 94}
    assert data.samples.at["X639V_URINARY_TRACT", "tissue"] == "URINARY_TRACT"
    assert data.measure == Measure("ActArea", True)


@pytest.mark.parametrize("stem", ["protein", "drug_resp"])
def test_the_original_files_give_the_papers_values(real_data, ccle, stem):
    parts = [real_data / "stadrip" / f"{stem}{suffix}.csv" for suffix in ("", "_valid", "_test")]
    paper = pd.concat(pd.read_csv(part, index_col=0) for part in parts)
    ours = ccle.omics["protein"] if stem == "protein" else ccle.response
    shared = load_stadrip(real_data / "stadrip").shared_lines(ccle)
    assert len(shared) == 370
    np.testing.assert_allclose(ours.loc[paper.index.map(shared), paper.columns], paper, rtol=1e-14)


def test_antibodies_have_their_genes(ccle):
    symbols = dict(zip(ccle.omics["protein"].columns, ccle.symbols("protein"), strict=True))
    assert symbols["Akt_pS473"] == ("AKT1", "AKT2", "AKT3")


def test_depmaps_table_joins_ids_and_patients(real_data, ccle):
    models = read_samples(real_data / "ccle" / "Model_24Q2.csv")
    depmap_id = dict(zip(models["CCLEName"], models.index, strict=True))
    response = read_response(real_data / "ccle" / "CCLE_NP24.2009_Drug_data_2015.02.24.csv")
    data = Dataset({"protein": ccle.omics["protein"].rename(index=depmap_id)}, response, models)
    assert data.omics["protein"].equals(ccle.omics["protein"])
    assert data.samples.at["SKBR3_BREAST", "group"] == data.samples.at["AU565_BREAST", "group"]
