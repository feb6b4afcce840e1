"""Findings follow the consensus of several screens, and never the luckiest of them."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

import pcs_drug as pcs
from pcs_drug.errors import InputError
from pcs_drug.markers.screens import disagreement

N = 900
LINES = pd.Index([f"L{at:03}" for at in range(N)])
SAMPLES = pd.DataFrame({"tissue": np.tile(["lung", "skin", "blood"], N // 3)}, LINES)
RNA = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 20)), LINES).add_prefix("G")
#: G0 acts in every screen, G1 in the first alone, and G2 more in the first than in the others.
EFFECTS = {"a": [0.3, -0.5, 0.5], "b": [0.3, -0.03, 0.25], "c": [0.3, 0.03, 0.25]}


@pytest.fixture(scope="module")
def screens():
    rng = np.random.default_rng(1)
    shared = rng.normal(0, 0.5, N)
    responses = {
        name: (RNA.iloc[:, :3] @ effects + shared + rng.normal(0, 0.6, N)).rename("drug")
        for name, effects in EFFECTS.items()
    }
    made = {name: pcs.Dataset({"rna": RNA}, y, SAMPLES, measure="ActArea") for name, y in responses.items()}
    return made | {"c": pcs.Dataset({"rna": RNA}, -100 * responses["c"][:600], SAMPLES, measure="AUC")}


@pytest.fixture(scope="module")
def study(screens):
    return pcs.discover(pcs.pool(screens), progress=False)


def test_one_screen_makes_no_finding(study):
    evidence = study.evidence().set_index("feature")
    assert set(evidence.index[evidence["q_value"] <= 0.1]) == {"G0", "G2"}
    assert evidence.loc["G1", "upper"] < -0.1  # the consensus alone would have passed it
    assert "one screen" in evidence.loc["G1", "verdict"]


def test_a_second_table_tests_findings_and_makes_none(screens):
    alone = pcs.discover(screens["b"])
    both = pcs.discover(screens["b"], responses={"a": screens["a"]})
    pd.testing.assert_series_equal(both.evidence()["q_value"], alone.evidence()["q_value"])
    assert both.survival().query("choice == 'a'")["holds"].all()


def test_each_screens_effect_is_that_of_least_squares_in_its_own_sds(study, screens):
    table = study.by_screen()
    assert table.groupby("feature")["screen"].agg(list).tolist() == [["a", "b", "c"]] * 2
    first = table["feature"][0]
    for row in table[table["feature"] == first].itertuples():
        data = screens[row.screen]
        pair = pd.concat([RNA[first], data.response["drug"]], axis=1).dropna()
        within = pair - pair.groupby(SAMPLES["tissue"]).transform("mean")
        slope = np.polyfit(within[first], within["drug"] / within["drug"].std(ddof=0), 1)[0]
        turned = slope if data.measure.higher_is_sensitive else -slope
        assert row.effect == pytest.approx(turned * RNA[first].std(), rel=0.01)
        assert (row.n_lines, row.lower < row.effect < row.upper) == (len(pair), True)
    assert table.groupby("feature")["disagreement"].first()["G2"] > 0.8


def test_screens_that_share_lines_and_agree_seldom_seem_to_differ():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1, 200))
    errors = rng.normal(size=(400, 1, 200)) + rng.normal(0, 0.5, (400, 3, 200))
    influences = x * errors / np.square(x).sum(axis=2, keepdims=True)
    p = np.array([disagreement(each.sum(axis=1), np.linalg.norm(each, axis=1), each)[1] for each in influences])
    assert 0.02 < np.mean(p < 0.05) < 0.08


def test_the_forest_has_a_row_for_the_consensus_and_for_each_screen(study):
    _, ax = plt.subplots()
    assert pcs.plot.by_screen(study, "drug", "G0", ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == ["G0", "a", "b", "c"]
    plt.close("all")


def test_one_screen_is_no_pool(screens):
    with pytest.raises(InputError, match="several screens"):
        pcs.discover(screens["a"]).by_screen()
