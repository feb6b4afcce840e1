import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcs_drug.datasets import planted_markers, simulate, simulated_gene_sets
from pcs_drug.errors import InputError
from pcs_drug.preprocessing import Log


@pytest.fixture(scope="module")
def large():
    return simulate(n_lines=2000)


def logged(data, view):
    table = data.omics[view]
    return np.log1p(table) if view == "rna" else table.fillna(0)


def within_tissue(data, values):
    return values - values.groupby(data.samples["tissue"]).transform("mean")


def test_the_default_has_the_awkward_parts_of_real_data():
    data = simulate()
    rna, protein = data.omics["rna"], data.omics["protein"]
    assert (rna.shape, protein.shape, data.response.shape) == ((240, 400), (240, 60), (240, 6))
    assert Log("counts").fit(rna).logged_
    assert not Log("counts").fit(protein).logged_
    assert 0 < protein.isna().mean(axis=None) < data.response.isna().mean(axis=None) < 0.05
    assert data.measure.higher_is_sensitive
    assert (data.samples["tissue"].value_counts() < 8).tolist() == [False] * 5 + [True]
    patients = data.samples.groupby("group")["tissue"]
    assert (patients.size() == 2).sum() == 5
    assert (patients.nunique() == 1).all()


def test_the_seed_decides_the_data():
    assert simulate(seed=3).fingerprints == simulate(seed=3).fingerprints != simulate(seed=4).fingerprints


@pytest.mark.parametrize("seed", range(3))
def test_markers_lead_their_tables_in_the_stated_direction(seed):
    data = simulate(seed=seed)
    truth = planted_markers(seed=seed)
    assert len(truth) == 12
    for (drug, view), markers in truth.groupby(["drug", "view"]):
        r = logged(data, view)[:120].corrwith(data.response[drug])
        assert {"sensitive": r.idxmax(), "resistant": r.idxmin()} == markers.set_index("direction")["feature"].to_dict()


@pytest.mark.parametrize("view", ["rna", "protein"])
def test_the_null_drugs_have_no_marker_beyond_the_tissue(large, view):
    X, y = logged(large, view), large.response["TissueDrug1"]
    assert X.corrwith(y).abs().max() > 0.35
    assert within_tissue(large, X).corrwith(within_tissue(large, y)).abs().max() < 0.1
    assert X.corrwith(large.response["NoiseDrug1"]).abs().max() < 0.1


def test_the_pathway_is_many_weak_genes(large):
    X, y = logged(large, "rna"), large.response["PathwayDrug1"]
    pathway = list(simulated_gene_sets(n_lines=2000)["PLANTED_PATHWAY"])
    r = X.corrwith(y)
    assert set(r.nlargest(len(pathway)).index) == set(pathway)
    assert r.max() < 0.3
    assert X[pathway].sum(axis=1).corr(y) > 0.8


def test_genes_come_in_modules(large):
    r = within_tissue(large, logged(large, "rna")).corr()
    assert (r > 0.2).sum().median() == 10


@settings(max_examples=15)
@given(
    st.integers(12, 70), st.sampled_from([1, 2, 7, 300]), st.integers(10, 40), st.integers(4, 12), st.integers(0, 99)
)
def test_any_size_agrees_with_its_truth(n_lines, n_drugs, n_genes, n_proteins, seed):
    size = n_lines, n_drugs, n_genes, n_proteins
    data, truth = simulate(*size, seed=seed), planted_markers(*size, seed=seed)
    assert data.response.shape == (n_lines, n_drugs)
    assert pd.Series(data.response.to_numpy().ravel()).dropna().between(0, 8).all()
    assert not truth.duplicated(["drug", "feature"]).any()
    assert all(row.drug in data.drugs and row.feature in data.omics[row.view] for row in truth.itertuples())
    assert set().union(*simulated_gene_sets(*size, seed=seed).values()) <= set(data.omics["rna"])


@pytest.mark.parametrize("argument", [{"n_lines": 3}, {"n_drugs": 0}, {"n_genes": 20.5}, {"seed": -1}])
def test_a_bad_size_is_named(argument):
    with pytest.raises(InputError, match=next(iter(argument))):
        simulate(**argument)
