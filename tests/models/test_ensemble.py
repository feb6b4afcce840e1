import numpy as np
import pandas as pd
import pytest

from pcs_drug.errors import InputError
from pcs_drug.models import Ensemble, KernelRidge

TRAIN, NEW = slice(100), slice(100, None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def held_out_r2(X, Y, **keywords):
    return Ensemble(30, random_state=0).fit(X[TRAIN], Y[TRAIN], **keywords).score(X[NEW], Y[NEW])


def related_drugs(rng):
    factors = rng.normal(size=(400, 2))
    X = np.hstack([np.repeat(factors, 10, axis=1), np.zeros((400, 130))]) + 1.5 * rng.normal(size=(400, 150))
    return X, factors @ rng.normal(size=(2, 12)) + 1.5 * rng.normal(size=(400, 12))


def test_related_drugs_are_predicted_better_together(rng):
    X, Y = related_drugs(rng)
    alone = np.mean([held_out_r2(X, y) for y in Y.T])
    kernel_ridge = np.mean([KernelRidge().fit(X[TRAIN], y[TRAIN]).score(X[NEW], y[NEW]) for y in Y.T])
    assert held_out_r2(X, Y) > max(alone, kernel_ridge) + 0.02


def test_a_table_of_noise_costs_little(rng):
    X, Y = related_drugs(rng)
    joined = np.hstack([X, rng.normal(size=(400, 20))])
    assert held_out_r2(joined, Y, tables=[0] * 150 + [1] * 20) > held_out_r2(X, Y) - 0.01


def test_tissue_labels_point_to_the_features_that_carry_lineage(rng):
    tissue = rng.integers(8, size=400)
    X = np.hstack([rng.normal(size=(8, 20))[tissue], np.zeros((400, 400))]) + rng.normal(size=(400, 420))
    y = np.linspace(-1.5, 1.5, 8)[tissue] + rng.normal(size=400)
    assert held_out_r2(X, y, tissue=tissue[TRAIN]) > held_out_r2(X, y) + 0.03


def test_each_member_takes_the_drug_that_suits_it(rng):
    X = rng.normal(size=(200, 80))
    linear, switches = X[:, 10:30].sum(axis=1), 4 * (X[:, 40:50] > 0.5)
    Y = np.column_stack([linear, switches]) + 0.2 * rng.normal(size=(200, 11))
    weights = pd.DataFrame(Ensemble(random_state=0).fit(X, Y).member_weights_)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert weights.idxmax(axis=1).tolist() == ["elastic_net", *["random_forest"] * 10]


def test_the_processes_lead_where_drugs_share_weak_signals(rng):
    X, Y = related_drugs(rng)
    assert Ensemble(random_state=0).fit(X[TRAIN], Y[TRAIN]).summary()["member_weights"]["processes"] > 0.7


def test_noise_is_not_predicted(rng):
    assert -0.08 < held_out_r2(rng.normal(size=(400, 200)), rng.normal(size=(400, 8))) < 0.01


def test_units_do_not_matter_and_a_wild_value_stays_in_range(rng):
    X, Y = (values[:60, :6] for values in related_drugs(rng))
    model = Ensemble(10, random_state=0).fit(X, Y)
    rescaled = Ensemble(10, random_state=0).fit(X, 1000 * Y + 5)
    np.testing.assert_allclose((rescaled.predict(X) - 5) / 1000, model.predict(X), atol=1e-3)
    assert abs(model.predict(np.full((1, 6), 1e9))).max() < abs(Y).max()


def test_a_few_large_groups_leave_the_processes_alone(rng):
    X, Y = (values[:60] for values in related_drugs(rng))
    model = Ensemble(10, random_state=0).fit(X, Y, groups=np.arange(60) % 3)
    assert model.summary() == {"member_weights": {"processes": 1, "elastic_net": 0, "random_forest": 0}}
    with pytest.raises(InputError, match="tissue must hold 60"):
        model.fit(X, Y, tissue=["lung"])
