import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.errors import InputError

SIZE = {"n_lines": 300, "n_drugs": 2, "n_genes": 20, "n_proteins": 16}
WHOLE = pcs.datasets.simulate(**SIZE)
MARKERS = pcs.datasets.planted_markers(**SIZE).query("view == 'protein'").reset_index(drop=True)
PROTEINS = WHOLE.omics["protein"]


@pytest.fixture(scope="module")
def study():
    ours = pcs.Dataset({"protein": PROTEINS[:150]}, WHOLE.response, WHOLE.samples, measure="ActArea")
    return pcs.Study(ours, models={"lasso": pcs.models.LassoCV()}, perturbations=pcs.bootstrap(5))


def second(proteins=PROTEINS, response=WHOLE.response, measure="ActArea", samples=WHOLE.samples):
    return pcs.Dataset({"rppa": proteins}, response, samples, measure=measure)


def test_findings_are_tested_within_tissues_on_unseen_patients(study):
    result = study.replicate(second(), MARKERS)
    roles, group = study.roles().iloc[:, 0], WHOLE.samples["group"]
    seen = group.isin(group[roles.index[roles.isin(["train", "validation"])]])
    assert set(result.left_out) == set(group.index[seen])
    assert result.findings["holds"].all()
    assert result.findings["direction"].tolist() == MARKERS["direction"].tolist()
    for row in result.findings.itertuples():
        pairs = pd.concat([PROTEINS[row.feature], WHOLE.response[row.drug]], axis=1)[~seen].dropna()
        within = pairs - pairs.groupby(WHOLE.samples["tissue"]).transform("mean")
        assert (row.n_lines, row.correlation) == (len(pairs), pytest.approx(within.corr().iloc[0, 1]))


def test_names_units_and_direction_do_not_matter(study):
    other = second(3 * PROTEINS.rename(columns=str.lower) - 20, 5 - WHOLE.response.rename(columns=str.upper), "ln IC50")
    plain, turned = study.replicate(second()), study.replicate(other)
    assert turned.drugs == {"MarkerDrug1": "MARKERDRUG1", "MarkerDrug2": "MARKERDRUG2"}
    assert (plain.accuracy[["pearson", "pearson_within_tissues"]] > 0.6).all(axis=None)
    pd.testing.assert_frame_equal(plain.accuracy, turned.accuracy)
    pd.testing.assert_frame_equal(plain.findings, turned.findings)


def test_an_opposite_effect_does_not_hold(study):
    result = study.replicate(second(response=-WHOLE.response), MARKERS)
    assert not result.findings["holds"].any()
    assert (result.accuracy["spearman"] < 0).all()


def test_what_cannot_be_tested_is_missing_rather_than_false(study):
    absent, constant = MARKERS["feature"][:2]
    other = second(PROTEINS.drop(columns=absent).assign(**{constant: 1.0}), WHOLE.response[["MarkerDrug1"]])
    assert study.replicate(other, MARKERS).findings["holds"].tolist() == [pd.NA, False, pd.NA, pd.NA]


def test_a_drug_measured_only_on_our_lines_has_no_scores(study):
    response = WHOLE.response.copy()
    response.loc[(study.roles().iloc[:, 0] != "train").reindex(response.index, fill_value=True), "MarkerDrug2"] = np.nan
    result = study.replicate(second(response=response), MARKERS)
    assert result.accuracy["pearson"].isna().tolist() == [False, True]
    assert result.findings["n_lines"].tolist()[2:] == [0, 0]


def test_no_findings_still_gives_the_accuracy(study):
    result = study.replicate(second(), MARKERS[:0])
    assert result.findings.empty
    assert "holds" in result.findings
    assert len(result.accuracy) == 2


def test_a_joined_view_is_checked_table_by_table():
    ours = pcs.Dataset({name: table[:150] for name, table in WHOLE.omics.items()}, WHOLE.response, measure="ActArea")
    study = pcs.Study(ours, views={"both": ("rna", "protein")}, models={"lasso": pcs.models.LassoCV()})
    markers = pcs.datasets.planted_markers(**SIZE)
    findings = markers.assign(feature=markers["view"] + ":" + markers["feature"], view="both")
    assert study.replicate(WHOLE, findings).findings["holds"].tolist() == [True] * 8


def test_two_classes_on_either_side(study):
    classes = (WHOLE.response > WHOLE.response.median()).astype(float).mask(WHOLE.response.isna())
    resistant = second(response=1 - classes, measure="resistant")
    ours = pcs.Study(
        pcs.Dataset({"protein": PROTEINS[:150]}, classes, WHOLE.samples, measure="responder"), models=study.models
    )
    for result in (ours.replicate(resistant, MARKERS), study.replicate(resistant, MARKERS)):
        assert result.findings["holds"].all()
        assert (result.accuracy["auroc"] > 0.75).all()
    assert (ours.replicate(second(), MARKERS).accuracy["spearman_within_tissues"] > 0.5).all()


def test_the_findings_of_discover_and_its_pathways(study):
    sets = {"markers": [MARKERS["feature"][0], *PROTEINS.columns.difference(MARKERS["feature"])[:2]]}
    found = pcs.discover(study.data, gene_sets=sets)
    result = found.replicate(second())
    assert result.findings.merge(MARKERS[["drug", "feature"]])["holds"].tolist() == [True] * len(MARKERS)
    assert set(result.accuracy["response"]) == {"as measured", "ranks"}
    assert (result.accuracy["pearson"] > 0.4).all()
    pathway = MARKERS[:1].assign(view="pathways in protein", feature="markers")
    assert found.replicate(second(), pathway).findings["holds"].tolist() == [True]


def test_lines_of_unknown_tissue_give_no_evidence(study):
    known = np.arange(len(WHOLE.samples)) % 2 == 0
    half = second(samples=WHOLE.samples.assign(tissue=WHOLE.samples["tissue"].where(known)))
    counts = (study.replicate(other, MARKERS).findings["n_lines"] for other in (half, second()))
    assert (next(counts) < 0.6 * next(counts)).all()


def test_unstated_measures_and_tissues_are_pointed_out():
    data = pcs.Dataset({"protein": PROTEINS[:150]}, WHOLE.response)
    with pytest.warns(UserWarning, match="run the same way"), pytest.warns(UserWarning, match="no tissues"):
        pcs.Study(data, models=pcs.models.LassoCV()).replicate(second(measure=None, samples=None), MARKERS)


@pytest.mark.parametrize(
    ("other", "findings", "message"),
    [
        (PROTEINS, MARKERS, "takes a pcs_drug.Dataset"),
        (second(response=WHOLE.response.add_prefix("other")), MARKERS, "no drug in common"),
        (second(PROTEINS.add_prefix("other")), MARKERS, "share features with none"),
        (second(PROTEINS[:15]), MARKERS, "were not trained on"),
        (second(measure="score"), MARKERS, "run the same way"),
        (second(), MARKERS.drop(columns="view"), "must be a table with the columns"),
        (second(), MARKERS.assign(drug="aspirin"), "name drug 'aspirin'"),
        (second(), MARKERS.assign(feature="nothing"), "no feature 'nothing'"),
    ],
)
def test_bad_input(study, other, findings, message):
    with pytest.raises(InputError, match=message):
        study.replicate(other, findings)
