import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcs_drug as pcs
from pcs_drug.models import SGSR, ElasticNetCV, LassoCV

SETS = {f"set {k}": [f"G{j}" for j in range(10 * k, 10 * k + 15)] for k in range(14)}
both = pytest.mark.parametrize("make", [SGSR, SGSR.as_published])


def simulate(seed=0, n=150, planted=("set 3",), signs=(1, -1), noise=3.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 200))).add_prefix("G")
    genes = [gene for name in planted for gene in SETS[name]]
    return X, X[genes].to_numpy() @ np.resize(signs, len(genes)) + rng.normal(scale=noise, size=n)


@pytest.mark.parametrize("signs", [(1,), (1, -1)])
def test_a_pathway_of_weak_genes_is_found_and_beats_the_lasso(signs):
    X, y = simulate(n=1150, signs=signs, noise=4)
    model, lasso = SGSR(SETS).fit(X[:150], y[:150]), LassoCV().fit(X[:150], y[:150])
    assert model.selected_sets_ == ["set 3"]
    assert model.score(X[150:], y[150:]) > lasso.score(X[150:], y[150:]) + 0.1


def test_a_strong_gene_neither_brings_its_set_in_nor_hides_a_pathway():
    X, y = simulate(n=250)
    assert SGSR(SETS).fit(X, y + 5 * X["G107"]).selected_sets_ == ["set 3"]
    assert SGSR(SETS).fit(X, y[::-1] + 5 * X["G107"]).selected_sets_ == []


@both
def test_the_rounds_are_on_record(make):
    X, y = simulate(n=250, planted=("set 3", "set 9"))
    model = make(SETS, max_rounds=2).fit(X, y)
    assert sorted(model.selected_sets_) == ["set 3", "set 9"]
    assert model.candidate_errors_.idxmin(axis=1).tolist() == model.selected_sets_ == model.summary()["sets"]
    assert model.candidate_errors_.min(axis=1).tolist() == model.summary()["errors"][1:]
    assert (np.diff(model.errors_) < 0).all() and model.summary()["set_features"] == 30
    assert (model.coef_[30:45] != 0).all()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), X @ model.coef_ + model.intercept_)


def test_without_sets_it_is_the_lasso_or_the_elastic_net():
    X, y = simulate()
    dense = X.sum(axis=1) + y
    for model, response, expected in [
        (SGSR.as_published(SETS, max_rounds=0), dense, LassoCV()),
        (SGSR(SETS, max_rounds=0), dense, ElasticNetCV(l1_ratio=0.1)),
        (SGSR(SETS, max_rounds=0), y + 20 * X["G0"], LassoCV()),
    ]:
        np.testing.assert_allclose(model.fit(X, response).coef_, expected.fit(X, response).coef_, atol=1e-4)


@pytest.mark.parametrize("copies", ["none", "weights", "rows"])
def test_noise_gets_no_set_even_in_a_bootstrap(copies):
    chosen = 0
    for seed in range(20):
        X, y = simulate(seed, n=80, planted=())
        rows = np.random.default_rng(seed).integers(80, size=80)
        weight = np.bincount(rows, minlength=80)
        arguments = {"none": (X, y), "weights": (X, y, weight), "rows": (X.iloc[rows], y[rows])}[copies]
        chosen += bool(SGSR(SETS).fit(*arguments).selected_sets_)
    assert chosen <= 2


def test_a_set_that_only_marks_the_tissue_is_not_chosen():
    X, y = simulate(planted=())
    tissue = np.arange(150) % 2
    X[SETS["set 3"]] += 0.7 * tissue[:, None]
    assert SGSR(SETS).fit(X, y + 6 * tissue).selected_sets_ == ["set 3"]
    assert SGSR(SETS).fit(X, y + 6 * tissue, tissue=np.where(tissue, "lung", "skin")).selected_sets_ == []


@both
def test_weights_are_copies(make):
    X, y = simulate(n=180, noise=2)
    weight = np.arange(180) % 3
    rows = np.repeat(np.arange(180), weight)
    weighted = make(SETS, max_rounds=1).fit(X, np.where(weight, y, 1e6), weight)
    repeated = make(SETS, max_rounds=1).fit(X.iloc[rows], y[rows], groups=rows)
    assert weighted.selected_sets_ == repeated.selected_sets_ == ["set 3"]
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-3)


@both
@settings(max_examples=4)
@given(st.permutations([*SETS, "twin"]), st.integers(0, 100), st.sampled_from([1e-6, -3.0, 1e6]))
def test_no_order_and_no_unit_matters(make, names, seed, scale):
    X, y = simulate()
    sets = SETS | {"twin": SETS["set 3"][::-1]}
    first = make(sets, max_rounds=2).fit(X, y)
    other = X.sample(frac=1, axis=1, random_state=seed) * scale + scale
    second = make({name: sets[name] for name in names}, max_rounds=2).fit(other, y * scale)
    assert first.selected_sets_ == second.selected_sets_ and "twin" not in first.selected_sets_
    np.testing.assert_allclose(first.predict(X), second.predict(other) / scale, atol=1e-3)


@both
def test_awkward_sets_and_columns(make):
    X, y = simulate(n=120, noise=1)
    X = X.assign(G31=X["G30"], G32=1.0, G198=0.0, G199=0.0)
    sets = SETS | {"huge": list(X), "absent": ["Q1", "Q2"], "flat": ["G198", "G199"], "inside": SETS["set 3"][:4]}
    model = make(sets, max_rounds=2).fit(X, y)
    assert model.selected_sets_[0] == "set 3" and "absent" not in model.candidate_errors_
    assert model.candidate_errors_["huge"].isna().all() and model.candidate_errors_["inside"][1:].isna().all()
    assert model.coef_[30] == pytest.approx(model.coef_[31]) and model.coef_[32] == 0
    flat = make(sets).fit(X, np.full(120, 0.1))
    assert flat.selected_sets_ == [] and flat.predict(X) == pytest.approx(0.1)


def test_a_set_with_more_genes_than_lines_can_enter_with_a_ridge():
    X, noise = simulate(n=80, planted=(), noise=4)
    model = SGSR({"large": list(X)[:100], "other": list(X)[100:]}).fit(X, X.iloc[:, :100].sum(axis=1) + noise)
    assert model.selected_sets_ == ["large"]


def test_the_ways_to_name_columns_agree():
    X, y = simulate()
    numbers = {name: [int(gene[1:]) for gene in genes] for name, genes in SETS.items()}
    expected = SGSR(SETS).fit(X, y).coef_
    for model in [
        SGSR(SETS).fit(X.rename(columns=lambda gene: f"{gene} (1{gene[1:]})"), y),
        SGSR(SETS).fit(X.to_numpy(), y, symbols=[("OTHER", gene) for gene in X]),
        SGSR(numbers).fit(X.to_numpy(), y),
        SGSR({name: [f"x{j}" for j in columns] for name, columns in numbers.items()}).fit(X.to_numpy(), y),
    ]:
        np.testing.assert_allclose(model.coef_, expected)


@pytest.mark.parametrize(
    ("parameters", "keywords", "message"),
    [
        ({"gene_sets": {"entrez": ["1956"]}}, {}, "'1956'.*'G0'"),
        ({"max_rounds": -1}, {}, "max_rounds"),
        ({"min_size": 1.5}, {}, "min_size"),
        ({"alpha": 1e-4}, {}, "least p-value"),
        ({"alpha": None}, {}, "alpha=1"),
        ({"set_penalty": "lasso"}, {}, "set_penalty"),
        ({}, {"symbols": [("G0",)]}, "1 entries for 200"),
        ({}, {"tissue": ["lung"]}, "tissue must hold 150"),
    ],
)
def test_bad_input_is_refused(parameters, keywords, message):
    with pytest.raises(pcs.InputError, match=message):
        SGSR(SETS).set_params(**parameters).fit(*simulate(), **keywords)


def test_as_published_is_ordinary_parameters():
    assert clone(SGSR.as_published(SETS, cv=3)).get_params() == vars(
        SGSR(SETS, alpha=None, set_penalty="none", min_size=1, cv=3)
    )


@parametrize_with_checks([SGSR({"first": [0, "col_0"], "rest": range(1, 5)}, min_size=1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_in_a_study_sets_match_after_filters_and_across_tables():
    X, y = simulate(n=300)
    X = X.rename(index="line {}".format).assign(G0=0.0, G101=0.0)
    tables = {"a": X.iloc[:, :37], "b": X.iloc[:, 37:].rename(columns=lambda gene: f"{gene}|1{gene[1:]}")}
    study = pcs.Study(
        pcs.Dataset(tables, pd.Series(y, X.index, name="drug")),
        splits=pcs.splits(),
        views={"both": ("a", "b")},
        preprocessing=pcs.MinVariance(0.02),
        models={"sgsr": SGSR(SETS)},
        perturbations=pcs.bootstrap(10),
    )
    assert study.summaries()["summary"][0]["set_features"] == 15
    best = study.pathways().iloc[0]
    assert best["gene_set"] == "set 3" and best["score"] >= 0.7


def test_a_planted_pathway_on_real_expression(real_data):
    X = pcs.read_omics(real_data / "ccle/rnaseq_697.csv.gz")
    sets, rng = pcs.read_gmt(real_data / "gene_sets/kegg.gmt"), np.random.default_rng(0)
    genes = X[X.columns.intersection(sets["KEGG_WNT_SIGNALING_PATHWAY"])]
    signal = (genes / genes.std()) @ rng.choice([-1, 1], genes.shape[1])
    y = signal / signal.std() + rng.normal(scale=1.3, size=len(X))
    model, lasso = SGSR(sets).fit(X[::2], y[::2]), LassoCV().fit(X[::2], y[::2])
    assert model.selected_sets_[0] == "KEGG_WNT_SIGNALING_PATHWAY"
    assert model.score(X[1::2], y[1::2]) > lasso.score(X[1::2], y[1::2]) + 0.05
