"""Sample columns: in the views that models see, and in the adjustments that set their baselines."""

import numpy as np
import pandas as pd
import pytest
import vflow
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import pcs_drug as pcs

LINES = [f"L{i:03}" for i in range(120)]
ROLES = pd.Series(["train", "train", "validation", "test"] * 30, LINES)


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    events = pd.DataFrame(rng.random((120, 3)) < 0.4, LINES, ["TP53_mut", "KRAS_mut", "KRAS_gain"]).astype(float)
    rna = pd.DataFrame(rng.lognormal(4, 1, (120, 3)), LINES, ["MDM2 (4193)", "EGFR (1956)", "MYC (4609)"])
    samples = pd.DataFrame({"tissue": rng.choice(["lung", "skin", "bone"], 120), "age": rng.normal(60, 9, 120)}, LINES)
    samples["batch"] = rng.choice(["x", "y"], 120)
    y = 4 * (samples["tissue"] == "skin") + 3 * events["TP53_mut"] + samples["age"] / 9 + rng.normal(0, 0.3, 120)
    return {"events": events, "rna": rna}, y.rename("drug"), samples


def study(omics, y, samples, **axes):
    axes = {"models": {"ols": LinearRegression()}, "perturbations": pcs.bootstrap(2)} | axes
    return pcs.Study(pcs.Dataset(omics, y, samples, batches=[]), splits={"given": ROLES}, **axes)


def test_a_view_of_columns_and_features_is_the_regression_by_hand(tables):
    omics, y, samples = tables
    made = study(*tables, views={"all": ("tissue", "age", "TP53", "rna:MDM2")}, preprocessing=[[pcs.Log("counts")]])
    X = pd.get_dummies(samples[["tissue", "age"]]).join(
        [omics["events"]["TP53_mut"], np.log1p(omics["rna"].iloc[:, 0])]
    )
    by_hand = LinearRegression().fit(X[ROLES == "train"], y[ROLES == "train"]).predict(X[ROLES == "validation"])
    np.testing.assert_allclose(made.predictions()["prediction"], by_hand)
    assert made.stability()["feature"].tolist()[2:] == [
        *["samples:tissue=skin", "samples:age", "events:TP53_mut", "rna:MDM2 (4193)"]
    ]


def test_a_marker_is_weighed_against_the_tissue_alone(tables):
    made = study(*tables, views={"tissue": "tissue", "tissue and TP53": ("tissue", "TP53")})
    scores = made.scores()
    assert scores["r2"][0] == pytest.approx(scores["tissue_baseline_r2"][0])
    assert made.compare(across_views=True)["behind_best"][0] > 0.1
    assert (made.view_worth(2)["worth"][1:] > 0.5).all()


def test_no_filter_drops_what_a_view_names(tables):
    made = study(*tables, views={"v": ("age", "TP53", "rna")}, preprocessing=pcs.MinVariance(200))
    assert {"samples:age", "events:TP53_mut"} < set(made.importances()["feature"])


def test_held_out_values_and_labels_change_nothing_fitted(tables):
    omics, y, samples = tables
    other = samples.assign(age=samples["age"].where(ROLES == "train", 0))
    other["batch"] = samples["batch"].where(ROLES == "train", "a new one")
    axes = {"views": {"v": ("batch", "age", "events")}, "models": pcs.models.RandomForest(5)}
    before, after = (study(omics, y, each, **axes).importances() for each in (samples, other))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_a_missing_value_gets_the_training_average_on_record(tables):
    omics, y, samples = tables
    gappy = samples.assign(age=samples["age"].drop(["L000", "L002"]), batch=samples["batch"].drop("L001"))
    made = study(omics, y, gappy, views={"age": "age", "batch": "batch"})
    assert made.predictions().set_index(["view", "cell_line"])["prediction"]["age", "L002"] == pytest.approx(
        y[ROLES == "train"].mean()
    )
    assert [decision.items for decision in made.grid.decisions] == [("L000", "L002"), ("L001",)]


@pytest.mark.parametrize(
    ("view", "message"),
    [("KRAS", "events:KRAS_mut"), ("weight", "sample columns"), (("TP53", "events"), "twice"), (3, "must name")],
)
def test_a_name_must_mean_one_thing(tables, view, message):
    with pytest.raises(pcs.InputError, match=message):
        study(*tables, views={"v": view})


def baseline_by_hand(y, samples):
    """The tissue's mean, and a ridge on the age and a cubic of its rank, each scaled on the training lines."""
    train, validation, age = ROLES == "train", ROLES == "validation", samples["age"]
    rank = age.map(lambda own: (age[train] < own).sum() + ((age[train] == own).sum() + 1) / 2) / train.sum() - 0.5
    terms = pd.concat([age, rank, rank**2, rank**3], axis=1)
    X = np.hstack([terms / terms[train].std(), pd.get_dummies(samples["tissue"])])
    penalty = np.eye(4, X.shape[1])
    weights = np.linalg.lstsq(np.vstack([X[train], penalty]), np.r_[y[train], np.zeros(4)])[0]
    return r2_score(y[validation], X[validation] @ weights)


def test_adjustments_change_baselines_and_no_fit(tables, fitted):
    made = study(*tables, views="events", adjustments={"tissue": None, "age": "age"})
    scores = made.scores().set_index("adjustment")
    assert len(fitted) == 1
    assert scores["r2"].nunique() == scores["tissue_baseline_r2"].nunique() == 1
    assert scores.loc["tissue", "adjusted_baseline_r2"] == scores.loc["tissue", "tissue_baseline_r2"]
    assert scores.loc["age", "adjusted_baseline_r2"] == pytest.approx(baseline_by_hand(*tables[1:]))
    for table in (made.screening(), made.compare()):
        gains = (scores["r2"] - scores["adjusted_baseline_r2"]).tolist()
        assert table["adjusted_gain"].tolist() == pytest.approx(gains)
    assert list(vflow.dict_to_df(made.to_vflow())["adjustment"]) == ["tissue", "age"]
    assert {"adjustment", "adjusted_baseline_r2"} & set(made.select(adjustments="age").scores()) == {
        "adjusted_baseline_r2"
    }
    assert not {"adjustment", "adjusted_baseline_r2"} & set(made.select(adjustments="tissue").scores())


def test_a_label_that_all_training_lines_share_is_no_error(tables):
    omics, y, samples = tables
    one_batch = samples.assign(batch=np.where(ROLES == "train", "x", "y"))
    with_it, without = (study(omics, y, one_batch, views={"v": view}).scores() for view in [("batch", "age"), "age"])
    assert with_it["r2"].item() == pytest.approx(without["r2"].item())
