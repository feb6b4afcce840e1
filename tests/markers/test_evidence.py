import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from tests.markers.screens import Screen


@pytest.fixture(scope="module")
def study():
    screen = Screen(300, n_drugs=2)
    screen.rna["twin"] = screen.rna["g0"] + 0.6 * screen.noise()
    screen.rna["cousin"] = screen.rna["g0"] + 1.8 * screen.noise()
    screen.events[["TP53_mut", "single"]] = np.column_stack([screen.events.pop("m0"), np.arange(300) == 0])
    screen.y["d0"] += screen.rna["g0"] - 2 * screen.events["TP53_mut"]
    return screen.study("rna", "events")


def test_every_feature_has_a_rank_and_findings_come_first(study):
    table, findings = study.evidence(), study.findings()
    assert len(table) == 2 * (42 + 21)
    assert all(own["rank"].tolist() == list(range(1, len(own) + 1)) for _, own in table.groupby(["drug", "view"]))
    shared = ["drug", "view", "feature", "rank", "direction", "effect", "lower", "upper", "p_value", "q_value"]
    leads = table[table["rank"] == table["finding"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(leads[shared], findings[shared], check_dtype=False)


@pytest.mark.parametrize(
    ("feature", "verdict", "finding"),
    [
        ("g0", "A finding", 1),
        ("twin", "stands in for g0", 1),
        ("cousin", "adds too little", 0),
        ("g5", "no sign", 0),
        ("single", "too few", 0),
        ("tp53", "A finding", 1),
    ],
)
def test_the_verdict_says_why(study, feature, verdict, finding):
    (row,) = study.evidence("d0", feature).fillna({"finding": 0}).itertuples()
    assert verdict in row.verdict
    assert row.finding == finding


def test_p_values_of_unrelated_features_are_not_too_small(study):
    p = study.evidence("d1")["p_value"].dropna()
    assert (p < 0.05).mean() < 0.12 and 0.35 < p.median() < 0.85


@pytest.mark.parametrize(("asked", "message"), [(("d0", "twim"), "Did you mean 'twin'"), (("aspirin",), "aspirin")])
def test_an_unknown_name_is_an_error(study, asked, message):
    with pytest.raises(pcs.InputError, match=message):
        study.evidence(*asked)


def test_a_target_that_nearly_all_drugs_share_is_read_early_under_each_of_them():
    screen = Screen(n_drugs=9, n_genes=80)
    screen.y += np.outer(screen.rna["g0"], [1.2] * 7 + [0.35, 0])
    others = [f"g{n}" for n in range(1, 16)]
    screen.rna[others] += 1.5 * (own := screen.noise())[:, None]
    screen.y["d0"] += 0.8 * own
    study = screen.study()
    general = study.findings().query("scope == 'general'").iloc[0]
    table = study.evidence(features="g0").set_index("drug")
    listed = table.loc[general["drugs"].split(", ")]
    assert general["feature"] == "g0" and listed.index.tolist() == [f"d{n}" for n in range(8)]
    assert (listed["rank"] <= 3).all() and (listed["q_value"] <= 0.1).all()
    assert table.loc["d8", "q_value"] > 0.1
