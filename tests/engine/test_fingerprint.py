import functools
import subprocess
import sys
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import pcs_drug as pcs
from pcs_drug.engine.fingerprint import fingerprint, identify


def mine(x):
    return x


def library_choices():
    return [
        pcs.protocols.stadrip_models(),
        pcs.models.Ensemble(),
        pcs.models.SGSR(pcs.datasets.simulated_gene_sets()),
        make_pipeline(pcs.Log(), SelectKBest(f_regression), PCA(random_state=np.random.RandomState(0)), Ridge()),
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=scipy.special.expm1),
        RandomizedSearchCV(Ridge(), {"alpha": np.logspace(0, 1)}, scoring=make_scorer(r2_score), cv=KFold(3)),
        ColumnTransformer([("all", "passthrough", make_column_selector("G.*"))]).set_output(transform="pandas"),
        GaussianProcessRegressor(kernels.RBF() + kernels.WhiteKernel()),
        FunctionTransformer(functools.partial(scipy.stats.rankdata, axis=0)),
        [pd.DataFrame.rank, np.mean, abs, {"a", "b", "c"}, MappingProxyType({"a": range(3)}), np.dtype(float)],
    ]


def test_our_choices_and_the_libraries_have_one_hash_in_any_process():
    assert not identify(library_choices()).user_modules
    script = "from tests.engine.test_fingerprint import *; print(fingerprint(library_choices()).hex())"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == fingerprint(library_choices()).hex()


@pytest.mark.parametrize(
    "code",
    [
        mine,
        functools.wraps(np.log)(lambda x: x),
        functools.cache(mine),
        functools.singledispatch(mine),
        np.vectorize(mine),
        np.frompyfunc(mine, 1, 1),
        {"gene": 1}.get,
        make_scorer(mine),
        np.array([mine]),
        pd.Series([mine]),
        {mine},
        type("Ridge", (Ridge,), {"__module__": Ridge.__module__})(),
        type("Genes", (list,), {})(),
        np,
    ],
    ids=lambda code: type(code).__name__,
)
def test_a_users_code_never_has_the_same_hash_twice_wherever_it_hides(code):
    choice = make_pipeline(FunctionTransformer(np.apply_along_axis, kw_args={"func1d": code}), Ridge())
    assert fingerprint(choice) != fingerprint(choice)
    assert fingerprint(pcs.versioned(choice, 1)) == fingerprint(pcs.versioned(choice, "1"))


def test_code_with_a_version_still_counts_by_its_parameters():
    class Model(Ridge):
        pass

    def shifted(by):
        return lambda x: x + by

    choices = [Model(1), Model(2), shifted(1), shifted(2), functools.partial(mine, 1), functools.partial(mine, 2), mine]
    assert len({fingerprint(pcs.versioned(choice, n)) for choice in choices for n in (1, 2)}) == 2 * len(choices)


def test_values_that_print_alike_differ():
    long = np.zeros(5000)
    changed = np.where(np.arange(5000) == 2500, 1.0, 0)
    values = [long, changed, 1, 1.0, "1", [1], "[1]", (1,), {"a": 1}, Ridge(), Ridge(2), np.log, np.log1p, np.mean]
    values += [np.random.RandomState(0), np.random.RandomState(1), np.random.default_rng(0), np.random.default_rng(1)]
    values += [FrozenEstimator(Ridge().fit([[0], [1]], [0, y])) for y in (1, 2)]
    assert len(set(map(fingerprint, values))) == len(values)
    assert list(map(fingerprint, values)) == list(map(fingerprint, values))
