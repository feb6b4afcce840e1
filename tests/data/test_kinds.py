"""Counts, censored levels and mutation counts give the right answer, and other tables are left alone."""

import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.data.depth import reference_counts, size_factors
from pcs_drug.errors import InputError

N = 90
LINES = [f"L{at:03}" for at in range(N)]


def table(values):
    return pd.DataFrame(values, LINES, [f"G{at}" for at in range(values.shape[1])], dtype=float)


def dataset(values, y=None, name="x", **options):
    y = np.random.default_rng(9).normal(size=N) if y is None else y
    return pcs.Dataset({name: table(values)}, pd.Series(y, LINES, name="drug"), measure="ActArea", **options)


def found(data):
    return pcs.discover(data, progress=False).evidence().query("q_value <= 0.1")["feature"].tolist()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def reads(rng):
    """Counts, the log of each line's depth, and each gene's log level without it."""
    depth = rng.normal(0, 0.6, N)
    levels = rng.normal(0, 0.3, (N, 120))
    return rng.poisson(np.exp(rng.normal(6, 1, 120) + levels + depth[:, None])), depth, levels


def test_depth_makes_no_marker(reads, rng):
    counts, depth, _ = reads
    y = depth + rng.normal(0, 0.7, N)
    assert found(dataset(counts, y, kinds={"x": "levels"}))
    assert found(dataset(counts, y)) == []


def test_depth_hides_no_marker(reads, rng):
    counts, _, levels = reads
    y = levels[:, 7] + rng.normal(0, 0.4, N)
    assert found(dataset(counts, y, kinds={"x": "levels"})) == []
    assert found(dataset(counts, y)) == ["G7"]


def test_a_few_abundant_genes_do_not_pass_for_depth(reads):
    counts, depth, _ = reads
    counts[::2, :3] *= 200
    error = np.log(size_factors(counts.astype(float), reference_counts(counts.astype(float)))) - depth
    assert error.std() < 0.1
    assert (np.log(counts.sum(axis=1)) - depth).std() > 0.4


def test_a_new_line_is_predicted_by_itself_at_any_depth(reads, tmp_path):
    counts, _, levels = reads
    study = pcs.Study(dataset(counts, levels[:, 7]), models=pcs.models.LassoCV(), progress=False)
    predictor = pcs.load_predictor(study.predictor(n_boot=10).save(tmp_path / "model.pcsm"))
    together = predictor.predict({"x": table(counts)})["prediction"]
    alone = predictor.predict({"x": table(counts).iloc[[4], ::-1] * 25})["prediction"]
    assert alone[0] == pytest.approx(together[4])
    assert np.corrcoef(together, levels[:, 7])[0, 1] > 0.9
    with pytest.raises(InputError, match="scale"):
        predictor.predict({"x": np.log2(table(counts) + 1)})


@pytest.mark.parametrize("kind", ["counts", "censored"])
def test_test_lines_teach_a_correction_nothing(reads, kind):
    values = reads[0].astype(float)
    if kind == "censored":
        values = np.where(values < 200, np.nan, np.log(values + 1))
    study = pcs.discover(dataset(values), test=0.25)
    sealed = ~study.grid.development
    values[sealed] *= np.linspace(0.2, 1, values.shape[1])
    changed = pcs.discover(dataset(values), test=0.25)
    assert study.data.corrections["x"].kind == kind
    pd.testing.assert_frame_equal(study.data.omics["x"][~sealed], changed.data.omics["x"][~sealed], check_exact=True)


@pytest.mark.parametrize("limit", ["common", "each protein's own", "raw"])
def test_a_drug_that_works_where_a_protein_is_absent(rng, limit):
    levels = rng.normal(rng.normal(20, 1.5, 60) if limit == "common" else 20, 1, (N, 60))
    levels[:, 7] += 20 - levels[:, 7].mean()
    absent = levels < (np.quantile(levels, 0.3, axis=0) if limit == "each protein's own" else 19.5)
    values = np.where(absent, np.nan, np.rint(2**levels) if limit == "raw" else levels)
    y = 2 * absent[:, 7] + rng.normal(size=N)
    assert found(dataset(values, y, kinds={"x": "levels"})) == []
    assert found(dataset(values, y)) == ["G7"]
    assert dataset(values, y).summary()["missing"][0] == absent.mean()


def test_a_limit_shows_in_a_correlated_feature(rng):
    levels = np.exp(0.4 * (np.repeat(rng.normal(size=(N, 10)), 4, axis=1) + rng.normal(0, 0.3, (N, 40))))
    gaps = rng.random(levels.shape) < 0.25
    gaps[:, 0] = levels[:, 0] < np.quantile(levels[:, 0], 0.3)
    assert dataset(np.where(gaps, np.nan, levels)).corrections["x"].features == ("G0",)


def test_a_stray_gap_in_an_abundant_protein_stays_a_gap(rng):
    levels = rng.normal(np.linspace(18, 30, 60), 1, (N, 60))
    levels[levels < 20] = np.nan
    levels[0, 58] = levels[:30, 59] = np.nan
    assert dataset(levels).omics["x"].isna().sum().loc[lambda n: n > 0].to_dict() == {"G58": 1}


def test_new_lines_gaps_are_low_too(rng):
    levels = rng.normal(20, 1, (N, 40))
    values = np.where(levels < 19.5, np.nan, levels)
    study = pcs.Study(dataset(values, levels[:, 7]), models=pcs.models.LassoCV(), progress=False)
    predicted = study.predictor(n_boot=10).predict({"x": table(values)})["prediction"]
    assert predicted[levels[:, 7] < 19.5].max() < 19.5


def test_mutation_counts_are_events(rng):
    counts = (rng.random((N, 50)) < 0.15) * rng.geometric(0.7, (N, 50))
    data = dataset(counts)
    assert (data.omics["x"].to_numpy() == (counts > 0)).all()
    assert "--kind x=levels" in data.decisions[-1].why


UNTOUCHED = {
    "logged": lambda rng: rng.normal(8, 2, (N, 80)),
    "tpm": lambda rng: rng.lognormal(3, 2, (N, 80)).round(2),
    "absolute": lambda rng: rng.poisson(2.5, (N, 80)),
    "signed calls": lambda rng: rng.choice([-2, -1, 0, 1, 2], (N, 80), p=[0.01, 0.1, 0.75, 0.1, 0.04]),
    "copy number": lambda rng: rng.choice(3, (N, 80), p=[0.8, 0.15, 0.05]),
    "percent": lambda rng: rng.integers(0, 101, (N, 80)),
    "clinical": lambda rng: rng.integers(20, 400, (N, 8)),
    "events": lambda rng: rng.random((N, 80)) < 0.1,
}


@pytest.mark.parametrize("name", UNTOUCHED)
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_other_tables_and_random_gaps_stay_as_given(rng, name, gaps):
    values = UNTOUCHED[name](rng)
    values = np.where(rng.random(values.shape) < gaps, np.nan, values)
    np.testing.assert_array_equal(dataset(values, name=name).omics[name], values)


def test_a_kind_can_be_stated(rng):
    counts = rng.poisson(50, 8) * np.arange(1, N + 1)[:, None]
    assert dataset(counts, kinds={"x": "counts"}).omics["x"].std().max() < 1e-9
    with pytest.raises(InputError, match="Choose from"):
        dataset(counts, kinds={"x": "reads"})
    with pytest.raises(InputError, match="omics tables are 'x'"):
        dataset(counts, kinds={"rna": "counts"})
    with pytest.raises(InputError, match="negative"):
        dataset(-counts, kinds={"x": "counts"})
