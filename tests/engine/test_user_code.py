"""Only a declared version lets another study reuse the results of a user's code."""

import importlib
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

import pcs_drug as pcs
from tests.engine.toys import Toy, toy_study

pytestmark = pytest.mark.usefixtures("workplace")

#: What the code below reads. No hash of its name or parameters can see it.
HIDDEN = {"gene": 0}


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(HIDDEN, "gene", 0)
    yield
    sys.modules.pop("mine", None)


def step(X, width=2):
    return X.iloc[:, HIDDEN["gene"] :].iloc[:, :width]


def perturbation(X, y, random_state):
    return X * X.columns.isin(step(X).columns), y.sample(frac=1, random_state=random_state).loc[y.index]


def importance(fitted, X, y):
    return [n == HIDDEN["gene"] for n in range(X.shape[1])]


class OurModelChanged(pcs.models.RidgeCV):
    def fit(self, X, y):
        return super().fit(X, y + 9 * X[:, HIDDEN["gene"]])


def search(transformer):
    return GridSearchCV(make_pipeline(transformer, Ridge()), {"ridge__alpha": [1]}, cv=2)


PLACES = {
    "step": {"preprocessing": step},
    "step in a list": {"preprocessing": [pcs.Scale(), partial(step, width=1)]},
    "step by table": {"preprocessing": {"rna": FunctionTransformer(step)}},
    "step in a pipeline": {"models": make_pipeline(FunctionTransformer(step), Ridge())},
    "step in a search": {"models": search(FunctionTransformer(step))},
    "subclass of ours": {"models": OurModelChanged()},
    "cheaper model": {"models": pcs.when_perturbed(Ridge(), OurModelChanged())},
    "importance": {"models": pcs.with_importance(SVR(), importance)},
    "perturbation": {"perturbations": perturbation},
    "response": {"responses": lambda y: y ** (1 + 2 * HIDDEN["gene"])},
}


def study_with(choices, store="study.pcs", wrap=lambda choice: choice):
    axes = {axis: {"mine": wrap(choice)} for axis, choice in choices.items()}
    options = {"models": pcs.models.RidgeCV(), "perturbations": pcs.bootstrap(2)} | axes
    return pcs.Study(toy_study().data, store=store, **options).select(drugs="A")


def answers(study):
    return study.scores()["r2"].tolist(), study.stability().to_numpy().tolist()


@pytest.mark.parametrize("place", PLACES)
def test_a_new_study_runs_a_users_code_again_and_the_same_study_does_not(place, fitted):
    study = study_with(PLACES[place])
    before = answers(study)
    fitted.clear()
    assert answers(study.select(drugs="A")) == before
    assert not fitted
    HIDDEN["gene"] = 1
    assert answers(study_with(PLACES[place])) == answers(study_with(PLACES[place], store=None)) != before


@pytest.mark.parametrize("place", [place for place in PLACES if place != "response"])
def test_code_with_a_version_resumes_until_the_version_changes(place, fitted):
    before = answers(study_with(PLACES[place], wrap=partial(pcs.versioned, version="1")))
    assert before == answers(study_with(PLACES[place], store=None))
    fitted.clear()
    assert answers(study_with(PLACES[place], wrap=partial(pcs.versioned, version="1"))) == before
    assert not fitted
    HIDDEN["gene"] = 1
    assert answers(study_with(PLACES[place], wrap=partial(pcs.versioned, version="2"))) != before


def test_a_version_covers_only_what_it_wraps(fitted):
    def fits_of_a_second_study(**choices):
        study_with(choices).scores()
        fitted.clear()
        study_with(choices).scores()
        return len(fitted)

    marked = pcs.versioned(step, 1)
    assert fits_of_a_second_study(preprocessing=[pcs.Scale(), marked], models=pcs.versioned(Toy(), 1)) == 0
    assert fits_of_a_second_study(models=search(FunctionTransformer(marked))) == 0
    assert fits_of_a_second_study(preprocessing=[marked, step]) == 1
    assert fits_of_a_second_study(preprocessing=marked, models=Toy()) == 1
    with pytest.raises(pcs.InputError, match="around the whole GridSearchCV"):
        study_with({"models": GridSearchCV(pcs.versioned(Toy(), 1), {})})


def test_our_models_and_a_librarys_resume_beside_a_users(fitted):
    models = {"ours": pcs.models.RidgeCV(), "library": search(StandardScaler()), "mine": Toy()}
    for expected in (9, 3):
        fitted.clear()
        toy_study("study.pcs", models, version=None).scores()
        assert len(fitted) == expected


def test_a_store_is_read_as_the_latest_run_of_each_drug_left_it():
    def run(bootstraps, drug):
        models = {"mine": OurModelChanged(), "ours": pcs.models.RidgeCV()}
        toy_study("study.pcs", models, bootstraps, version=None).select(drugs=drug).stability()

    run(3, "A")
    run(3, "B")
    HIDDEN["gene"] = 1
    run(2, "A")
    stored = pcs.read_store("study.pcs")
    assert stored.tasks(purpose="stability").groupby(["model", "drug"]).size().tolist() == [2, 3, 3, 3]
    assert stored.tasks(model="mine", drug="A", perturbation="bootstrap 3").empty
    largest = stored.importances(model="mine", drug="A").sort_values("weight").groupby("task").tail(1)
    assert set(largest["feature"]) == {"gene 1"}
    everything = pcs.read_store("study.pcs", all_runs=True).tasks(purpose="stability", model="mine")
    assert everything.groupby("run", sort=False).size().tolist() == [3, 3, 2]


MODULE = """
from functools import cache
from pathlib import Path
{more}
GENE = {gene}

@cache
def from_file():
    return int(Path({file!r}).read_text())

class Model:
    def fit(self, X, y):
        self.gene = {expression}
        return self

    def predict(self, X):
        return X[:, self.gene]
"""


def load(folder=".", gene=0, expression="GENE", more=""):
    """Write the module ``mine`` and import it."""
    text = MODULE.format(gene=gene, expression=expression, more=more, file=str(Path("gene").absolute()))
    Path(folder, "mine.py").write_text(text)
    importlib.invalidate_caches()
    return importlib.reload(sys.modules["mine"]) if "mine" in sys.modules else importlib.import_module("mine")


def scores_of(module, store="study.pcs", **options):
    return toy_study(store, {"mine": module.Model()}, version=None, **options).scores()


def follow_edits(scores, installed):
    """An assignment that no file shows, then a file that an installed package reads once in each process."""
    truths = [scores_of(load(gene=gene), None) for gene in (1, 2)]
    module = load(gene=0)
    module.GENE = 1
    assert_frame_equal(scores(module), truths[0])
    Path("mine.py").unlink()
    del sys.modules["mine"]
    for gene, truth in zip((1, 2), truths, strict=True):
        Path("gene").write_text(str(gene))
        assert_frame_equal(scores(load(installed, expression="from_file()")), truth)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    return folder


@pytest.mark.filterwarnings("error:This runs without workers")
def test_workers_hold_nothing_of_an_earlier_study(installed):
    follow_edits(partial(scores_of, n_jobs=2), installed)


def test_a_module_that_cannot_be_sent_runs_here():
    module = load(expression="LOCK and GENE", more="import threading; LOCK = threading.Lock()")
    module.GENE = 1
    with pytest.warns(UserWarning, match="runs without workers"):
        assert_frame_equal(scores_of(module, n_jobs=2), scores_of(module, None))


@pytest.mark.parametrize("place", ["preprocessing", "pipeline", "search"])
def test_a_users_step_can_look_up_its_cell_lines_and_may_sort_them(place):
    data = toy_study().data
    shift = pd.Series(np.arange(40.0), data.lines).sample(frac=1, random_state=0)
    shifted = pcs.Dataset({"rna": data.omics["rna"].add(shift, axis=0)}, data.response)

    def corrected(X):
        X = X.sub(shift[X.index].to_numpy(), axis=0)
        return X if place == "search" else X.sort_values("gene 0")

    def study(data, function):
        transformer = FunctionTransformer(function)
        models = {
            "preprocessing": Ridge(),
            "pipeline": make_pipeline(transformer, Ridge()),
            "search": search(transformer),
        }
        steps = {"mine": function if place == "preprocessing" else None}
        return pcs.Study(data, models={"model": models[place]}, preprocessing=steps, perturbations=pcs.bootstrap(2))

    for ask in (pcs.Study.predictions, pcs.Study.stability):
        assert_frame_equal(ask(study(shifted, corrected)), ask(study(data, lambda X: X)), atol=1e-5)


def test_findings_follow_what_a_users_step_reads():
    data = pcs.datasets.simulate(n_lines=120, n_drugs=1, n_proteins=20)
    dropped = []

    def findings(store):
        steps = {"levels": lambda X: X.drop(columns=dropped)}
        return pcs.discover(
            data, views="protein", preprocessing=steps, perturbations=pcs.bootstrap(2), store=store
        ).findings()

    dropped.append(findings("study.pcs")["feature"].iloc[0])
    assert dropped[0] not in findings("study.pcs")["feature"].tolist()
    assert_frame_equal(findings("study.pcs"), findings(None))
