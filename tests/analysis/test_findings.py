import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.analysis.signature import most_stable
from pcs_drug.analysis.stability import Pooled

SIZE = {"n_lines": 200, "n_drugs": 1, "n_genes": 30, "n_proteins": 16}
MODELS = {"lasso": pcs.models.LassoCV(), "forest": pcs.models.RandomForest(20)}


@pytest.fixture(scope="module")
def data():
    return pcs.datasets.simulate(**SIZE)


@pytest.fixture(scope="module")
def markers():
    return pcs.datasets.planted_markers(**SIZE)


def study_of(data, omics=None, measure="ActArea", **options):
    data = pcs.Dataset(omics or data.omics, data.response, data.samples, measure=measure)
    return pcs.Study(data, **{"models": MODELS, "perturbations": pcs.bootstrap(10)} | options)


def test_planted_markers_are_found_with_their_directions(data, markers):
    found = study_of(data).findings()
    assert set(found[markers.columns].itertuples(index=False)) == set(markers.itertuples(index=False))
    assert found["rank"].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("measure", "said"), [("ActArea", "sensitive"), ("IC50", "resistant"), ("score", "higher response")]
)
def test_direction_follows_the_measure(data, measure, said):
    found = study_of(data, measure=measure, views="protein").findings(2, None)
    assert found.loc[found["effect"] > 0, "direction"].tolist() == [said]


def test_the_intersection_and_its_stability_agree_with_the_stability_table(data):
    study = study_of(data, views="protein", models={n: pcs.models.RandomForest(n) for n in (5, 6)})
    scores = study.stability().pivot(index="feature", columns="model", values="score")
    ranks = scores.rank(ascending=False)
    found = study.findings(6, None).set_index("feature")
    assert set(found.index) == set(ranks.index[(ranks <= 6).all(axis=1)])
    assert ranks.loc[found.index].sum(axis=1).is_monotonic_increasing
    np.testing.assert_allclose(found["stability"], np.sqrt(scores.loc[found.index].prod(axis=1)))


def test_raw_and_logged_counts_give_the_same_findings(data):
    raw, logged = (
        study_of(data, {"rna": table}).findings() for table in (data.omics["rna"], np.log1p(data.omics["rna"]))
    )
    assert len(raw)
    pd.testing.assert_frame_equal(raw, logged)


def test_stand_ins_are_named_despite_constant_and_empty_features(data, markers):
    marker, proteins = markers["feature"].iloc[-1], data.omics["protein"]
    twin = np.random.default_rng(0).normal(0, 0.5, len(proteins)) - proteins[marker]
    study = study_of(data, {"protein": proteins.assign(twin=twin, flat=1.0, empty=np.nan)})
    training = study.roles().iloc[:, 0] == "train"
    name, r = study.findings(5, None).set_index("feature").loc[marker, "stand_ins"].split()
    assert name == "twin"
    assert float(r.strip("()")) == pytest.approx(twin[training].corr(proteins[marker]), abs=0.02)


def test_holds_in_is_the_share_of_settings_with_the_feature(data):
    choices = {"all": None, "some": pcs.TopVariance(10)}
    study = study_of(data, views="protein", splits=pcs.splits(2), preprocessing=choices, perturbations=pcs.bootstrap(4))
    each = [study.select(splits=s, preprocessing=p).signature(6, None) for s in ("split 1", "split 2") for p in choices]
    shares = pd.concat(each)["feature"].value_counts() / 4
    found = study.findings(6, None).set_index("feature")["holds_in"]
    assert found.min() < 1
    assert found.to_dict() == {feature: shares.get(feature, 0) for feature in found.index}


def test_no_findings_is_an_empty_table_of_the_same_shape(data):
    empty = study_of(data, models={"kernel": pcs.models.KernelRidge()}).findings()
    full = study_of(data, views="protein").findings(2, None)
    assert empty.empty
    assert empty.dtypes.iloc[3:].to_dict() == full.dtypes.iloc[3:].to_dict()


def test_ties_go_by_weight_then_name_and_zero_never_ranks():
    model = Pooled(np.array([1, 1, 1, 0.0]), np.array([0.2, 0.2, 0.6, 0]))
    assert most_stable(model, np.array(["b", "a", "c", "d"]), 4) == [2, 1, 0]
