"""What holds for every joint model."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from pcs_drug.errors import InputError
from pcs_drug.models import BMTMKL, XVAE, Ensemble

MODELS = [BMTMKL(20), Ensemble(10, random_state=0)]
if find_spec("torch"):
    MODELS.append(XVAE(8, epochs=3, n_estimators=10, random_state=0))
TABLES = ["rna"] * 8 + ["protein"] * 4


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12))
    Y = X[:, :3] + X[:, -1:] + rng.normal(size=(40, 3))
    return X, np.where(rng.random(Y.shape) < 0.15, np.nan, Y)


@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_weights_are_copies_and_weightless_rows_have_no_influence(model, data):
    X, Y = data
    weight = np.random.default_rng(1).multinomial(40, np.full(40, 1 / 40))
    copies = np.repeat(np.arange(40), weight)[::-1]
    expected = clone(model).fit(X[copies], Y[copies], tables=TABLES).predict(X)
    spoiled = [np.where(weight[:, None] > 0, values, 1e6) for values in data]
    np.testing.assert_array_equal(model.fit(*spoiled, weight, tables=TABLES).predict(X), expected)
    assert not np.allclose(model.fit(X, Y, weight > 0, tables=TABLES).predict(X), expected)


def test_tables_come_from_a_multiindex(model, data):
    X, Y = data
    frame = pd.DataFrame(X, columns=pd.MultiIndex.from_arrays([TABLES, range(12)]))
    expected = clone(model).fit(X, Y, tables=TABLES).predict(X)
    np.testing.assert_array_equal(model.fit(frame, pd.DataFrame(Y)).predict(frame), expected)
    assert not np.allclose(model.fit(X, Y).predict(X), expected)


def test_drugs_with_few_or_no_responses(model, data):
    X, Y = data
    sparse = np.full((40, 4), np.nan)
    sparse[0, 1], sparse[:, 2], sparse[:2, 3] = 7, 0.1, [1, 2]
    Y = np.hstack([sparse, Y])
    predicted = model.fit(X, Y).predict(X)
    assert np.isfinite(predicted).all()
    np.testing.assert_allclose(predicted[:, :3], [[np.nanmean(Y[:, 1:], axis=0).mean(), 7, 0.1]] * 40)
    assert (abs(predicted[:, 3] - 1.5) < 1.5).all()


def test_constant_features_or_responses_give_about_the_mean(model, data):
    X, Y = data
    np.testing.assert_allclose(model.fit(X, np.full(40, 3.0)).predict(X), np.full(40, 3.0))
    np.testing.assert_allclose(model.fit(np.ones_like(X), Y).predict(X)[0], np.nanmean(Y, axis=0), atol=0.3)


def test_bad_input_is_named(model, data):
    X, Y = data
    with pytest.raises(InputError, match="tables must hold 12"):
        model.fit(X, Y, tables=["rna"])
    with pytest.raises(InputError, match="Every response is missing"):
        model.fit(X, Y * np.nan)
    count = "max_iter" if isinstance(model, BMTMKL) else "n_estimators"
    with pytest.raises(InputError, match=count):
        model.set_params(**{count: 0}).fit(X, Y)
