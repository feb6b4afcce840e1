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
        patients = pairs.groupby(group).mean()
        within = patients - patients.groupby(WHOLE.samples["tissue"].groupby(group).first()).transform("mean")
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
        (second(PROTEINS[:12]), MARKERS, "were not trained on"),
        (second(measure="score"), MARKERS, "run the same way"),
        (second(), MARKERS.drop(columns="view"), "must be a table with the columns"),
        (second(), MARKERS.assign(within="lung"), "subgroup's marker"),
        (second(), MARKERS.assign(drug="aspirin"), "name drug 'aspirin'"),
        (second(), MARKERS.assign(feature="nothing"), "no feature 'nothing'"),
    ],
)
def test_bad_input(study, other, findings, message):
    with pytest.raises(InputError, match=message):
        study.replicate(other, findings)


def confounded(seed, effect=-1.0, names="L", **columns):
    """A run raises both G0 and the response, which G0 itself changes by ``effect``."""
    rng = np.random.default_rng(seed)
    lines = [f"{names}{at:03}" for at in range(150)]
    run = rng.integers(2, size=150)
    rna = pd.DataFrame(rng.normal(size=(150, 12)), lines).add_prefix("G")
    y = effect * rna["G0"] + 6 * run + rng.normal(size=150)
    rna["G0"] += 4 * run
    samples = pd.DataFrame({"tissue": rng.choice(["lung", "skin"], 150), "run": run}, lines)
    return pcs.Dataset({"rna": rna}, y.rename("drug"), samples.rename(columns=columns), measure="ln IC50")


@pytest.mark.parametrize(("effect", "holds"), [(-1, True), (0, False), (1, False)])
def test_the_findings_own_direction_is_tested_with_the_same_things_held_fixed(effect, holds):
    result = pcs.discover(confounded(0), adjust="run").replicate(confounded(1, effect, "M"))
    assert result.findings[["feature", "direction", "holds", "note"]].to_numpy().tolist() == [
        ["G0", "sensitive", holds, ""]
    ]


def test_a_column_that_the_other_dataset_lacks_is_named():
    study = pcs.discover(confounded(0), adjust="run")
    with pytest.warns(UserWarning, match="no usable column 'run'"):
        row = study.replicate(confounded(1, 0, "M", run="month")).findings.iloc[0]
    assert (row.direction, row.holds, "'run'" in row.note) == ("sensitive", False, True)


def test_the_other_datasets_own_batch_is_held_fixed():
    study = pcs.discover(confounded(0, run="batch"))
    with pytest.warns(UserWarning, match="no usable column 'batch'"):
        assert study.replicate(confounded(1, -1, "M", run="plate")).findings["holds"].tolist() == [True]


def test_the_same_lines_are_reported_apart_from_new_ones(study):
    ours = WHOLE.lines.isin(study.data.lines)
    response = WHOLE.response.mul(np.where(ours, 1, -1), axis=0)
    result = study.replicate(second(PROTEINS[~WHOLE.lines.isin(study.data.lines[study.grid.test])], response), MARKERS)
    assert result.same_lines["holds"].all()
    assert not result.findings["holds"].any()
    assert result.same_lines["n_lines"].max() <= study.grid.development.sum()
    assert "On the same lines, measured again: 4 of 4" in repr(result)


def test_with_no_new_lines_the_same_ones_are_still_tested():
    data = confounded(0, run="batch")
    result = pcs.discover(data).replicate(data)
    assert (result.findings["holds"].tolist(), result.same_lines["holds"].tolist()) == ([pd.NA], [True])
    assert result.accuracy.empty


def test_our_lines_under_other_names_are_not_new():
    study = pcs.discover(confounded(0, run="batch"))
    result = study.replicate(confounded(0, names="M", run="batch"))
    assert (len(result.left_out), result.same_lines["n_lines"][0], result.findings["n_lines"][0]) == (150, 150, 0)


def test_the_findings_own_scale_and_preprocessing_are_used():
    def screen(seed, names):
        rng = np.random.default_rng(seed)
        lines = [f"{names}{at:03}" for at in range(200)]
        rna = pd.DataFrame(rng.normal(size=(200, 6)), lines).add_prefix("G")
        product = rna["G0"] * rna["G1"]
        ic50 = np.exp(rng.normal(0, 0.4, 200) - product.clip(-1, 1))
        ic50[product.nlargest(6).index] = 1000  # a few of the sensitive kind are at the top dose
        return pcs.Dataset({"rna": rna}, ic50.rename("drug"), pd.DataFrame({"tissue": "lung"}, lines), measure="IC50")

    step = {"levels": lambda X: X.assign(both=(X["G0"] * X["G1"]).clip(-1, 1))}
    study = pcs.discover(screen(0, "L"), preprocessing=step, responses={"as measured": "ranks"})
    row = study.replicate(screen(1, "M")).findings.iloc[0]
    assert (row.feature, row.direction, row.holds, row.note) == ("both", "sensitive", True, "")


def test_a_step_that_knows_only_our_lines_is_done_without():
    data = confounded(0, run="batch")
    batch = data.samples["batch"]
    step = {"levels": lambda X: X - X.groupby(batch.loc[X.index]).transform("mean")}
    with pytest.warns(UserWarning, match="tested without it"), pytest.warns(UserWarning, match="left out"):
        result = pcs.discover(data, preprocessing=step).replicate(confounded(1, -1, "M", run="batch"))
    assert result.findings["holds"].tolist() == [True]


def test_general_sensitivity_is_held_fixed_as_the_other_screen_has_it():
    def screen(seed, names, effect):
        rng = np.random.default_rng(seed)
        lines = [f"{names}{at:03}" for at in range(200)]
        rna = pd.DataFrame(rng.normal(size=(200, 6)), lines).add_prefix("G")
        general = 2 * rng.normal(size=200) + (effect == 0) * rna["G0"].to_numpy()
        response = pd.DataFrame(general[:, None] + rng.normal(0, 0.3, (200, 6)), lines).add_prefix("D")
        response["D0"] += effect * rna["G0"]
        return pcs.Dataset({"rna": rna}, response, pd.DataFrame({"tissue": "lung"}, lines), measure="ActArea")

    study = pcs.discover(screen(0, "L", 0.7)).select(drugs="D0")
    assert "general sensitivity" in study.findings()["adjustment"][0]
    assert [study.replicate(screen(1, "M", effect)).findings["holds"][0] for effect in (0.7, 0)] == [True, False]
