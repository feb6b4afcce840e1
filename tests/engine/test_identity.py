"""A result depends on what a task is, never on when, where or beside what it runs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

import pcs_drug as pcs


def models():
    return {"net": pcs.models.ElasticNetCV(), "forest": pcs.models.RandomForest(10), "extra": ExtraTreesRegressor(3)}


def in_order(table):
    return table.sort_values(list(table.select_dtypes(exclude="number"))).reset_index(drop=True)


def answers(study):
    return [in_order(table) for table in (study.scores(), study.stability(), study.signature(alpha=0.25, shuffles=3))]


def test_results_do_not_depend_on_workers_or_on_the_order_of_choices(small):
    axes = {
        "models": models(),
        "views": {"rna": "rna", "both": ("rna", "protein")},
        "preprocessing": {"all": None, "some": pcs.TopCorrelation(9)},
        "splits": {key[0].value: choice.vfunc for key, choice in pcs.splits(2).vfuncs.items()},
        "perturbations": {key[0].value: choice.vfunc for key, choice in pcs.bootstrap(2).vfuncs.items()},
    }
    backwards = {name: dict(reversed(choices.items())) for name, choices in axes.items()}
    reordered = pcs.Dataset(dict(small.omics), small.response.iloc[::-1, ::-1], small.samples)
    for ours, theirs in zip(
        answers(pcs.Study(small, **axes)), answers(pcs.Study(reordered, **backwards, n_jobs=2)), strict=True
    ):
        assert len(ours)
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-12)


def test_the_seed_changes_results_and_a_users_own_seed_is_kept(small):
    given = pcs.Study(small).roles().iloc[:, 0].loc[lambda roles: roles != "unused"]
    choices = {"free": ExtraTreesRegressor(3), "fixed": ExtraTreesRegressor(3, random_state=1)}
    a, b = (pcs.Study(small, splits={"s": given}, models=choices, seed=seed).scores() for seed in (0, 1))
    assert ((a["r2"] == b["r2"]) == (a["model"] == "fixed")).all()


def test_only_new_tasks_are_fitted(small, tmp_path, fitted):
    def count(n_boot, choices, data=small):
        fitted.clear()
        study = pcs.Study(data, views="rna", models=choices, perturbations=pcs.bootstrap(n_boot), store=tmp_path / "s")
        study.scores(), study.stability()
        return len(fitted)

    assert count(3, models()) == 2 * 3 * (1 + 3)
    assert count(3, models()) == 0
    assert count(3, {"ridge": Ridge()} | models()) == 2 * (1 + 3)
    assert count(5, models()) == 2 * 3 * 2
    assert count(5, models() | {"net": pcs.models.ElasticNetCV(l1_ratio=0.4)}) == 2 * (1 + 5)
    more_drugs = pcs.Dataset(
        dict(small.omics), small.response.assign(new=small.response.iloc[:, 0] ** 2), small.samples
    )
    assert count(5, models(), more_drugs) == 3 * (1 + 5)


@pytest.mark.parametrize("part", ["rna", "response", "tissue"])
def test_changed_data_is_never_served_from_the_store(small, tmp_path, part):
    omics, response, samples = {"rna": small.omics["rna"].copy()}, small.response.copy(), small.samples
    samples["split"] = pcs.Study(small).roles().iloc[:, 0].replace("unused", "train")

    def scores(store):
        return pcs.Study(pcs.Dataset(omics, response, samples), models=models(), store=store).scores()["r2"]

    before = scores(tmp_path / "s")
    line = samples.index[samples["split"] == "train"][0]
    if part == "tissue":
        samples.loc[line, "tissue"] = "another"
    else:
        (response if part == "response" else omics["rna"]).loc[line] += 5
    assert not scores(tmp_path / "s").equals(before)
    assert scores(tmp_path / "s").equals(scores(None))


def test_an_edited_helper_is_never_served_from_the_store(small, tmp_path):
    notebook = {"np": np}
    exec("def power(): return 0.5\ndef step(X): return np.abs(X) ** power()", notebook)
    axes = {"preprocessing": {"mine": FunctionTransformer(notebook["step"])}, "models": Ridge()}
    study = pcs.Study(small, **axes, store=tmp_path / "s")
    before = study.scores()
    exec("def power(): return 0.25", notebook)
    study = pcs.Study(small, **axes, store=tmp_path / "s")
    assert not study.scores().equals(before)
    pd.testing.assert_frame_equal(study.scores(), pcs.Study(small, **axes).scores())


def test_narrowing_does_not_change_a_joint_model(small):
    whole, part = (pcs.Study(small, views="protein", models=pcs.models.BMTMKL()) for _ in range(2))
    last = part.select(drugs=small.drugs[-1]).scores()
    pd.testing.assert_frame_equal(last, whole.scores().tail(1).reset_index(drop=True))
