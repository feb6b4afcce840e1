"""Several screens become one dataset, whatever their names, measures and lines."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.errors import InputError

N = 240
RNG = np.random.default_rng(0)
LINES = pd.Index([f"L{at:03}" for at in range(N)])
SAMPLES = pd.DataFrame({"tissue": np.tile(["lung", "skin", "blood"], N // 3)}, LINES)
RNA = pd.DataFrame(RNG.normal(size=(N, 30)), LINES).add_prefix("G")
TRUTH = pd.Series(RNG.normal(size=N), LINES)
BLOOD = 3.0 * (SAMPLES["tissue"] == "blood")


def measured(seed, noise=1.0):
    return TRUTH + BLOOD + np.random.default_rng(seed).normal(0, noise, N)


def screen(y, name="Selumetinib", measure="ActArea", samples=SAMPLES, rna=RNA):
    return pcs.Dataset({"rna": rna}, y.rename(name) if y.ndim == 1 else y, samples, measure=measure)


def test_the_consensus_is_nearer_the_truth_than_any_screen_and_trusts_the_better_ones():
    screens = {
        name: screen(measured(seed, noise)) for seed, (name, noise) in enumerate({"a": 1, "b": 1, "c": 4}.items(), 1)
    }
    pooled = pcs.pool(screens)
    correlations = [data.response["Selumetinib"].corr(TRUTH + BLOOD) for data in (pooled, *screens.values())]
    assert correlations[0] > max(correlations[1:]) + 0.01
    weights = pooled.agreement().set_index("screen")["weight"]
    assert weights.sum() == pytest.approx(1)
    assert weights["c"] < weights[["a", "b"]].min() / 2


def test_two_complete_screens_give_the_mean_of_their_scores():
    pooled = pcs.pool([screen(measured(1)), screen(measured(2))])
    both = pd.concat([measured(1), measured(2), pooled.response], axis=1)
    within = both - both.groupby(SAMPLES["tissue"]).transform("mean")
    mean = (within / within.std()).iloc[:, :2].mean(axis=1)
    np.testing.assert_allclose(within["Selumetinib"], mean / mean.std(ddof=0))


def test_names_units_and_direction_do_not_matter():
    plain = pcs.pool({"a": screen(measured(1)), "b": screen(measured(2))})
    ids = {line: f"ACH-{at:06}" for at, line in enumerate(LINES)}
    samples = SAMPLES.assign(CCLEName=LINES, tissue=SAMPLES["tissue"] + " cancer").rename(ids)
    ic50 = np.exp(2 - measured(2)).rename(ids)
    other = screen(ic50, "AZD-6244", "IC50", samples, RNA.rename(ids))
    turned = pcs.pool({"a": screen(measured(1)), "b": other})
    pd.testing.assert_frame_equal(turned.response, plain.response)
    pd.testing.assert_frame_equal(turned.omics["rna"], RNA)
    assert turned.measure.higher_is_sensitive
    assert pcs.pool({"b": other, "a": screen(measured(1))}).measure.higher_is_sensitive is False


def test_a_table_of_synonyms_matches_drugs():
    screens = {"a": screen(measured(1), "Ourdrug"), "b": screen(measured(2), "AB-17")}
    with pytest.warns(UserWarning, match="no drug in common"):
        assert pcs.pool(screens).drugs == ("Ourdrug", "AB-17")
    synonyms = pd.DataFrame({"synonyms": ["AB17, Brand"]}, ["Ourdrug"])
    assert pcs.pool(screens, drug_info=synonyms).drugs == ("Ourdrug",)


def test_it_has_every_line_and_drug_and_a_missing_tissue_shifts_nothing():
    solid = measured(2, 0.1)[BLOOD == 0][20:]
    second = pd.DataFrame({"Selumetinib": solid, "Other": -solid})
    pooled = pcs.pool({"all": screen(measured(1, 0.1)[:180]), "solid": screen(second)})
    assert set(pooled.lines) == {*LINES[:180], *solid.index}
    assert pooled.drugs == ("Selumetinib", "Other")
    assert pooled.omics["rna"].shape == (len(pooled.lines), 30)
    assert pooled.response["Selumetinib"].corr(TRUTH + BLOOD) > 0.99
    assert pickle.loads(pickle.dumps(pooled)).response.equals(pooled.response)


def test_each_screens_own_batch_is_taken_out():
    plates = [pd.Series(np.random.default_rng(seed).integers(2, size=N), LINES) for seed in (1, 2)]
    pooled = pcs.pool([screen(measured(n + 5) + 4 * p, samples=SAMPLES.assign(plate=p)) for n, p in enumerate(plates)])
    assert max(abs(pooled.response["Selumetinib"].sub(BLOOD / 2).corr(plate)) for plate in plates) < 0.1


def test_two_platforms_are_not_spliced():
    pooled = pcs.pool({"a": screen(measured(1)[:150]), "b": screen(measured(2)[100:], rna=RNA * 2 + 5)})
    assert {name: len(table) for name, table in pooled.omics.items()} == {"rna": 150, "rna (b)": 140}


def test_a_test_line_of_any_screen_stays_sealed_with_its_patient():
    related = SAMPLES.assign(patient=["P", *[None] * (N - 2), "P"])
    first = screen(measured(1), samples=related).with_split({"L005": "train"})
    second = screen(measured(2)[:200]).with_split(dict.fromkeys(LINES[:40], "test"))
    roles = pcs.discover(pcs.pool([first, second])).roles().iloc[:, 0]
    assert set(roles.index[roles == "test"]) == {*LINES[:40], LINES[-1]}


def test_test_lines_teach_the_consensus_nothing():
    study = pcs.discover(pcs.pool([screen(measured(1)), screen(measured(2))]), test=0.25)
    sealed = study.grid.test
    changed = pcs.discover(pcs.pool([screen(measured(seed) * (1 + 9 * sealed)) for seed in (1, 2)]), test=0.25)
    np.testing.assert_array_equal(study.grid.arrays.response, changed.grid.arrays.response)


def test_directions_are_never_guessed():
    with pytest.raises(InputError, match="runs the same way"):
        pcs.pool([screen(measured(1)), screen(measured(2), measure="score")])
    with pytest.warns(UserWarning, match="may run the other way"):
        pcs.pool([screen(measured(1)), screen(-measured(2))])
    with pytest.raises(InputError, match="dict of Datasets"):
        pcs.pool({"a": RNA})


def test_a_file_that_holds_two_screens(tmp_path):
    parts = {name: measured(seed).rename("AUC").rename_axis("cell_line") for seed, name in enumerate(["A", "B"], 1)}
    pd.concat(parts, names=["dataset"]).reset_index().assign(drug="Selumetinib").to_csv(
        tmp_path / "both.csv", index=False
    )
    read = {
        name: screen(pcs.read_response(tmp_path / "both.csv", where={"dataset": name}), measure=None) for name in parts
    }
    expected = pcs.pool({name: screen(y, measure="AUC") for name, y in parts.items()})
    pd.testing.assert_frame_equal(pcs.pool(read).response, expected.response)


def test_a_small_screen_with_batches_and_no_tissues_can_be_pooled():
    small = screen(measured(2)[:14], samples=pd.DataFrame({"batch": [1, 2] * 7}, LINES[:14]))
    partly = SAMPLES.assign(tissue=SAMPLES["tissue"].where(np.arange(N) > 10))
    assert small.batches == ("batch",)
    assert pcs.pool([screen(measured(1), samples=partly), small]).response.notna().all(axis=None)
