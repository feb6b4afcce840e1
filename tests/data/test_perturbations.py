import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcs_drug.data.perturbations import Perturbation, shuffle_within, with_noise

GROUPS = st.lists(st.integers(0, 30), min_size=1, max_size=50).map(np.array)


@given(GROUPS, st.integers(0, 99), st.booleans())
def test_a_resample_draws_whole_groups(groups, seed, replace):
    counts = pd.Series(Perturbation(fraction=0.6, replace=replace)(groups, seed)).groupby(groups)
    assert (counts.nunique() == 1).all()
    assert counts.first().sum() == max(1, round(0.6 * len(set(groups))))
    assert replace or counts.first().max() == 1


def test_a_bootstrap_leaves_out_a_share_of_one_over_e():
    assert np.mean(Perturbation(replace=True)(np.arange(20_000), 0) == 0) == pytest.approx(np.exp(-1), abs=0.01)


def test_each_hundred_bootstraps_differ_and_draw_every_line_equally_often():
    counts = np.array([Perturbation(replace=True, number=turn)(np.arange(40), 3) for turn in range(200)])
    assert (counts.reshape(2, 100, 40).sum(axis=1) == 100).all()
    assert len(np.unique(counts, axis=0)) == 200
    assert counts.var() == pytest.approx(1 - 1 / 40, abs=0.05)


def test_the_turns_of_a_subsample_differ():
    assert len({tuple(Perturbation(fraction=0.5, number=turn)(np.arange(40), 3)) for turn in range(20)}) == 20


def test_noise_follows_each_columns_spread_and_leaves_gaps():
    values = np.random.default_rng(0).normal(size=(5000, 2)) * [1, 50]
    values[0, 0] = np.nan
    added = with_noise(values, 0.1, np.random.default_rng(1)) - values
    assert np.isnan(added).sum() == 1
    assert np.nanstd(added, axis=0) == pytest.approx([0.1, 5], rel=0.05)


@given(GROUPS, st.integers(0, 99))
def test_a_shuffle_swaps_whole_groups_within_tissues(groups, seed):
    tissue = groups % 3
    order = shuffle_within(tissue, groups, np.random.default_rng(seed))
    assert sorted(order) == list(range(len(groups)))
    assert (tissue[order] == tissue).all()
    assert (pd.Series(groups[order]).groupby(groups).nunique() == 1).all()


def test_every_order_of_a_tissue_is_equally_likely():
    rng = np.random.default_rng(0)
    orders = pd.Series([tuple(shuffle_within(np.zeros(3, int), np.arange(3), rng)) for _ in range(1200)])
    assert orders.value_counts().to_numpy() == pytest.approx([200] * 6, abs=45)
