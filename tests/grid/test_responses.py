"""The responses axis: each choice is learnt from training lines, and held-out lines are put on its scale."""

import numpy as np
import pandas as pd
import pytest
import vflow
from scipy.stats import percentileofscore
from sklearn.linear_model import Lasso, Ridge

import pcs_drug as pcs
from pcs_drug.data.general import GeneralSensitivity

LINES = [f"L{i:03}" for i in range(90)]
ROLES = pd.Series(["train", "train", "train", "validation", "test"] * 18, LINES)
TRAIN = ROLES == "train"


@pytest.fixture(scope="module")
def screen():
    """Gene a marks drug d0 alone, and gene b general sensitivity."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 6)), LINES, list("abcdef"))
    Y = pd.DataFrame(rng.normal(0, 0.4, (90, 8)) + 2 * X[["b"]].to_numpy(), LINES).add_prefix("d")
    Y["d0"] += X["a"]
    return X, Y.mask(rng.random(Y.shape) < 0.05)


def study(X, Y, responses, **axes):
    axes = {"models": {"ridge": Ridge()}, "perturbations": pcs.bootstrap(3), "splits": {"given": ROLES}} | axes
    return pcs.Study(pcs.Dataset({"rna": X}, Y, measure="ln IC50"), responses=responses, **axes)


def observed(made):
    return made.predictions().pivot(index="cell_line", columns="drug", values="observed")


CHOICES = {
    "ranks": lambda Y: "ranks",
    "relative": lambda Y: "relative",
    "standardised": lambda Y: lambda y: (y - y.mean()) / y.std(),
    "classes": lambda Y: lambda y: y < y.median(),
    "second table": lambda Y: np.exp(Y / 100),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_held_out_rows_change_nothing_fitted(screen, choice):
    X, Y = screen
    other = Y.where(TRAIN, np.random.default_rng(1).normal(0, 9, Y.shape), axis=0)
    before, after = (study(X, y, {choice: CHOICES[choice](y)}) for y in (Y, other))
    assert not before.scores()["r2"].equals(after.scores()["r2"])
    pd.testing.assert_frame_equal(before.importances(), after.importances(), check_exact=True)
    pd.testing.assert_frame_equal(before.stability(), after.stability(), check_exact=True)
    both = before.predictions().merge(after.predictions(), on=["drug", "cell_line"])
    assert both["prediction_x"].equals(both["prediction_y"])


def test_held_out_lines_are_put_on_the_training_scale(screen):
    X, Y = screen
    held = Y[ROLES == "validation"]
    quantiles = {d: percentileofscore(Y.loc[TRAIN, d].dropna(), held[d], kind="mean") / 100 for d in Y}
    np.testing.assert_allclose(observed(study(X, Y, "ranks")), pd.DataFrame(quantiles))
    relative = GeneralSensitivity.learn(Y[TRAIN].to_numpy()).relative(held.to_numpy())
    np.testing.assert_allclose(observed(study(X, Y, "relative")), relative)
    np.testing.assert_allclose(observed(study(X, Y, np.tanh)), np.tanh(held))
    among_training_lines = held.apply(lambda y: [(Y.loc[TRAIN, y.name] < v).sum() + 1 + 0 * v for v in y])
    np.testing.assert_allclose(observed(study(X, Y, lambda y: y.rank())), among_training_lines)


def test_the_test_set_is_scored_on_the_same_scale(screen):
    scores = study(*screen, "ranks").test()
    assert scores["mse"].max() < 0.05 < 0.7 < scores["r2"].min()


def test_the_relative_response_brings_out_the_drugs_own_marker(screen):
    table = study(*screen, [None, "relative"]).select(drugs="d0").stability()
    assert table.loc[table.groupby("response")["score"].idxmax(), "feature"].tolist() == ["b", "a"]


def test_tables_name_the_response_only_where_it_varies(screen):
    made = study(*screen, [None, "ranks"]).select(drugs=["d0", "d1"])
    one = made.select(responses="as measured")
    for question in ("scores", "predictions", "importances", "summaries", "screening", "compare", "stability"):
        table, plain = getattr(made, question)(), getattr(one, question)()
        assert table["response"].unique().tolist() == ["as measured", "ranks"]
        own = table[table.pop("response") == "as measured"].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, plain)
    assert set(made.view_worth(1)["response"]) == set(vflow.dict_to_df(made.to_vflow())["response"])
    assert made.sensitivity().set_index("axis").loc["response", "r2_range"] > 0
    assert type(made.responses) is vflow.Vset


def test_each_response_is_screened_on_its_own(screen):
    X, Y = screen
    shuffled = Y.sample(frac=1, random_state=0).set_axis(Y.index)
    kept = study(X, Y, {"real": None, "shuffled": shuffled}, models=Lasso(0.8)).select(drugs="d1").screen()
    assert kept.screening()["passed"].tolist() == [True, False]
    assert set(kept.stability()["response"]) == {"real"}


def test_each_choice_has_its_own_direction(screen):
    X, Y = screen

    stated = pcs.Dataset({"rna": X}, -Y, measure="ActArea")
    choices = {
        "ranks": "ranks",
        "AAC": -Y,
        "stated": stated,
        "minus": np.negative,
        "far": lambda y: (y - y.median()) ** 2,
        "other": Y,
    }
    grid = study(X, Y, choices).grid
    assert [grid.response(c).measure.higher_is_sensitive for c in choices] == [False, True, True, True, None, None]


def test_a_second_table_may_lack_drugs_and_lines(screen):
    X, Y = screen
    made = study(X, Y, {"first": None, "second": Y[["d1"]].iloc[::-1].iloc[:70].rename(columns=str.upper)})
    assert made.scores().query("response == 'second'")["drug"].tolist() == ["d1"]
    assert len(made.skipped()) == 7


def test_resamples_can_run_once_on_all_lines_and_some_responses(screen, fitted):
    once = pcs.perturb(pcs.bootstrap(3), each_split=False, responses="ranks")
    made = study(*screen, [None, "ranks"], splits=pcs.kfold(3), perturbations=once).select(drugs="d0")
    table = made.stability()
    assert [labels[2] for labels in fitted] == ["development"] * 3
    assert list(table) == ["drug", "view", "model", "response", "feature", "score"]
    assert set(table["response"]) == {"ranks"}
    assert made.status()["tasks"].tolist() == [6, 3]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("rank", "must be None, 'ranks'"),
        ("relative", "at least 5 drugs"),
        (lambda y: y.mean(), "lines by drugs"),
        (lambda y: y["absent"], "KeyError"),
        (lambda y: y / 0, "infinite"),
    ],
)
def test_a_bad_choice_is_refused_at_once(screen, choice, message):
    with pytest.raises(pcs.InputError, match=message):
        study(screen[0], screen[1][["d0", "d1"]], {"bad": choice})


def test_concentrations_are_studied_as_logs_and_given_back_as_concentrations(tmp_path):
    whole = pcs.datasets.simulate(n_drugs=1, n_proteins=20)
    omics = {"protein": whole.omics["protein"]}
    logs = pcs.Dataset(omics, -whole.response, whole.samples, measure="ln IC50")
    raw = pcs.Dataset(omics, np.exp(-whole.response), whole.samples, measure="IC50 (uM)")
    of_logs, of_raw = pcs.discover(logs), pcs.discover(raw)
    columns = ["feature", "direction", "effect", "q_value"]
    pd.testing.assert_frame_equal(of_raw.evidence()[columns], of_logs.evidence()[columns], rtol=1e-3)
    pd.testing.assert_series_equal(
        of_raw.cutoffs(responder=0.01)["cutoff"], of_logs.cutoffs(responder=np.log(0.01))["cutoff"]
    )
    assert of_raw.replicate(logs).same_lines["holds"].all()

    predictors = [pcs.Study(data, models=pcs.models.RidgeCV()).predictor(n_boot=10) for data in (logs, raw)]
    in_logs, in_units = (
        predictors[0].predict(omics),
        pcs.load_predictor(predictors[1].save(tmp_path / "m")).predict(omics),
    )
    assert "IC50 (uM)" in in_units.attrs["scale"]
    assert np.corrcoef(np.log(in_units["prediction"]), in_logs["prediction"])[0, 1] > 0.99
    assert list(pcs.discover(raw, responses={"as measured": None}).grid.axes.response.choices) == [
        "as measured",
        "ranks",
    ]
    with pytest.raises(pcs.InputError, match="positive values"):
        pcs.Study(logs, responses="log")
