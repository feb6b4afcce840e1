"""Quick models and studies for the tests of the store and of execution. Worker processes import this file."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, RegressorMixin

import pcs_drug as pcs

DRUGS = ["A", "B", "C"]
#: The responses of drug C lie around this, so that a model can tell when it is fitting that drug.
LEVEL_OF_C = 100


class Toy(RegressorMixin, BaseEstimator):
    """Draws from the global generator on both sides of a pause, in which another thread could disturb it."""

    def __init__(self, seconds=0.0, log=None):
        self.seconds, self.log = seconds, log

    def fit(self, X, y):
        first = np.random.random(X.shape[1])  # noqa: NPY002
        time.sleep(self.seconds)
        self.coef_ = np.nan_to_num(y).T @ X * first * np.random.random()  # noqa: NPY002
        if self.log:
            with open(self.log, "a") as log:
                print(os.getpid(), file=log)
        return self

    def predict(self, X):
        return X @ self.coef_.T


class JointToy(Toy):
    joint = True


class Stalling(Toy):
    """After 30 fits it goes no further until there is a file called ``go`` beside its log."""

    def fit(self, X, y):
        log = Path(self.log)
        wait_until(lambda: n_logged(log) < 30 or log.with_name("go").exists())
        return super().fit(X, y)


class Trouble(Toy):
    """Does ``what`` when it is fitted for drug C. Given a file, it does so only while that file exists."""

    def __init__(self, what, flag=None):
        super().__init__()
        self.what, self.flag = what, flag

    def fit(self, X, y):
        if y.mean() > LEVEL_OF_C / 2 and (self.flag is None or Path(self.flag).exists()):
            match self.what:
                case "exit":
                    os._exit(3)
                case "segfault":
                    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
                    signal.raise_signal(signal.SIGSEGV)
                case "hang":
                    time.sleep(600)
                case "raise":
                    raise ValueError("no luck with \udcff")
        return super().fit(X, y)


def jitter(X):
    return X + np.random.random(X.shape[1])  # noqa: NPY002


def toy_study(store=None, models=None, bootstraps=5, n_features=4, version="1", **options):
    """The models get a version, so that they resume."""
    rng, lines = np.random.default_rng(0), [f"line {n}" for n in range(40)]
    features = pd.DataFrame(rng.normal(size=(40, n_features)), lines).add_prefix("gene ")
    response = pd.DataFrame(rng.normal([0, 0, LEVEL_OF_C], size=(40, 3)), lines, DRUGS)
    models = models or {"toy": Toy()}
    return pcs.Study(
        pcs.Dataset({"rna": features}, response),
        models={label: pcs.versioned(model, version) for label, model in models.items()} if version else models,
        perturbations=pcs.bootstrap(bootstraps),
        store=store,
        progress=False,
        **options,
    )


def toy_discovery(store=None):
    data = pcs.datasets.simulate(90, 6, 30, 20)
    return pcs.discover(data, views="protein", perturbations=pcs.bootstrap(2), store=store, progress=False)


def compound_answers(**options):
    """Every table for one compound, beside a reference that is prepared in the folder that PCS_DRUG_CACHE names."""
    job = pcs.datasets.simulate_compound(200, 260, 80)
    study = pcs.discover(job.data, reference=job.reference, perturbations=pcs.bootstrap(2), progress=False, **options)
    questions = "findings", "markers", "similar_drugs", "indications", "cutoffs", "lines_to_test"
    return {name: getattr(study, name)() for name in questions} | {"subgroups": study.subgroups(alpha=None)}


def assert_same_answers(found, expected):
    for name, table in expected.items():
        assert_frame_equal(found[name], table, check_exact=True, obj=name)


def n_stored(path):
    return len(pcs.read_store(path).tasks()) if path.exists() else 0


def n_logged(path):
    return len(path.read_text().split()) if path.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
