"""One line under two names is one group, and lines that are merely alike are not."""

import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs


def dataset(tables, y=None, samples=None, **options):
    n = len(next(iter(tables.values())))
    lines = [f"L{at:03}" for at in range(n)]
    omics = {name: pd.DataFrame(values, lines, dtype=float).add_prefix("G") for name, values in tables.items()}
    response = pd.Series(np.arange(n) if y is None else y, lines, name="drug")
    return pcs.Dataset(omics, response, None if samples is None else pd.DataFrame(samples, lines), **options)


def groups(*args, **options):
    return pd.factorize(dataset(*args, **options).samples["group"])[0].tolist()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("noise", "gaps"), [(0, 0), (0.2, 0), (0.1, 0.2)])
@pytest.mark.parametrize("n_twice", [1, 15, 50])
def test_copies_are_grouped(rng, noise, gaps, n_twice):
    origin = [*range(50), *range(n_twice)]
    X = rng.normal(size=(50, 200))[origin] + rng.normal(0, noise, (len(origin), 200))
    assert groups({"rna": np.where(rng.random(X.shape) < gaps, np.nan, X)}) == origin


def test_copies_of_events_and_of_a_few_measurements_are_grouped(rng):
    origin = [*range(80), 0, 1, 1]
    assert groups({"events": (rng.random((80, 300)) < 0.08)[origin]}) == origin
    assert groups({"protein": rng.normal(size=(80, 6))[origin]}) == origin


def test_copies_make_no_finding(rng):
    origin = [*range(50)] * 2
    tables = {"rna": rng.normal(size=(50, 300))[origin]}
    y = rng.normal(size=50)[origin]
    assert pcs.discover(dataset(tables, y, group_duplicates=False)).evidence()["q_value"].min() < 0.1
    assert pcs.discover(dataset(tables, y)).evidence()["q_value"].min() > 0.1


ALIKE = {
    "sparse events": lambda rng: rng.random((300, 40)) < 0.03,
    "one feature": lambda rng: rng.normal(size=(300, 1)).round(1),
    "a few rounded features": lambda rng: rng.normal(size=(300, 3)).round(1),
    "two lines": lambda rng: np.ones((2, 50)),
    "tight tissues": lambda rng: np.repeat(rng.normal(0, 10, (10, 100)), 12, axis=0) + rng.normal(size=(120, 100)),
    "filled in": lambda rng: np.vstack([rng.normal(size=(60, 100)), np.zeros((3, 100))]),
    "whole chromosomes": lambda rng: np.repeat(2 + (rng.random((200, 22)) < 0.05), 50, axis=1),
}


@pytest.mark.parametrize("kind", ALIKE)
def test_lines_that_are_alike_by_chance_stay_apart(rng, kind):
    X = ALIKE[kind](rng)
    assert groups({"x": X}) == list(range(len(X)))


def test_another_table_can_tell_two_lines_apart(rng):
    tables = {"copy number": rng.normal(size=(40, 100))[[*range(40), 0]], "rna": rng.normal(size=(41, 100))}
    assert groups(tables) == list(range(41))


def test_a_copy_joins_its_patient_and_cannot_be_a_test_line(rng):
    X = rng.normal(size=(30, 100))[[*range(30), 0]]
    samples = {"patient": ["A", "A", *[None] * 29], "split": [*["train"] * 25, *["test"] * 6]}
    data = dataset({"rna": X}, samples=samples)
    assert data.samples.loc["L030", ["group", "split"]].tolist() == ["A", "train"]
    assert any(each.items == ("L000 = L030",) and "--no-group-duplicates" in each.why for each in data.decisions)
