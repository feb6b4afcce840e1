import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import pcs_drug as pcs
from pcs_drug.errors import InputError
from pcs_drug.predictor.scales import Profile

RNG = np.random.default_rng(0)
TISSUE = np.arange(300) % 6


def expression():
    """log2(TPM + 1): steady and variable genes, markers that only one tissue expresses, and silent genes."""
    mean, sd = RNG.uniform(-1, 8, 200), RNG.choice([0.4, 1.0, 2.0], 200)
    values = mean + sd * (0.6 * RNG.normal(size=(6, 200))[TISSUE] + 0.8 * RNG.normal(size=(300, 200)))
    values[:, :12] = np.where(TISSUE[:, None] == np.arange(12) % 6, 7, -4) + RNG.normal(size=(300, 12))
    return np.log2(2 ** (values + 0.15 * RNG.normal(size=(300, 1))) + 1).round(2)


KINDS = {
    "expression": expression(),
    "counts": RNG.poisson(30 * (2 ** expression() - 1) * RNG.lognormal(0, 0.4, (300, 1))),
    "proteins": (0.5 * RNG.normal(size=(6, 100))[TISSUE] + RNG.standard_t(6, (300, 100))) * RNG.uniform(0.2, 1, 100),
    "methylation": 1
    / (1 + np.exp(RNG.normal(2, 2, 150) + RNG.normal(size=(6, 150))[TISSUE] + RNG.normal(size=(300, 150)))),
    "copy number": RNG.poisson(0.7, (300, 30)).repeat(5, axis=1) + RNG.choice([1, 2, 3], (300, 1)),
    "events": RNG.random((300, 200)) < RNG.uniform(0, 0.04, 200) * RNG.lognormal(0, 1, (300, 1)),
}
KINDS = {
    kind: pd.DataFrame(values, dtype=float).add_prefix("line", axis=0).add_prefix("G") for kind, values in KINDS.items()
}
LOGGED = KINDS["expression"]


def tenth(change):
    return lambda x: x.assign(**change(x.iloc[:, 20::10]))


def standardised(x):
    return (x - x.mean()) / x.std().replace(0, 1)


FAULTS = {
    "TPM for log2": ("expression", lambda x: 2**x - 1),
    "ln for log2": ("expression", lambda x: x * np.log(2)),
    "log10 for log2": ("expression", lambda x: x * np.log10(2)),
    "log2 for ln": ("expression", lambda x: x / np.log(2)),
    "standardised": ("expression", standardised),
    "log counts for log TPM": ("expression", lambda x: np.log2(20 * (2**x - 1) + 1)),
    "another platform": ("expression", lambda x: (x + 1.5 * np.cos(np.arange(200))).clip(lower=0)),
    "some features not logged": ("expression", tenth(lambda x: 2**x - 1)),
    "some features standardised": ("expression", tenth(standardised)),
    "absent genes filled with zero": ("expression", tenth(lambda x: 0 * x)),
    "a code for missing": ("expression", lambda x: x.assign(G50=x["G50"].mask(x.index == x.index[0], -999))),
    "TPM for counts": ("counts", lambda x: x / (30 * np.exp(1.2 * np.cos(np.arange(x.shape[1]))))),  # by gene length
    "percent for fractions": ("methylation", lambda x: 100 * x),
    "one protein in other units": ("proteins", lambda x: x.assign(G7=50 * x["G7"])),
    "ratios for log ratios": ("proteins", lambda x: 2**x),
    "log ratios for copies": ("copy number", lambda x: np.log2(x / 2)),
    "allele fractions for calls": ("events", lambda x: 0.4 * x),
    "0 and 1 swapped": ("events", lambda x: 1 - x),
}


def study_of(table, **options):
    y = 4 + standardised(table).iloc[:, 30:33].sum(axis=1) + 0.3 * np.sin(np.arange(300))
    data = pcs.Dataset({"x": table[:200]}, y.to_frame("drug"))
    return pcs.Study(data, models=pcs.models.RidgeCV(), **options), y[200:]


@pytest.mark.parametrize("fault", FAULTS)
def test_another_scale_is_refused_before_anything_is_fitted(fault):
    kind, change = FAULTS[fault]
    study = study_of(KINDS[kind])[0]
    with pytest.raises(InputError, match="not on the training table's scale"):
        study.predict({"x": change(KINDS[kind][200:])}, n_boot=10)
    assert not study.status()["stored"].any()


@pytest.mark.parametrize("kind", KINDS)
def test_honest_batches_pass(kind):
    table = KINDS[kind]
    profile, new = Profile.of(table[:200].to_numpy()), table[200:]
    batches = [new, new[:2], new[:5], new.mask(np.random.default_rng(1).random(new.shape) < 0.15)]
    batches += [new[n : n + 1] for n in range(100)] + [new[TISSUE[200:] == tissue] for tissue in range(6)]
    assert [problem for batch in batches if (problem := profile.mismatch(batch))] == []
    for tissue in range(6):
        assert Profile.of(table[tissue != TISSUE].to_numpy()).mismatch(table[tissue == TISSUE]) is None


@pytest.mark.parametrize("fault", ["TPM for log2", "log10 for log2", "TPM for counts", "percent for fractions"])
def test_one_line_on_another_scale_is_named_among_honest_ones(fault):
    kind, change = FAULTS[fault]
    table = KINDS[kind]
    profile, odd = Profile.of(table[:200].to_numpy()), change(table[-1:])
    assert profile.mismatch(odd)
    assert "line299" in profile.mismatch(pd.concat([table[200:-1], odd]))


@pytest.fixture(scope="module")
def trained():
    study, y = study_of(LOGGED)
    return study.predictor(n_boot=10), y


def test_a_cohort_is_aligned_on_request_and_on_record(trained):
    predictor, y = trained
    other = (2 ** LOGGED[200:] - 1) * np.linspace(1, 50, 200)
    with pytest.raises(InputError, match="align=True"):
        predictor.predict({"x": other})
    aligned, plain = predictor.predict({"x": other}, align=True), predictor.predict({"x": LOGGED[200:]})
    assert r2_score(y, aligned["prediction"]) > r2_score(y, plain["prediction"]) - 0.05 > 0.3
    assert "100 new lines" in aligned.attrs["aligned"]["x"]
    assert plain.attrs["aligned"] == {}
    with pytest.raises(InputError, match="at least 10 lines"):
        predictor.predict({"x": other[:9]}, align="x")


def test_an_unchecked_table_is_recorded_and_cannot_run_away(trained):
    table = trained[0].predict({"x": 2 ** LOGGED[200:]}, check_scale=False)
    assert table.attrs["unchecked"] == ["x"]
    assert table.attrs["bounded"]["x"] > 1000
    assert table["prediction"].abs().max() < 20


def test_alignment_leaves_events_alone():
    events = KINDS["events"]
    pd.testing.assert_frame_equal(Profile.of(events[:200].to_numpy()).aligned(events[200:]), events[200:])


def test_real_tables_of_two_platforms(real_data):
    ccle, gdsc = (pcs.read_omics(real_data / file) for file in ("ccle/rnaseq_697.csv.gz", "gdsc/expression.csv.gz"))
    genes = ccle.columns.intersection(gdsc.columns)
    blood = ccle.index.str.contains("HAEMATO")
    profile = Profile.of(ccle.loc[~blood, genes].to_numpy())
    assert profile.mismatch(ccle.loc[blood, genes]) is None
    assert profile.mismatch(gdsc[genes][:1])
