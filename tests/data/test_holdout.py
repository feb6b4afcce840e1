"""A line keeps its side when other lines, tables or annotations come and go."""

import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.data.splitting import Fold, RandomSplit, assign_roles


def screen(n_lines, seed):
    rng = np.random.default_rng(seed)
    lines = ["".join(letters) for letters in rng.choice(list("ABCDEFGHKLMN"), (n_lines, 8))]
    return pd.DataFrame({"tissue": rng.choice(list("abcdef")[: 2 + n_lines // 60], n_lines), "group": lines}, lines)


def roles(samples, seed):
    return pd.Series(RandomSplit()(samples, seed), samples.index)


def kept(before, after):
    return (after[before.reindex(after.index) == "test"] == "test").mean()


@pytest.mark.parametrize("n_lines", [40, 120, 400])
def test_test_lines_stay_when_lines_or_tissues_come_and_go(n_lines):
    for seed in range(12):
        samples = screen(n_lines, seed)
        whole = roles(samples, seed)
        for changed in (samples.iloc[1:], samples.iloc[n_lines // 10 :], samples.drop(columns="tissue")):
            other = roles(changed, seed)
            assert min(kept(whole, other), kept(other, whole)) >= 0.95
        assert (roles(samples.iloc[1:], seed) != whole.iloc[1:]).sum() <= 4


def test_test_lines_stay_when_a_sample_table_brings_tissues_and_patients():
    for seed in range(12):
        samples = screen(200, seed)
        bare = roles(samples.drop(columns="tissue"), seed)
        samples["group"] = [f"P{n // 2}" if n < 40 else line for n, line in enumerate(samples.index)]
        related = roles(samples, seed)
        assert kept(bare, related) >= 0.95
        assert related.groupby(samples["group"]).nunique().max() == 1


def test_in_a_screen_of_replicates_a_patient_keeps_its_side():
    samples = screen(120, 0).assign(group=[f"patient {n // 2}" for n in range(120)]).drop(columns="tissue")
    values = pd.Series(np.arange(120.0), samples.index)
    whole, fewer = (
        pcs.Study(pcs.Dataset({"x": values.to_frame()}, values.drop(dropped), samples)).roles().iloc[:, 0]
        for dropped in ([], samples.index[::4])
    )
    assert (whole == "test").mean() == 0.25
    assert kept(whole, fewer) == 1


def test_spelling_and_order_do_not_matter_and_the_seed_does():
    samples = screen(100, 0)
    respelled = samples.rename(lambda line: f"{line[:3].lower()}-{line[3:]}_LUNG").iloc[::-1]
    assert roles(respelled.assign(group=respelled.index), 0).tolist()[::-1] == roles(samples, 0).tolist()
    assert kept(roles(samples, 0), roles(samples, 1)) < 0.5


def test_uneven_tissues_are_evened_out():
    def worst(samples, tissue, seed):
        return ((roles(samples, seed) == "test").groupby(tissue).mean() - 0.25).abs().max()

    screens = [screen(400, seed) for seed in range(12)]
    known = [worst(each, each["tissue"], seed) for seed, each in enumerate(screens)]
    unknown = [worst(each.drop(columns="tissue"), each["tissue"], seed) for seed, each in enumerate(screens)]
    assert np.mean(known) < np.mean(unknown)
    assert max(known) < 0.12


def test_few_lines_or_groups_still_fill_every_side():
    for seed in range(20):
        assert set(roles(screen(6, seed), seed)) == {"train", "validation", "test"}
        assert roles(screen(60, seed).assign(group=list("xyz") * 20), seed).value_counts().tolist() == [20] * 3
    alone = assign_roles({str(k): Fold(fold=k, n_folds=9, test=0) for k in range(1, 10)}, screen(9, 0), 0)
    assert [(each == "validation").sum() for each in alone.values()] == [1] * 9


def test_two_groups_that_hold_all_lines_are_named_as_the_cause():
    with pytest.raises(pcs.InputError, match=r"only 2 groups .*'treated'.*rename it"):
        assign_roles({"a": RandomSplit()}, screen(40, 0).assign(group=["treated", "control"] * 20), 0)


@pytest.mark.parametrize(
    ("splits", "n_responders"), [(pcs.splits(2), 3), (pcs.kfold(5), 8), (pcs.kfold(5, test=0), 5)], ids=range(3)
)
def test_each_side_has_both_classes_of_each_drug(splits, n_responders):
    for seed in range(10):
        samples, rng = screen(80, seed), np.random.default_rng(seed)
        responds = pd.DataFrame({drug: rng.permutation(80) < n_responders for drug in "AB"}, samples.index)
        data = pcs.Dataset({"x": responds * 1.0}, responds, samples)
        for _, sides in pcs.Study(data, splits=splits, seed=seed).roles().items():
            assert (data.response.groupby(sides).nunique() == 2).all(axis=None)


def test_by_default_lines_of_small_tissues_are_used():
    samples = screen(100, 0).assign(tissue=["large"] * 51 + [f"small {n // 7}" for n in range(49)])
    values = pd.Series(np.arange(100.0), samples.index)
    assert "unused" not in pcs.Study(pcs.Dataset({"x": values.to_frame()}, values, samples)).roles().to_numpy()
